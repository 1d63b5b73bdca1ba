// The functions built on log(2^e m) = e ln(2) + 2 atanh(s), where s = (m - 1) / (m + 1).

#include <limits>
#include <numbers>

#include "codegen/backends/llvm/coefficients.h"
#include "codegen/backends/llvm/math_functions.h"

namespace frit::math {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Decomposition {
  Expr exponent;
  Expr mantissa;  // From sqrt(1/2) to sqrt(2).
};

// For a positive, normal x.
Decomposition Decompose(Expr x) {
  const int fraction_bits = x.format().fraction_bits;
  const Expr offset = Bits(x) - Bits(Term(std::numbers::sqrt2 / 2).Like(x));
  const Expr mantissa = FromBits(Bits(x) - (offset & -(int64_t{1} << fraction_bits)));
  // Few CPUs shift or convert signed 64-bit lanes.
  const Expr top = ResizeUnsigned(ShiftRightLogical(offset, x.width() - 32), 32);
  return {SignedToFloat(top >> (fraction_bits - (x.width() - 32)), x.width()), mantissa};
}

// log(x) + correction, for a positive, normal x.
Expr LogOfNormal(Expr x, const Expr* correction = nullptr) {
  const auto [exponent, mantissa] = Decompose(x);
  const Expr f = mantissa - 1;
  const Expr s = RoughQuotient(f, mantissa + 1);
  const Expr square = s * s;
  // 2s = f - s f, so the leading term is exact and the error of s is of second order.
  const Expr slope = Fma(square, Polynomial(square, FRIT_COEFFICIENTS(x, kLog)), -f);
  const Expr small = correction != nullptr ? f + Fma(s, slope, *correction) : Fma(s, slope, f);
  if (x.is_single()) return Fma(exponent, std::numbers::ln2, small);
  // No wider type can give f64 the nearest logarithm of a power of two.
  const std::span<const double> ln2 = FRIT_COEFFICIENTS(x, kLn2);
  return Fma(exponent, ln2[0], Fma(exponent, ln2[1], small));
}

// Gives `log` the right values where x is zero, infinite or NaN.
Expr WithLimitsOfLog(Expr log, Expr x) {
  return Select(x < SmallestNormal(x), -kInfinity, Select(x < kInfinity, log, x));
}

Expr WithSpecialCasesOfLog(Expr log, Expr x) {
  return NanWhere(x <= -SmallestNormal(x), WithLimitsOfLog(log, x));
}

// A value with about twice the digits of a float.
struct Wide {
  Expr high;
  Expr low;
};

// `large` is zero, or no smaller in magnitude than `small`.
Wide ExactSum(Expr large, Expr small) {
  const Expr sum = large + small;
  return {sum, (large - sum) + small};
}

Wide ExactProduct(Expr a, Term b) {
  const Expr product = a * b;
  return {product, CancellingFma(a, b, -product)};
}

// Pow multiplies the logarithm's error by up to 709, so it needs ten more bits than a float has.
Wide WideLogOfNormal(Expr x) {
  const auto [exponent, mantissa] = Decompose(x);
  const Expr f = mantissa - 1;
  const Expr divisor = mantissa + 1;
  const Expr reciprocal = Reciprocal(divisor);
  const Expr s = f * reciprocal;
  const Expr s_low = Fma(-s, mantissa - (divisor - 1), CancellingFma(-s, divisor, f)) * reciprocal;

  const std::span<const double> two_thirds = FRIT_COEFFICIENTS(x, kTwoThirds);
  const Wide square = ExactProduct(s, s);
  const Wide cube = ExactProduct(square.high, s);
  const Wide cubic = ExactProduct(cube.high, two_thirds[0]);
  const Expr z = square.high;
  Expr low = Fma(Fma(square.low, s, cube.low), two_thirds[0], cubic.low);
  low = Fma(cube.high, two_thirds[1], low);
  // The derivative of 2 atanh(s) is 2 (1 + z + z^2 + ...).
  low = Fma(s_low + s_low, Fma(z, z, z) + 1, low);

  const std::span<const double> ln2 = FRIT_COEFFICIENTS(x, kLn2);
  const Wide linear = ExactSum(exponent * ln2[0], s + s);
  const Wide sum = ExactSum(linear.high, cubic.high);
  low = Fma(exponent, ln2[1], (linear.low + sum.low) + low);
  low = Fma(cube.high * z, Polynomial(z, FRIT_COEFFICIENTS(x, kPreciseLog)), low);
  return ExactSum(sum.high, low);
}

Expr PowOfMagnitude(Expr x, Expr y) {
  // Any larger exponent gives the same results, and an infinite one would give NaN at x = 1.
  y = AtMost(AtLeast(y, -0x1p64), 0x1p64);
  const Wide log = WideLogOfNormal(x);
  const Wide product = ExactProduct(y, WithLimitsOfLog(log.high, x));
  const Expr tail = Fma(y, log.low, product.low);
  return ExpOfSum(product.high, Select(Abs(product.high) < 1000, tail, 0));
}

}  // namespace

Expr Log(Expr x) { return WithSpecialCasesOfLog(LogOfNormal(x), x); }

Expr Log1p(Expr x) {
  const Expr sum = 1 + x;
  const Expr correction = RoughQuotient(x - (sum - 1), sum);
  return Select(sum == 1, x, WithSpecialCasesOfLog(LogOfNormal(sum, &correction), sum));
}

Expr Log1pOfFraction(Expr x) { return Fma(x * x, Polynomial(x, FRIT_COEFFICIENTS(x, kLog1p)), x); }

Expr Pow(Expr x, Expr y) {
  const Expr magnitude = PowOfMagnitude(Abs(x), y);
  const Expr is_integer = RoundToEven(y) == y;
  const Expr is_odd = is_integer & (RoundToEven(y * 0.5) != y * 0.5);
  const Expr is_complex = (x <= -SmallestNormal(x)) & (x > -kInfinity) & ~is_integer;
  const Expr power = NanWhere(is_complex, Select(is_odd, WithSignOf(magnitude, x), magnitude));
  return Select((y == 0) | (x == 1), 1, power);
}

}  // namespace frit::math
