#include "codegen/from_stablehlo/ops/loops.h"

#include "codegen/analysis/known_values.h"
#include "codegen/analysis/patterns.h"

namespace frit::stablehlo {

Loop::Loop(Value enters, const Arrays& initial, absl::FunctionRef<Arrays(const Arrays&)> turn)
    : initial_(initial), operands_(PartsOf(initial)) {
  operands_.insert(operands_.begin(), enters);
  Function& function = enters.function();
  function.OpenRegion();
  RegionArgument(function, enters.type());
  const Arrays next =
      turn(EachOf(initial, [&](Value x) { return RegionArgument(function, x.type()); }));
  region_ = function.CloseRegion();
  for (const Value result : PartsOf(next)) region_.results.push_back(result.get());
}

std::optional<int> Loop::CountTurns(int limit) const {
  const auto has_type = [](const Instruction* a, const Instruction* b) {
    return a->type == b->type;
  };
  if (!std::ranges::equal(region_.arguments, region_.results, has_type) ||
      !TryEvaluate(operands_[0])) {
    return std::nullopt;
  }
  return ir::CountTurns(operands_, region_, limit);
}

Arrays Loop::Finish() && {
  const std::vector<Value> outputs =
      Statement(Opcode::kWhile, operands_, RegionAttrs{{std::move(region_)}});
  return WithParts(initial_, std::span(outputs).subspan(1));
}

Arrays Repeat(Extent count, const Arrays& initial,
              absl::FunctionRef<Arrays(Value, const Arrays&)> turn) {
  const Value zero = Scalar(initial[0].real.function(), IndexTypeFor(count), 0);
  Arrays counted = initial;
  counted.emplace_back(zero);
  counted = Loop(Lt(zero, count), counted, [&](const Arrays& state) {
              const Value number = state.back().real;
              Arrays next = turn(number, {state.begin(), state.end() - 1});
              next.emplace_back(number + 1);
              next.emplace(next.begin(), Lt(next.back().real, count));
              return next;
            }).Finish();
  counted.pop_back();
  return counted;
}

}  // namespace frit::stablehlo
