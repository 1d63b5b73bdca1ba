#include "codegen/passes/choose_rounding.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "codegen/analysis/patterns.h"
#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

template <typename T>
bool HasNormalReciprocals(const ConstantAttrs& divisors) {
  return HoldsForAll(divisors, [](double divisor) {
    const auto c = static_cast<T>(divisor);
    return std::isnormal(c) && std::isnormal(1 / c);
  });
}

bool HasQuickQuotient(Value quotient) {
  // A mean has few divisions beside its additions, and is often exact whatever its terms came from.
  Value dividend = quotient.operand(0);
  if (dividend.opcode() == Opcode::kReshape) dividend = dividend.operand(0);
  if (dividend.opcode() == Opcode::kReduce) return false;

  Value divisor = quotient.operand(1);
  if (divisor.opcode() == Opcode::kBroadcast) divisor = divisor.operand(0);
  const ConstantAttrs* constant = ConstantOf(divisor);
  if (constant == nullptr || divisor.size() > kSmallConstantElements) return false;
  if (divisor.dtype() == DType::kFloat32) return HasNormalReciprocals<float>(*constant);
  return divisor.dtype() == DType::kFloat64 && HasNormalReciprocals<double>(*constant);
}

Value MultiplyByReciprocal(Value dividend, Value divisor) {
  if (divisor.opcode() != Opcode::kBroadcast) return dividend * (1.0 / divisor);
  const Value reciprocal = 1.0 / divisor.operand(0);
  return dividend * CloneWith(divisor.function(), *divisor.get(), {&reciprocal, 1});
}

// Zero unless it is a constant that a few products or a root can stand for. Each adds a rounding.
double SimpleExponent(Value exponent) {
  constexpr double kLargest = 8;
  const ConstantAttrs* splat = SplatOf(exponent);
  const double n = splat == nullptr ? 0 : splat->value().DoubleAt(0);
  return n == -0.5 || (n == std::round(n) && std::abs(n) <= kLargest) ? n : 0;
}

Value WholePower(Value x, int exponent) {
  // The reciprocal comes first, since a power could underflow where the result does not overflow.
  if (exponent < 0) return WholePower(1.0 / x, -exponent);
  if (exponent == 1) return x;
  const Value root = WholePower(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

Value SimplePower(Value x, double exponent) {
  if (exponent != -0.5) return WholePower(x, static_cast<int>(exponent));
  // Unlike a root, pow is positive at -0 and at -infinity.
  return Select(Eq(x, -INFINITY), 0.0, Abs(Rsqrt(x)));
}

// TensorFlow takes a few elements of these from the C library, which nearly always rounds them
// correctly. Programs rely on that, as in ceil(log(n) / log(2)).
bool IsInCLibrary(Opcode opcode) {
  return (opcode >= Opcode::kExp && opcode <= Opcode::kLog1p) ||
         (opcode >= Opcode::kSin && opcode <= Opcode::kTan) || opcode == Opcode::kAtan2;
}

Value InDoublePrecision(Opcode opcode, std::span<const Value> operands) {
  std::vector<Value> wide;
  for (const Value operand : operands) wide.push_back(Convert(operand, DType::kFloat64));
  return Convert(Emit(opcode, wide), operands[0].dtype());
}

class Chooser {
 public:
  explicit Chooser(Function& function) : function_(function) {}

  bool Applies(const Instruction& op) {
    const Value value(function_, &op);
    if (op.opcode == Opcode::kDiv) return HasQuickQuotient(value) && !sensitivity().Matters(op);
    if (op.opcode == Opcode::kPow) {
      return IsFloat(op.type.dtype) && SimpleExponent(value.operand(1)) != 0 &&
             (op.type.dtype != DType::kFloat64 || !sensitivity().Matters(op));
    }
    return IsInCLibrary(op.opcode) && op.type.dtype == DType::kFloat32 &&
           sensitivity().IsRounded(op);
  }

  Value Replace(const Instruction& op, std::span<const Value> operands) {
    if (op.opcode == Opcode::kDiv) return MultiplyByReciprocal(operands[0], operands[1]);
    if (op.opcode != Opcode::kPow) return InDoublePrecision(op.opcode, operands);
    const DType dtype = op.type.dtype;
    const bool widens = dtype == DType::kFloat32 && sensitivity().Matters(op);
    const Value base = Convert(operands[0], widens ? DType::kFloat64 : AccumulatorType(dtype));
    return Convert(SimplePower(base, SimpleExponent(operands[1])), dtype);
  }

 private:
  const RoundingSensitivity& sensitivity() {
    return sensitivity_ ? *sensitivity_ : sensitivity_.emplace(function_);
  }

  Function& function_;
  std::optional<RoundingSensitivity> sensitivity_;  // Most functions never need it.
};

}  // namespace

bool ChooseRounding(Function& function) {
  Chooser chooser(function);
  return RewriteWhere(
      function, [&](const Instruction& op) { return chooser.Applies(op); },
      [&](Function&, const Instruction& old, std::span<const Value> operands) {
        return chooser.Replace(old, operands);
      });
}

}  // namespace frit::ir
