// `reduce`, whose region is usually one that the IR has an opcode for.

#include "codegen/from_stablehlo/ops/reductions.h"
#include "codegen/analysis/patterns.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/regions.h"

namespace frit::stablehlo {
namespace {

// JAX's argmax and argmin: the first of the best, where NaN is best of all.
std::optional<Opcode> SoughtExtremum(const OpContext& op) {
  const Body& region = op.region(0);
  const std::vector<int>& results = region.ops.back().operands;
  if (region.arguments.size() != 4 || results.size() != 2) return std::nullopt;
  for (const auto& [order, opcode] : {std::pair{"GT", Opcode::kMax}, {"LT", Opcode::kMin}}) {
    const std::string wins = absl::StrCat("or(", order, "(a,b),NE(a,a))");
    if (Spell(op, region, results[0], "aibj") == absl::StrCat("select(", wins, ",a,b)") &&
        Spell(op, region, results[1], "aibj") ==
            absl::StrCat("select(or(", wins, ",and(EQ(a,b),LT(i,j))),i,j)")) {
      return opcode;
    }
  }
  return std::nullopt;
}

Arrays FindExtremum(Opcode opcode, Value values, Value positions, const Dims& axes) {
  const Value x = values.dtype() == DType::kBool ? Convert(values, DType::kInt32) : values;
  const Value best = Reduce(opcode, x, axes, kKeepDims);
  const Value none = Constant(x.function(), IdentityOf(Opcode::kMin, positions.dtype()));
  const Value first = Reduce(Opcode::kMin, Select(Eq(x, best) | IsNan(x), positions, none), axes);
  return {Convert(Reshape(best, first.shape()), values.dtype()), first};
}

// Combines neighbours until one is left, so the region need only be associative.
Arrays ReduceByRegion(const OpContext& op, const Arrays& inputs, const Dims& axes) {
  const Extents& shape = inputs[0].shape();
  const Dims kept = OtherAxes(inputs[0].real.rank(), {axes});
  Extent length = NumElements(Picked(shape, axes));
  Arrays rows = EachOf(inputs, [&](Value x) {
    return Reshape(Transpose(x, JoinDims({axes, kept})), JoinDims({{length}, Picked(shape, kept)}));
  });
  Arrays later;  // What comes after the rows.
  for (; length > 0; length /= 2) {
    if (length % 2 == 1) {
      const Arrays last = EachOf(rows, [&](Value x) { return TakeAt(x, 0, length - 1); });
      later = later.empty() ? last : op.Map(0, last, later);
    }
    if (length == 1) break;
    const auto half = [&](int first) {
      return EachOf(rows, [&](Value x) { return SliceAxis(x, 0, first, length / 2, 2); });
    };
    rows = EachOf(op.Map(0, half(0), half(1)), Copy);
  }
  return later;
}

Arrays LowerReduce(OpContext& op) {
  const auto [inputs, initial] = ReducedAndInitial(op);
  const Dims axes = op.Axes("dimensions", inputs[0].real.rank());
  if (inputs[0].real.size() == 0) {
    return EachOf(initial, [&](Value x) { return BroadcastTo(x, op.result_type().shape); });
  }
  if (const std::optional<Opcode> combine = ReducerOf(op, 0, inputs[0].dtype())) {
    const Arrays reduced = {inputs[0].Each([&](Value x) { return Reduce(*combine, x, axes); })};
    return IsIdentity(initial[0], *combine) ? reduced : op.Map(0, initial, reduced);
  }
  if (const std::optional<Opcode> opcode = SoughtExtremum(op)) {
    return op.Map(0, initial, FindExtremum(*opcode, op.input(0), op.input(1), axes));
  }
  op.DeclineIfLarge(inputs[0].real.size(), "a reduction by such a region");
  return op.Map(0, initial, ReduceByRegion(op, inputs, axes));
}

}  // namespace

std::pair<Arrays, Arrays> ReducedAndInitial(const OpContext& op) {
  const Arrays& all = op.arrays();
  const auto count = std::ssize(op.result_types());
  Require(count > 0 && std::ssize(all) == 2 * count, "it needs an initial value for each array");
  for (int i = 0; i < count; ++i) {
    Require(all[i].shape() == all[0].shape() && all[count + i].shape().empty(),
            "it needs arrays of one shape, and scalars");
    if (all[i].dtype() != op.result_types()[i].dtype || all[i].dtype() != all[count + i].dtype()) {
      Decline("it changes the element type");
    }
  }
  return {{all.begin(), all.begin() + count}, {all.begin() + count, all.end()}};
}

bool IsIdentity(const Array& initial, Opcode combine) {
  return std::ranges::all_of(PartsOf({&initial, 1}), [&](Value part) {
    const std::optional<ConstantAttrs> known = TryEvaluate(part);
    return known && known->value().IsIdenticalTo(IdentityOf(combine, part.dtype()));
  });
}

void AddReductions(OpTable& table) { table.Add("reduce_v1 dimensions", LowerReduce); }

}  // namespace frit::stablehlo
