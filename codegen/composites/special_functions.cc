#include "codegen/composites/special_functions.h"

#include <cmath>
#include <numbers>

#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

// From here on, 1 + x * x is x * x in either precision.
constexpr double kHuge = 1e9;

// The gamma functions move their argument up by this much, to where the asymptotic series are
// accurate in f64.
constexpr int kGammaShift = 10;

// Coefficients come highest power first.
Value Polynomial(Value x, std::initializer_list<double> coefficients) {
  Value sum;
  for (const double coefficient : coefficients) {
    sum = sum ? sum * x + coefficient : FullLike(x, coefficient);
  }
  return sum;
}

// exp(a) / 2, which is finite a little further than exp(a).
Value HalfExp(Value a) {
  const Value root = Exp(a * 0.5);
  return root * 0.5 * root;
}

// Stirling's series.
Value LgammaOfPositive(Value x) {
  const Value small = Lt(x, kGammaShift);
  Value rising = x;
  for (int i = 1; i < kGammaShift; ++i) rising = rising * (x + i);
  const Value z = Select(small, x + kGammaShift, x);
  const Value series = Polynomial(1 / Square(z), {1.0 / 156, -691.0 / 360360, 1.0 / 1188,
                                                  -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12});
  const Value shifted = (z - 0.5) * (Log(z) - 1) + (0.5 * std::log(2 * pi) - 0.5) + series / z;
  return Select(Eq(x, 1) | Eq(x, 2), 0, Select(small, shifted - Log(rising), shifted));
}

Value DigammaOfPositive(Value x) {
  const Value z = x + kGammaShift;
  const Value w = 1 / Square(z);
  const Value series = Polynomial(
      w, {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12});
  Value result = Log(z) - 0.5 / z - w * series;
  for (int i = kGammaShift - 1; i >= 0; --i) result = result - 1 / (x + i);
  return result;
}

// The z >= 0 with erf(z) = a. The complement 1 - a is given too, because it holds the digits that
// matter in the tail.
Value InverseErf(Value a, Value complement) {
  // Winitzki's approximation has three digits.
  constexpr double kShape = 0.147;
  const Value central = Lt(a, 0.5);
  const Value log = Select(central, Log1p(-Square(a)), Log(complement * (2 - complement)));
  const Value t = 2 / (pi * kShape) + log * 0.5;
  const Value root = Sqrt(Square(t) - log / kShape);
  Value z = Sqrt(Select(central, -log / kShape / (root + t), root - t));

  // Newton's method: on erf near zero, and further out on log erfc, which is nearly a parabola.
  for (int step = 0; step < (a.dtype() == DType::kFloat64 ? 3 : 2); ++step) {
    const Value tail = Erfc(z);
    const Value slope = 2 * std::numbers::inv_sqrtpi * Exp(-Square(z));
    const Value next =
        z + Select(central, (a - Erf(z)) / slope, Log(tail / complement) * (tail / slope));
    z = Select(IsFinite(next), next, z);
  }
  return Select(Eq(complement, 0), INFINITY, z);
}

// erfinv(a) / a in f32, by the polynomials of Giles, "Approximating the erfinv function" (2010).
Value GilesQuotient(Value a) {
  const Value w = -Log((1 - a) * (1 + a));
  const Value central =
      Polynomial(w - 2.5, {2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06,
                           0.00021858087, -0.00125372503, -0.00417768164, 0.246640727, 1.50140941});
  const Value tail = Polynomial(
      Sqrt(w) - 3, {-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773,
                    -0.0076224613, 0.00943887047, 1.00167406, 2.83297682});
  return Select(Lt(w, 5), central, tail);
}

// In f32, asin(|x|) up to a half, and beyond that half of acos(|x|), which is asin(sqrt(z)).
struct SmallArcsine {
  explicit SmallArcsine(Value x) : is_outer(Gt(Abs(x), 0.5)) {
    const Value z = Select(is_outer, 0.5 - 0.5 * Abs(x), Square(x));
    const Value sine = Select(is_outer, Sqrt(z), Abs(x));
    // A least-squares fit at Chebyshev's points, whose error is an eighth of a rounding.
    const Value rest =
        Polynomial(z, {0.0407205648, 0.0250951395, 0.0452678681, 0.0749710058, 0.166667006});
    angle = sine * z * rest + sine;
  }

  Value is_outer;
  Value angle;
};

}  // namespace

Value Asin(Value x) {
  if (x.dtype() != DType::kFloat32) return Atan2(x, Sqrt((1 - x) * (1 + x)));
  const auto [is_outer, angle] = SmallArcsine(x);
  return WithSignOf(Select(is_outer, pi / 2 - 2 * angle, angle), x);
}

Value Acos(Value x) {
  if (x.dtype() != DType::kFloat32) return Atan2(Sqrt((1 - x) * (1 + x)), x);
  const auto [is_outer, angle] = SmallArcsine(x);
  return Select(is_outer, Select(Lt(x, 0), pi - 2 * angle, 2 * angle),
                pi / 2 - WithSignOf(angle, x));
}

Value Sinh(Value x) {
  const Value a = Abs(x);
  const Value e = Expm1(a);
  return WithSignOf(Select(Lt(a, 40), (e + e / (e + 1)) * 0.5, HalfExp(a)), x);
}

Value Cosh(Value x) {
  const Value half = HalfExp(Abs(x));
  return half + 0.25 / half;
}

Value Asinh(Value x) {
  const Value a = Abs(x);
  const Value moderate = Log1p(a + Square(a) / (1 + Sqrt(1 + Square(a))));
  return WithSignOf(Select(Gt(a, kHuge), Log(a) + ln2, moderate), x);
}

Value Acosh(Value x) {
  const Value moderate = Log1p((x - 1) + Sqrt(x - 1) * Sqrt(x + 1));
  return Select(Gt(x, kHuge), Log(x) + ln2, moderate);
}

Value Atanh(Value x) {
  const Value a = Abs(x);
  return WithSignOf(Select(Gt(a, 1), NAN, Log1p(2 * a / (1 - a)) * 0.5), x);
}

// Both gamma functions work in f64, because they cancel near their zeros, and both reflect
// negative arguments.
Value Lgamma(Value narrow) {
  const Value x = Convert(narrow, DType::kFloat64);
  const Value negative = Lt(x, 0);
  const Value positive = LgammaOfPositive(Select(negative, 1 - x, x));
  const Value reflected = std::log(pi) - Log(Abs(Sin(pi * (x - Round(x))))) - positive;
  const Value result =
      Select(Eq(Abs(x), INFINITY), INFINITY, Select(negative, reflected, positive));
  return Convert(result, narrow.dtype());
}

Value Digamma(Value narrow) {
  const Value x = Convert(narrow, DType::kFloat64);
  const Value negative = Lt(x, 0);
  const Value positive = DigammaOfPositive(Select(negative, 1 - x, x));
  const Value fraction = x - Round(x);
  const Value reflected = positive - pi / Elementwise(Opcode::kTan, {pi * fraction});
  return Convert(Select(negative, Select(Eq(fraction, 0), NAN, reflected), positive),
                 narrow.dtype());
}

Value Erfinv(Value x) {
  const Value a = Abs(x);
  if (x.dtype() == DType::kFloat32) return Select(Eq(a, 1), INFINITY, GilesQuotient(a)) * x;
  return WithSignOf(InverseErf(a, 1 - a), x);
}

Value Ndtri(Value p) {
  const Value centered = 2 * p - 1;
  const Value z = InverseErf(Abs(centered), 2 * Min(p, 1 - p));
  return WithSignOf(z * std::numbers::sqrt2, centered);
}

}  // namespace frit::ir
