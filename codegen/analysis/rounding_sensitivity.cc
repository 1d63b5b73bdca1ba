#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/analysis/patterns.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace frit::ir {
namespace {

constexpr double kCoarseSteps = 0x1p12;  // In one unit.

bool IsProduct(const Instruction& op) {
  return op.opcode >= Opcode::kDot && op.opcode <= Opcode::kWinogradConv;
}

// Those that are not correctly rounded, here or elsewhere.
bool IsApproximation(const Instruction& op) {
  return (op.opcode >= Opcode::kRsqrt && op.opcode <= Opcode::kTan) || op.opcode == Opcode::kAtan2;
}

bool GivesWholeNumbers(const Instruction& op) {
  return !IsFloat(op.type.dtype) || (op.opcode >= Opcode::kFloor && op.opcode <= Opcode::kRound);
}

// A product with such constants rounds every term, so its sum depends on their order.
bool IsTrainedConstant(const Instruction* value) {
  constexpr int64_t kSample = 16;
  if (value->opcode != Opcode::kConstant || value->type.size() < kSample) return false;
  const Tensor& weights = value->attrs<ConstantAttrs>().value();
  return std::ranges::all_of(std::views::iota(int64_t{0}, kSample), [&](int64_t i) {
    const double steps = weights.DoubleAt(i) * kCoarseSteps;
    return steps != std::round(steps);
  });
}

bool IsWholeAndPositive(const Instruction& exponent) {
  const Instruction& source =
      exponent.opcode == Opcode::kBroadcast ? exponent.operand(0) : exponent;
  if (source.opcode != Opcode::kConstant || source.type.size() != 1) return false;
  const double n = source.attrs<ConstantAttrs>().value().DoubleAt(0);
  return n > 0 && n == std::round(n);
}

// Whether it is so however its operands were rounded. `known` has those, by id.
bool IsNonnegative(const Instruction& op, const std::vector<bool>& known) {
  const auto is_known = [&](const Instruction* operand) { return known[operand->id]; };
  switch (op.opcode) {
    case Opcode::kConstant:
      return op.type.size() == 1 &&
             HoldsForAll(op.attrs<ConstantAttrs>(), [](double c) { return c >= 0; });
    case Opcode::kAbs:
    case Opcode::kSqrt:
    case Opcode::kRsqrt:
    case Opcode::kExp:
    case Opcode::kLogistic: return true;
    case Opcode::kMax: return std::ranges::any_of(op.operands, is_known);
    case Opcode::kMul:
      if (op.operands[0] == op.operands[1]) return true;
      [[fallthrough]];
    case Opcode::kAdd:
    case Opcode::kDiv:
    case Opcode::kMin:
    case Opcode::kConvert:
    case Opcode::kBroadcast:
    case Opcode::kReshape:
    case Opcode::kTranspose:
    case Opcode::kSlice:
    case Opcode::kReduce: return std::ranges::all_of(op.operands, is_known);
    default: return false;
  }
}

}  // namespace

RoundingSensitivity::Scrutiny RoundingSensitivity::OwnScrutiny(
    const Instruction& user, int operand, const std::vector<bool>& is_nonnegative) {
  const Scrutiny at_edge =
      is_nonnegative[user.operand(operand).id] ? Scrutiny::kNone : Scrutiny::kDirect;
  switch (user.opcode) {
    case Opcode::kFloor:
    case Opcode::kCeil:
    case Opcode::kRound:
    case Opcode::kRem: return Scrutiny::kRounded;
    case Opcode::kConvert: return IsFloat(user.type.dtype) ? Scrutiny::kNone : Scrutiny::kRounded;
    case Opcode::kBitcast:
    case Opcode::kWindowWinner:
    case Opcode::kLargest:
    case Opcode::kArgSort: return Scrutiny::kDirect;
    case Opcode::kSqrt:
    case Opcode::kRsqrt:
    case Opcode::kLog:
    case Opcode::kLog1p:
    case Opcode::kAtan2: return at_edge;
    case Opcode::kPow: return IsWholeAndPositive(user.operand(1)) ? Scrutiny::kNone : at_edge;
    case Opcode::kDiv: return operand == 1 ? at_edge : Scrutiny::kNone;
    default:
      // Comparing a value with itself only asks whether it is NaN.
      return IsComparison(user.opcode) && user.operands[0] != user.operands[1] ? Scrutiny::kDirect
                                                                               : Scrutiny::kNone;
  }
}

RoundingSensitivity::RoundingSensitivity(const Function& function)
    : scrutiny_(function.size()), is_approximate_(function.size()) {
  std::vector<bool> is_nonnegative(function.size());
  const auto is_approximate = [&](const Instruction* x) -> bool { return is_approximate_[x->id]; };
  for (const Instruction* op : function.instructions()) {
    is_nonnegative[op->id] = IsFloat(op->type.dtype) && IsNonnegative(*op, is_nonnegative);
    is_approximate_[op->id] =
        !GivesWholeNumbers(*op) &&
        (IsApproximation(*op) || std::ranges::any_of(op->operands, is_approximate) ||
         (IsProduct(*op) && std::ranges::any_of(op->operands, IsTrainedConstant)));
  }

  for (const Instruction* result : function.results()) scrutiny_[result->id] = Scrutiny::kReturned;
  for (const Instruction* user : function.instructions() | std::views::reverse) {
    Scrutiny passed = IsFloat(user->type.dtype) ? scrutiny_[user->id] : Scrutiny::kNone;
    if (IsProduct(*user) || IsApproximation(*user)) passed = std::min(passed, Scrutiny::kIndirect);
    if (IsApproximation(*user) && passed == Scrutiny::kReturned) passed = Scrutiny::kNone;
    for (int i = 0; i < std::ssize(user->operands); ++i) {
      Scrutiny& scrutiny = scrutiny_[user->operand(i).id];
      scrutiny = std::max({scrutiny, passed, OwnScrutiny(*user, i, is_nonnegative)});
    }
  }
}

Value IsCoarse(Value x) {
  const Value steps = Reshape(x, {x.size()}) * kCoarseSteps;
  // Zeros alone, as in a new layer, sum exactly by any method.
  const Value grade = Select(Ne(steps, Round(steps)), 2, Min(Abs(steps), 1));
  return Eq(ReduceMax(grade, {0}), 1);
}

}  // namespace frit::ir
