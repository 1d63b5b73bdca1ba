#include "codegen/backends/cpu/passes/select_from_products.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/analysis/patterns.h"
#include "codegen/backends/cpu/passes/select_by_insertion.h"
#include "codegen/composites/arrays.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"
#include "codegen/passes/expand_sorts.h"
#include "codegen/passes/simplify.h"

namespace frit::ir {
namespace {

// The queries become the product's columns, and must fill its vectors.
constexpr int64_t kLeastQueries = 16;
constexpr int64_t kShortBlock = 16;

// What computes the operand of one selection.
struct Scoring {
  std::vector<const Instruction*> steps;    // In order. The last gives the scores.
  const Instruction* product = nullptr;     // The step that is a dot, perhaps reshaped.
  std::vector<const Instruction*> gathers;  // Those that read a step at the selected positions.
};

bool HasManyScores(const Instruction& op, const Target& target) {
  return op.opcode == Opcode::kLargest && op.type.size() > 0 &&
         op.type.shape.back() <= kMostInserted &&
         op.operand(0).type.byte_size() > 4 * target.l2_bytes &&
         op.type.size() >= kLeastQueries * op.type.shape.back();
}

// Whether it multiplies rows whose terms are last by a matrix of items, which may lie either way.
bool ScoresItems(const Instruction& dot, Extent items) {
  const int rank = dot.type.rank();
  if (dot.opcode != Opcode::kDot || rank < 2 || dot.type.shape.back() != items ||
      !IsFloat(dot.type.dtype) || dot.operand(0).type.dtype != dot.type.dtype) {
    return false;
  }
  const auto& [lhs, rhs] = dot.attrs<DotAttrs>();
  return lhs == JoinDims({AxisRange(0, rank - 1), Dims{rank}}) &&
         (rhs == Dims{rank - 1, rank} || rhs == Dims{rank, rank - 1});
}

std::optional<Scoring> FindScoring(const Function& function, const Instruction& largest,
                                   std::vector<int> uses) {
  const Instruction& scores = largest.operand(0);
  const int axis = scores.type.rank() - 1;
  Scoring scoring{.steps = {&scores}};
  absl::flat_hash_set<const Instruction*> steps = {&scores};
  --uses[scores.id];
  for (size_t i = 0; i < scoring.steps.size(); ++i) {
    const Instruction& step = *scoring.steps[i];
    if (IsElementwise(step.opcode)) {
      for (const Instruction* operand : step.operands) {
        --uses[operand->id];
        if (steps.insert(operand).second) scoring.steps.push_back(operand);
      }
    } else if (step.opcode != Opcode::kBroadcast && step.opcode != Opcode::kIota) {
      const Instruction& dot = WithoutReshapes(step);
      if (scoring.product != nullptr || !ScoresItems(dot, scores.type.shape[axis]) ||
          (&dot != &step && uses[dot.id] > 1)) {
        return std::nullopt;
      }
      scoring.product = &step;
    }
  }
  for (const Instruction* op : function.instructions()) {
    if (op->opcode == Opcode::kGather && &op->operand(1) == &largest &&
        steps.contains(&op->operand(0)) && op->attrs<GatherAttrs>() == GatherAttrs{axis, axis}) {
      --uses[op->operand(0).id];
      scoring.gathers.push_back(op);
    }
  }
  const auto is_read_elsewhere = [&](const Instruction* step) {
    return uses[step->id] > 0 && (step == scoring.product || IsElementwise(step->opcode));
  };
  if (scoring.product == nullptr || std::ranges::any_of(scoring.steps, is_read_elsewhere))
    return std::nullopt;
  std::ranges::sort(scoring.steps, {}, &Instruction::id);
  return scoring;
}

// The terms that are summed again for each query, for each item of a block.
Extent TermsAgain(const Scoring& scoring, const Instruction& largest) {
  return largest.type.shape.back() * TermCount(WithoutReshapes(*scoring.product));
}

// Storing and reading the scores must cost more than streaming the items, which are not packed, and
// than fetching the chosen ones again.
bool Pays(const Scoring& scoring, const Instruction& largest) {
  const Instruction& dot = WithoutReshapes(*scoring.product);
  return 2 * dot.type.size() >= dot.operand(1).type.size() &&
         kShortBlock * TermsAgain(scoring, largest) <= dot.type.shape.back();
}

using Replayed = absl::flat_hash_map<const Instruction*, Value>;

// Each step again, from another form of the product, and of each broadcast as `arrange` gives it.
Replayed Replay(const Scoring& scoring, Rebuilder& rebuilder, Value product,
                absl::FunctionRef<Value(Value)> arrange) {
  Replayed values;
  for (const Instruction* step : scoring.steps) {
    Value value = product;
    if (IsElementwise(step->opcode)) {
      std::vector<Value> operands;
      for (const Instruction* operand : step->operands) operands.push_back(values[operand]);
      value = Reapply(rebuilder[*step], operands);
    } else if (step != scoring.product) {
      value = arrange(rebuilder[*step]);
    }
    values[step] = value;
  }
  return values;
}

Value FuseSelection(const Scoring& scoring, const Instruction& largest, Rebuilder& rebuilder) {
  const Instruction& dot = WithoutReshapes(*scoring.product);
  const Instruction* scores = scoring.steps.back();
  const int axis = largest.type.rank() - 1;
  const Shape rows = SubDims(largest.type.shape, 0, axis);
  const Extent count = largest.type.shape.back();
  const Extent length = dot.type.shape.back();
  const Extent depth = TermCount(dot);
  const Extent block =
      4 * kShortBlock * TermsAgain(scoring, largest) <= length ? 2 * kShortBlock : kShortBlock;
  const Value queries = Reshape(rebuilder[dot.operand(0)], {NumElements(rows), depth});
  Value items = rebuilder[dot.operand(1)];
  if (dot.attrs<DotAttrs>().rhs[0] == dot.type.rank()) items = Copy(Transpose(items, {1, 0}));

  const Value turned = Reshape(Dot(items, queries, {0, 2}, {1, 2}, 2), JoinDims({{length}, rows}));
  const Value all = RankedValues(
      Replay(scoring, rebuilder, turned, [&](Value x) { return MoveAxis(x, axis, 0); })[scores]);
  const Value least = Constant(all.function(), IdentityOf(Opcode::kMax, all.dtype()));
  const Value blocks = Reshape(PadAxis(all, least, 0, 0, RoundUp(length, block) - length),
                               JoinDims({{CeilDiv(length, block), block}, rows}));
  const Value maxima = Copy(MoveAxis(Copy(ReduceMax(blocks, {1})), 0, axis));

  const Value firsts = InsertAxis(SortByInsertion(Largest(maxima, count)) * block, axis + 1);
  const Value places = Copy(Reshape(firsts + Iota(all.function(), {DType::kInt32, {block}}, 0),
                                    JoinDims({rows, {count * block}})));
  const Value terms = Gather(items, places, 0) * Reshape(queries, JoinDims({rows, {1, depth}}));
  Replayed candidates = Replay(scoring, rebuilder, Copy(ReduceSum(terms, {axis + 1})),
                               [&](Value x) { return Gather(x, places, axis, axis); });
  const Value best =
      Largest(Select(Lt(places, length), RankedValues(candidates[scores]), least), count);
  for (const Instruction* gather : scoring.gathers)
    rebuilder.Replace(*gather, Gather(candidates[&gather->operand(0)], best, axis, axis));
  return Gather(places, best, axis, axis);
}

}  // namespace

bool SelectFromProducts(Function& function, const Target& target) {
  if (std::ranges::none_of(function.instructions(),
                           [&](const Instruction* op) { return HasManyScores(*op, target); })) {
    return false;
  }
  bool changed = Simplify(function, CheckDetails::kDrop);
  const std::vector<int> uses = CountUses(function);
  Rebuilder rebuilder(function);
  rebuilder.Visit([&](const Instruction& old) {
    const std::optional<Scoring> scoring =
        HasManyScores(old, target) ? FindScoring(function, old, uses) : std::nullopt;
    if (!scoring || !Pays(*scoring, old)) return Value();
    changed = true;
    return FuseSelection(*scoring, old, rebuilder);
  });
  std::move(rebuilder).Finish();
  return changed;
}

}  // namespace frit::ir
