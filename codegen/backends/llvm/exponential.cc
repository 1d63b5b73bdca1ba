// The functions built on exp(x) = 2^n exp(r), where r = x - n ln(2) is small.

#include <cmath>
#include <numbers>

#include "codegen/backends/llvm/coefficients.h"
#include "codegen/backends/llvm/math_functions.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace frit::math {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

// The integer n, held as a float whose low bits are the exponent field of 2^n.
class Octave {
 public:
  // The integer nearest to x * factor.
  static Octave Nearest(Expr x, double factor) { return Octave(Fma(x, factor, Offset(x))); }

  Expr n() const { return shifted_ - Offset(shifted_); }
  // 2^(n + extra). An exponent of minus the bias gives zero.
  Expr Power(int extra = 0) const {
    const Expr field = extra == 0 ? Bits(shifted_) : Bits(shifted_) + extra;
    return FromBits(field << shifted_.format().fraction_bits);
  }
  // Limited to the largest exponent of a finite float.
  Octave Finite() const {
    const Expr limit = Term(Offset(shifted_) + shifted_.format().bias).Like(shifted_);
    // Positive floats are ordered as their bits are, and the integer units are less busy.
    if (limit.is_single()) return Octave(FromBits(AtMost(Bits(shifted_), Bits(limit))));
    return Octave(AtMost(shifted_, limit));
  }

 private:
  explicit Octave(Expr shifted) : shifted_(shifted) {}
  static double Offset(Expr x) { return RoundingShift(x) + x.format().bias; }

  Expr shifted_;
};

// Where 2^n becomes zero.
double UnderflowLimit(Expr x) { return -x.format().bias * ln2; }

Expr SubtractMultipleOfLn2(Expr x, Expr n) {
  const std::span<const double> parts = FRIT_COEFFICIENTS(x, kLn2);
  return Fma(n, -parts[1], Fma(n, -parts[0], x));
}

// exp(x) as a product. The top half octave of finite results would need 2^n to overflow, so
// n stops one short and the polynomial is fitted up to ln(2). Beyond that it only has to grow,
// which overflows the product and saves clamping x from above.
struct ExpFactors {
  Expr mantissa;
  Expr power;
};

ExpFactors FactorExp(Expr x) {
  x = AtLeast(x, UnderflowLimit(x));
  const Octave octave = Octave::Nearest(x, log2e).Finite();
  if (x.on_gpu() && x.is_single()) {
    constexpr double kHigh = static_cast<float>(log2e);
    const Expr fraction = Fma(x, log2e - kHigh, Fma(x, kHigh, -octave.n()));
    return {PerLane(llvm::Intrinsic::nvvm_ex2_approx_ftz, fraction), octave.Power()};
  }
  const Expr r = SubtractMultipleOfLn2(x, octave.n());
  return {Polynomial(r, FRIT_COEFFICIENTS(x, kExp)), octave.Power()};
}

Expr Expm1NearZero(Expr r) { return Fma(r * r, Polynomial(r, FRIT_COEFFICIENTS(r, kExpm1)), r); }

// expm1(x) for callers that saturate within a few dozen octaves, and so do not feel the error of
// reducing by ln(2) in one step.
Expr SaturatingExpm1(Expr x) {
  const Octave octave = Octave::Nearest(x, log2e);
  const Expr r = x.has_fma() ? Fma(octave.n(), -ln2, x) : SubtractMultipleOfLn2(x, octave.n());
  const Expr power = octave.Power();
  return Fma(power, Expm1NearZero(r), power - 1);
}

// z + z * excess. A product by itself could be flushed to zero where the sum is not.
Expr Stretch(Expr z, Expr excess) { return z.has_fma() ? Fma(z, excess, z) : z * (excess + 1); }

// For z that is not negative.
Expr ErfcOfMagnitude(Expr z) {
  z = AtMost(z, std::sqrt(-UnderflowLimit(z)));
  const Octave octave = Octave::Nearest(z * z, -log2e);
  // The rounding error of z^2 would be magnified by z^2, so r comes from the exact square.
  const std::span<const double> parts = FRIT_COEFFICIENTS(z, kLn2);
  const Expr r = Fma(octave.n(), -parts[1], CancellingFma(-z, z, octave.n() * -parts[0]));
  const Expr mantissa = Polynomial(r, FRIT_COEFFICIENTS(z, kExp));

  const Expr p = Polynomial(z, FRIT_COEFFICIENTS(z, kErfc));
  const Expr q = Polynomial(z, FRIT_COEFFICIENTS(z, kErfcDivisor));
  constexpr double kRootPi = 1.772453850905516027298;
  return Quotient(mantissa, Fma(z, kRootPi + RoughQuotient(p, q), 1)) * octave.Power();
}

}  // namespace

Expr Exp(Expr x) {
  const auto [mantissa, power] = FactorExp(x);
  return mantissa * power;
}

// Only the last sum rounds by much, so a result that a float can hold comes out exactly.
Expr ExpOfSum(Expr x, Expr tail) {
  x = AtMost(AtLeast(x, UnderflowLimit(x)), (x.format().bias + 1.25) * ln2);
  const Octave octave = Octave::Nearest(x, log2e);
  const std::span<const double> parts = FRIT_COEFFICIENTS(x, kLn2);
  const Expr high = Fma(octave.n(), -parts[0], x);
  const Expr low = Fma(octave.n(), -parts[1], tail);
  const Expr r = high + low;
  const Expr linear = 1 + r;
  const Expr lost = ((1 - linear) + r) + ((high - r) + low) * linear;
  const Expr mantissa = linear + Fma(r * r, Polynomial(r, FRIT_COEFFICIENTS(r, kExpm1)), lost);
  // 2^n overflows before the result does.
  const Octave finite = octave.Finite();
  return Select(finite.n() < octave.n(), mantissa + mantissa, mantissa) * finite.Power();
}

Expr Expm1(Expr x) {
  const Expr clamped = AtMost(AtLeast(x, -40), (x.format().bias + 1.25) * ln2);
  const Octave octave = Octave::Nearest(clamped, log2e);
  const Expr small = Expm1NearZero(SubtractMultipleOfLn2(clamped, octave.n()));
  // Halved, because 2^n overflows before the result does.
  const Expr half_power = octave.Power(-1);
  const Expr half = Fma(half_power, small, half_power - 0.5);
  return Select(Abs(x) < 0x1p-60, x, half + half);
}

Expr Tanh(Expr x) {
  const Expr z = AtMost(Abs(x), x.is_single() ? 10 : 20);
  const Expr grown = SaturatingExpm1(z + z);
  return WithSignOf(Quotient(grown, grown + 2), x);
}

Expr Logistic(Expr x) {
  const auto [mantissa, power] = FactorExp(-x);
  return Reciprocal(Fma(mantissa, power, 1));
}

Expr Erf(Expr x) {
  const Expr z = AtMost(Abs(x), x.is_single() ? 4 : 6);
  Expr excess = Polynomial(z, FRIT_COEFFICIENTS(z, kErf));
  if (!x.is_single()) excess = excess / Polynomial(z, coefficients::f64::kErfDivisor);
  return WithSignOf(Abs(SaturatingExpm1(-Stretch(z, excess))), x);
}

Expr Erfc(Expr x) {
  const Expr tail = ErfcOfMagnitude(Abs(x));
  return Select(SignIsSet(x), 2 - tail, tail);
}

}  // namespace frit::math
