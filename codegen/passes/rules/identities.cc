#include <array>
#include <cmath>
#include <limits>

#include "codegen/analysis/patterns.h"
#include "codegen/analysis/value_table.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool IsCommutative(Opcode opcode) {
  switch (opcode) {
    case Opcode::kAdd:
    case Opcode::kMul:
    case Opcode::kMin:
    case Opcode::kMax:
    case Opcode::kAnd:
    case Opcode::kOr:
    case Opcode::kXor:
    case Opcode::kEq:
    case Opcode::kNe: return true;
    default: return false;
  }
}

// Whether `to` holds every value of `from`, and treats it alike in a further conversion.
bool IsWidening(DType from, DType to) {
  if (from == DType::kBool) return true;
  if (ByteWidth(to) <= ByteWidth(from)) return false;
  if (IsFloat(from)) return IsFloat(to);
  return IsSignedInteger(to) || (IsUnsignedInteger(from) && IsUnsignedInteger(to));
}

Value SimplifyNot(Value x) {
  switch (x.opcode()) {
    case Opcode::kNot: return x.operand(0);
    case Opcode::kEq: return Ne(x.operand(0), x.operand(1));
    case Opcode::kNe: return Eq(x.operand(0), x.operand(1));
    case Opcode::kLt:
    case Opcode::kLe:
      if (IsFloat(x.operand(0).dtype())) return {};  // Both directions are false for NaN.
      return x.opcode() == Opcode::kLt ? Ge(x.operand(0), x.operand(1))
                                       : Gt(x.operand(0), x.operand(1));
    default: return {};
  }
}

Value SimplifyUnary(Value value, Value x) {
  const bool repeats = x.opcode() == value.opcode();
  switch (value.opcode()) {
    case Opcode::kNeg: return repeats ? x.operand(0) : Value();
    case Opcode::kNot: return SimplifyNot(x);
    case Opcode::kAbs:
      if (repeats || IsUnsignedInteger(x.dtype())) return x;
      return x.opcode() == Opcode::kNeg ? Abs(x.operand(0)) : Value();
    case Opcode::kFloor:
    case Opcode::kCeil:
    case Opcode::kRound:
      return x.opcode() >= Opcode::kFloor && x.opcode() <= Opcode::kRound ? x : Value();
    case Opcode::kConvert:
      if (x.dtype() == value.dtype()) return x;
      if (!repeats || !IsWidening(x.operand(0).dtype(), x.dtype())) return {};
      return Convert(x.operand(0), value.dtype());
    case Opcode::kBitcast:
      if (x.dtype() == value.dtype()) return x;
      return repeats ? Bitcast(x.operand(0), value.dtype()) : Value();
    default: return {};
  }
}

Value SimplifyEqualOperands(Value value, Value x) {
  const bool can_be_nan = IsFloat(x.dtype());
  switch (value.opcode()) {
    case Opcode::kMin:
    case Opcode::kMax:
    case Opcode::kAnd:
    case Opcode::kOr: return x;
    case Opcode::kLt: return FullLike(value, 0);
    case Opcode::kSub:
    case Opcode::kXor:
    case Opcode::kNe: return can_be_nan ? Value() : FullLike(value, 0);
    case Opcode::kEq:
    case Opcode::kLe: return can_be_nan ? Value() : FullLike(value, 1);
    default: return {};
  }
}

// The powers that take no more than one rounding. ChooseRounding has the other small ones.
Value SimplifyPower(Value x, double exponent) {
  if (exponent == 0) return FullLike(x, 1);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == -1) return 1.0 / x;
  // Unlike a square root, pow is positive at -0 and at -infinity.
  return exponent == 0.5 ? Select(Eq(x, -kInfinity), kInfinity, Abs(Sqrt(x))) : Value();
}

// Whether the reciprocal of `divisor` is exact in every float type.
bool HasExactReciprocal(double divisor) {
  int exponent = 0;
  return std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 14;
}

// No identity below holds for any other number, which therefore need not be pinned.
bool IsSpecial(double c) { return c == 0 || std::isinf(c) || HasExactReciprocal(c); }

Value SimplifyFloatWithSplat(Opcode opcode, Value x, Value splat) {
  if (opcode == Opcode::kMul && x.opcode() == Opcode::kNeg) {
    return x.operand(0) * -Splat(x.function(), *SplatOf(splat), {});
  }
  if (!HoldsForAll(*SplatOf(splat), [](double c) { return IsSpecial(c); })) return {};
  const double c = SplatOf(splat)->value().DoubleAt(0);
  switch (opcode) {
    // Adding +0 would turn -0 into +0.
    case Opcode::kAdd: return c == 0 && std::signbit(c) ? x : Value();
    case Opcode::kSub: return c == 0 && !std::signbit(c) ? x : Value();
    case Opcode::kMul: return c == 1 ? x : c == -1 ? -x : Value();
    case Opcode::kDiv: return HasExactReciprocal(c) ? x * (1 / c) : Value();
    case Opcode::kPow: return SimplifyPower(x, c);
    case Opcode::kMin: return c == kInfinity ? x : Value();
    case Opcode::kMax: return c == -kInfinity ? x : Value();
    default: return {};
  }
}

// For integers and bool.
Value SimplifyExactWithSplat(Opcode opcode, Value x, Value c) {
  const auto is_identity_of = [&](Opcode combine) {
    return IsSplatOf(c, IdentityOf(combine, c.dtype()));
  };
  const bool is_zero = IsSplatOf(c, 0);
  switch (opcode) {
    case Opcode::kAdd:
    case Opcode::kSub:
    case Opcode::kXor:
    case Opcode::kShiftLeft:
    case Opcode::kShiftRight: return is_zero ? x : Value();
    case Opcode::kMul:
    case Opcode::kDiv: return is_zero ? c : IsSplatOf(c, 1) ? x : Value();
    case Opcode::kRem: return is_zero || IsSplatOf(c, 1) ? FullLike(x, 0) : Value();
    case Opcode::kAnd: return is_zero ? c : is_identity_of(Opcode::kAnd) ? x : Value();
    case Opcode::kOr: return is_zero ? x : is_identity_of(Opcode::kAnd) ? c : Value();
    case Opcode::kMin:
    case Opcode::kMax: return is_identity_of(opcode) ? x : Value();
    default: return {};
  }
}

Value SimplifyBinary(Value value, Value a, Value b) {
  const Opcode opcode = value.opcode();
  if (AreSameValue(a.get(), b.get())) return SimplifyEqualOperands(value, a);
  if (SplatOf(b) != nullptr) {
    return IsFloat(a.dtype()) ? SimplifyFloatWithSplat(opcode, a, b)
                              : SimplifyExactWithSplat(opcode, a, b);
  }
  // Constants go on the right, so that the rules and the back ends need look only there.
  if (SplatOf(a) != nullptr && IsCommutative(opcode)) return Emit(opcode, std::array{b, a});
  if (opcode == Opcode::kAdd && b.opcode() == Opcode::kNeg) return a - b.operand(0);
  if (opcode == Opcode::kAdd && a.opcode() == Opcode::kNeg) return b - a.operand(0);
  if (opcode == Opcode::kSub && b.opcode() == Opcode::kNeg) return a + b.operand(0);
  if (opcode == Opcode::kMul && a.opcode() == Opcode::kNeg && b.opcode() == Opcode::kNeg) {
    return a.operand(0) * b.operand(0);
  }
  return {};
}

Value SimplifySelect(Value condition, Value a, Value b) {
  if (AreSameValue(a.get(), b.get()) || IsSplatOf(condition, 1)) return a;
  if (IsSplatOf(condition, 0)) return b;
  if (condition.opcode() == Opcode::kNot) return Select(condition.operand(0), b, a);
  if (a.dtype() != DType::kBool) return {};
  if (IsSplatOf(a, 1)) return condition | b;
  return IsSplatOf(b, 0) ? condition & a : Value();
}

}  // namespace

Value ApplyIdentities(Value value) {
  if (!IsElementwise(value.opcode()) || value.opcode() == Opcode::kFma) return {};
  switch (value->operands.size()) {
    case 1: return SimplifyUnary(value, value.operand(0));
    case 2: return SimplifyBinary(value, value.operand(0), value.operand(1));
    default: return SimplifySelect(value.operand(0), value.operand(1), value.operand(2));
  }
}

}  // namespace frit::ir::rules
