#include "codegen/analysis/bounds.h"

#include <array>

#include "codegen/analysis/patterns.h"

namespace frit::ir {
namespace {

constexpr int kMostSteps = 16;

Value RepeatedScalar(Value x) {
  return x.opcode() == Opcode::kBroadcast && x.operand(0).size() == 1 ? Reshape(x.operand(0), {})
                                                                      : Value();
}

Bounds BoundsWithin(Value x, int steps);

// Of a monotonic operation with a scalar for every operand but one.
Bounds BoundsOfArithmetic(Value x, int steps) {
  std::vector<Value> operands;
  int varying = -1;
  for (int i = 0; i < std::ssize(x->operands); ++i) {
    operands.push_back(RepeatedScalar(x.operand(i)));
    if (operands.back()) continue;
    if (varying >= 0) return {};
    varying = i;
  }
  if (varying < 0 || (x.opcode() == Opcode::kDiv && varying == 1)) return {};
  Bounds bounds = BoundsWithin(x.operand(varying), steps);
  const auto at = [&](Value end) {
    operands[varying] = end;
    return Reapply(x, operands);
  };
  if (x.opcode() == Opcode::kMax || x.opcode() == Opcode::kMin) {
    const Value limit = operands[1 - varying];
    bounds = {bounds.least ? at(bounds.least) : Value(), bounds.most ? at(bounds.most) : Value()};
    Value& limited = x.opcode() == Opcode::kMax ? bounds.least : bounds.most;
    if (!limited) limited = limit;
    return bounds;
  }
  if (!bounds.least || !bounds.most) return {};
  const std::array ends = {at(bounds.least), at(bounds.most)};
  return {Min(ends[0], ends[1]), Max(ends[0], ends[1])};
}

Bounds BoundsWithin(Value x, int steps) {
  if (steps == 0) return {};
  using enum Opcode;
  switch (x.opcode()) {
    case kReduceWindow:
      if (x->attrs<ReduceWindowAttrs>().combine != kMax) return {};
      [[fallthrough]];
    case kReshape:
    case kTranspose:
    case kSlice: return BoundsWithin(x.operand(0), steps - 1);
    case kSelect: {
      const Value other = RepeatedScalar(x.operand(1));
      const Bounds bounds = other ? BoundsWithin(x.operand(2), steps - 1) : Bounds();
      return bounds.least && bounds.most ? Bounds{Min(bounds.least, other), Max(bounds.most, other)}
                                         : Bounds();
    }
    case kFloor:
    case kRound:
    case kAdd:
    case kSub:
    case kMul:
    case kDiv:
    case kMin:
    case kMax: return BoundsOfArithmetic(x, steps - 1);
    default: return {};
  }
}

}  // namespace

bool Bounds::IsNonnegative() const {
  if (!least || least.rank() > 0) return false;
  const std::optional<ConstantAttrs> known = TryEvaluate(least);
  return known && known->sample.DoubleAt(0) >= 0;
}

Bounds FindBounds(Value x) { return BoundsWithin(x, kMostSteps); }

}  // namespace frit::ir
