// The math functions that need no fitted polynomial.

#include <array>
#include <cmath>
#include <limits>

#include "codegen/backends/llvm/math_functions.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"

namespace frit::math {
namespace {

// Without these, LLVM would call the C library.
bool HasRoundingInstructions(Expr x) { return !x.on_x86() || x.target().HasFeature("sse4.1"); }

Expr RoundByInstruction(llvm::Intrinsic::ID intrinsic, Expr x) {
  return x.With(x.builder().CreateUnaryIntrinsic(intrinsic, x.value()));
}

bool IsConstantNumber(Expr x) {
  return llvm::PatternMatch::match(x.value(), llvm::PatternMatch::m_NonNaN());
}

using Clamp = Expr (*)(Expr, Term);

Expr Extremum(Clamp clamp, Expr a, Expr b) {
  // The bound needs a test for NaN, which folds away for a constant and leaves the loop for a
  // broadcast scalar.
  if (IsConstantNumber(a) || (!IsConstantNumber(b) && llvm::getSplatValue(a.value()) != nullptr)) {
    std::swap(a, b);
  }
  const Expr extremum = clamp(a, b);
  return IsConstantNumber(b) || HasIeeeMinimum(a) ? extremum : NanWhere(IsNan(b), extremum);
}

// Long division of the mantissas, nearly a word of quotient at a time. Each step is exact, and
// nothing in it can underflow. Quotients that fit a float take one step.
Expr MantissaRemainder(Expr dividend, Expr divisor, Expr shift) {
  llvm::IRBuilderBase& builder = dividend.builder();
  const FloatFormat format = dividend.format();
  llvm::BasicBlock* before = builder.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(builder.getContext(), "", before->getParent());
  auto* after = llvm::BasicBlock::Create(builder.getContext(), "", before->getParent());
  builder.CreateBr(loop);

  builder.SetInsertPoint(loop);
  llvm::PHINode* remainder = builder.CreatePHI(dividend.type(), 2);
  llvm::PHINode* remaining = builder.CreatePHI(shift.type(), 2);
  const Expr step = AtMost(shift.With(remaining), format.fraction_bits - 3);
  const Expr scaled = FromBits((step + format.bias) << format.fraction_bits) * step.With(remainder);
  const Expr quotient = (scaled / divisor + RoundingShift(scaled)) - RoundingShift(scaled);
  const Expr next_remainder = CancellingFma(-quotient, divisor, scaled);
  const Expr next_remaining = shift.With(remaining) - step;
  remainder->addIncoming(dividend.value(), before);
  remainder->addIncoming(next_remainder.value(), loop);
  remaining->addIncoming(shift.value(), before);
  remaining->addIncoming(next_remaining.value(), loop);
  builder.CreateCondBr(AnyLane(next_remaining > 0).value(), loop, after);

  builder.SetInsertPoint(after);
  return Select(next_remainder < 0, next_remainder + divisor, next_remainder);
}

Expr EmitFmod(Expr x, Expr y) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const int fraction_bits = x.format().fraction_bits;
  const int64_t fraction_mask = (int64_t{1} << fraction_bits) - 1;
  const auto mantissa = [&](Expr v) {
    return FromBits((Bits(v) & fraction_mask) | Bits(Term(1).Like(v)));
  };
  const auto exponent = [&](Expr v) { return ShiftRightLogical(Bits(v), fraction_bits); };

  const Expr a = Abs(x);
  const Expr b = Abs(y);
  const Expr is_defined = (a < kInfinity) & (b >= SmallestNormal(b));
  const Expr divides = is_defined & (b <= a);
  const Expr shift = Select(divides, exponent(a) - exponent(b), 0);
  const Expr remainder = MantissaRemainder(mantissa(a), mantissa(b), shift);
  const Expr magnitude = remainder * FromBits(Bits(b) & ~fraction_mask);
  return NanWhere(~is_defined, Select(divides, WithSignOf(magnitude, x), x));
}

}  // namespace

Expr RoundToEven(Expr x) {
  if (HasRoundingInstructions(x)) return RoundByInstruction(llvm::Intrinsic::roundeven, x);
  // From here up, every float is an integer.
  const double limit = std::ldexp(1.0, x.format().fraction_bits);
  return Select(Abs(x) < limit, WithSignOf((Abs(x) + limit) - limit, x), x);
}

Expr Floor(Expr x) {
  if (HasRoundingInstructions(x)) return RoundByInstruction(llvm::Intrinsic::floor, x);
  const Expr nearest = RoundToEven(x);
  return Select(nearest > x, nearest - 1, nearest);
}

Expr Ceil(Expr x) {
  if (HasRoundingInstructions(x)) return RoundByInstruction(llvm::Intrinsic::ceil, x);
  return -Floor(-x);
}

Expr Rsqrt(Expr x) {
  if (x.on_gpu() && x.is_single()) return PerLane(llvm::Intrinsic::nvvm_rsqrt_approx_ftz_f, x);
  return 1 / Sqrt(x);
}

Expr Minimum(Expr a, Expr b) { return Extremum(AtMost, a, b); }
Expr Maximum(Expr a, Expr b) { return Extremum(AtLeast, a, b); }

Expr Fmod(Expr x, Expr y) {
  return CallInlined("fmod", std::array{x, y}, [](std::span<const Expr> arguments) {
    return EmitFmod(arguments[0], arguments[1]);
  });
}

}  // namespace frit::math
