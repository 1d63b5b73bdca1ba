#include "codegen/composites/complex.h"

#include <cmath>

#include "codegen/composites/arrays.h"
#include "codegen/composites/special_functions.h"

namespace frit::ir {
namespace {

// Beyond this, exp(x) is taken as two factors, since it may overflow where a product of it does
// not.
constexpr double kLargeExponent = 64;

// A quarter where the sum of the parts could overflow, and otherwise one.
Value Headroom(Complex z) {
  const double large = z.real.dtype() == DType::kFloat32 ? 0x1p126 : 0x1p1022;
  return Select(Gt(Max(Abs(z.real), Abs(z.imaginary)), large), 0.25, FullLike(z.real, 1));
}

// Whether its parts are floats that were widened, whose products can neither overflow nor vanish.
bool HasRoom(Complex z) {
  const auto is_widened = [](Value x) {
    return x.opcode() == Opcode::kConvert && x.operand(0).dtype() == DType::kFloat32;
  };
  return is_widened(z.real) && is_widened(z.imaginary);
}

Value SquaredModulus(Complex z) { return Square(z.real) + Square(z.imaginary); }

// sinh(x) and cosh(x) are these, times `rest`.
struct Hyperbolic {
  explicit Hyperbolic(Value x) {
    const Value is_large = Gt(Abs(x), kLargeExponent);
    rest = Select(is_large, Exp(Abs(x) * 0.5), 1);
    sinh = Select(is_large, WithSignOf(rest * 0.5, x), Sinh(x));
    cosh = Select(is_large, rest * 0.5, Cosh(x));
  }

  Value sinh;
  Value cosh;
  Value rest;
};

}  // namespace

Complex AsComplex(Value real) { return {real, FullLike(real, 0)}; }

Complex operator-(Complex z) { return {-z.real, -z.imaginary}; }
Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }

Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

Complex operator/(Complex a, Complex b) {
  if (HasRoom(a) && HasRoom(b)) return a * Inverse(b);
  // Scaled, so that the divisor's square neither overflows nor vanishes.
  const Value room = Min(Headroom(a), Headroom(b));
  a = a * room;
  b = b * room;
  const Value scale = Max(Abs(b.real), Abs(b.imaginary));
  const Complex unit = {b.real / scale, b.imaginary / scale};
  const Complex product = a * Conjugate(unit);
  const Value divisor = SquaredModulus(unit) * scale;
  return {product.real / divisor, product.imaginary / divisor};
}

Complex operator+(Complex z, double x) { return {z.real + x, z.imaginary}; }
Complex operator-(double x, Complex z) { return {x - z.real, -z.imaginary}; }
Complex operator*(Complex z, Term x) { return {z.real * x, z.imaginary * x}; }

Complex FromPolar(Value modulus, Value argument) {
  return {modulus * Cos(argument), modulus * Sin(argument)};
}

Complex ComplexSign(Complex z) {
  if (HasRoom(z)) return z * Rsqrt(Select(IsZero(z), 1, SquaredModulus(z)));
  const Complex smaller = z * Headroom(z);
  const Value modulus = Select(IsZero(z), 1, Modulus(smaller));
  return {smaller.real / modulus, smaller.imaginary / modulus};
}

Complex Square(Complex z) { return z * z; }
Complex Rsqrt(Complex z) { return Inverse(Sqrt(z)); }

Complex Choose(Value condition, Complex a, Complex b) {
  return {Select(condition, a.real, b.real), Select(condition, a.imaginary, b.imaginary)};
}

Value IsZero(Complex z) { return Eq(z.real, 0) & Eq(z.imaginary, 0); }

Value Modulus(Complex z) {
  const Value x = Abs(z.real);
  const Value y = Abs(z.imaginary);
  const Value larger = Max(x, y);
  const Value finite = Select(Eq(larger, 0), 0, larger * Sqrt(1 + Square(Min(x, y) / larger)));
  return Select(Eq(x, INFINITY) | Eq(y, INFINITY), INFINITY, finite);
}

Value Argument(Complex z) { return Atan2(z.imaginary, z.real); }
Complex Conjugate(Complex z) { return {z.real, -z.imaginary}; }
Complex Inverse(Complex z) {
  return HasRoom(z) ? Conjugate(z) * (1 / SquaredModulus(z)) : AsComplex(FullLike(z.real, 1)) / z;
}
Complex TurnLeft(Complex z) { return {-z.imaginary, z.real}; }
Complex TurnRight(Complex z) { return {z.imaginary, -z.real}; }

// The larger part comes from a sum, and the smaller from that, so that nothing cancels.
Complex Sqrt(Complex z) {
  const Value room = Headroom(z);
  const Value larger = Sqrt(0.5 / room * Modulus(z * room) + 0.5 * Abs(z.real));
  const Value smaller = Select(Eq(larger, 0), 0, Abs(z.imaginary) / (2 * larger));
  const Value left = Lt(z.real, 0);
  return {Select(left, smaller, larger), WithSignOf(Select(left, larger, smaller), z.imaginary)};
}

Complex ComplexExp(Complex z) {
  const Value is_large = Gt(z.real, kLargeExponent);
  const Value size = Exp(Select(is_large, z.real * 0.5, z.real));
  const Complex result = FromPolar(size, z.imaginary) * Select(is_large, size, 1);
  return {result.real, Select(Eq(z.imaginary, 0), z.imaginary, result.imaginary)};
}

Complex ComplexExpm1(Complex z) {
  const Complex far = ComplexExp(z);
  const Value near = Expm1(z.real) * Cos(z.imaginary) - 2 * Square(Sin(z.imaginary * 0.5));
  return {Select(Gt(z.real, kLargeExponent), far.real, near), far.imaginary};
}

// Whichever way the real part points, the exponential is small.
Complex ComplexLogistic(Complex z) {
  const Value left = Lt(z.real, 0);
  const Complex small = ComplexExp(Choose(left, z, -z));
  return Choose(left, small, AsComplex(FullLike(z.real, 1))) / (small + 1);
}

Complex ComplexLog(Complex z) {
  const Value room = Headroom(z);
  const Value log = Log(Modulus(z * room));
  return {Select(Eq(room, 1), log, log + std::log(4.0)), Argument(z)};
}

Complex ComplexLog1p(Complex z) {
  const Complex direct = ComplexLog(z + 1);
  const Value near_one = 0.5 * Log1p(z.real * (z.real + 2) + Square(z.imaginary));
  return {Select(Lt(Modulus(z), 0.5), near_one, direct.real), direct.imaginary};
}

Complex ComplexPow(Complex base, Complex exponent) {
  const Complex of_zero = AsComplex(Convert(IsZero(exponent), base.real.dtype()));
  return Choose(IsZero(base) & Ge(exponent.real, 0), of_zero,
                ComplexExp(exponent * ComplexLog(base)));
}

Complex ComplexSinh(Complex z) {
  const Hyperbolic x(z.real);
  return Complex{x.sinh * Cos(z.imaginary), x.cosh * Sin(z.imaginary)} * x.rest;
}
Complex ComplexCosh(Complex z) {
  const Hyperbolic x(z.real);
  return Complex{x.cosh * Cos(z.imaginary), x.sinh * Sin(z.imaginary)} * x.rest;
}

Complex ComplexTanh(Complex z) {
  // Further out the result is 1 or -1, and the squares would overflow.
  const Value x = Clamp(z.real, -40, 40);
  const Value divisor = Square(Sinh(x)) + Square(Cos(z.imaginary));
  return {Sinh(x) * Cosh(x) / divisor, Sin(z.imaginary) * Cos(z.imaginary) / divisor};
}

// The inverse functions follow Kahan, "Branch cuts for complex elementary functions" (1987).

Complex ComplexAsin(Complex z) {
  const Complex below = Sqrt(-z + 1);
  const Complex above = Sqrt(z + 1);
  return {Atan2(z.real, (below * above).real), Asinh((Conjugate(below) * above).imaginary)};
}

Complex ComplexAcos(Complex z) {
  const Complex below = Sqrt(-z + 1);
  const Complex above = Sqrt(z + 1);
  return {2 * Atan2(below.real, above.real), Asinh((Conjugate(above) * below).imaginary)};
}

Complex ComplexAcosh(Complex z) {
  const Complex below = Sqrt(z + -1);
  const Complex above = Sqrt(z + 1);
  return {Asinh((Conjugate(below) * above).real), 2 * Atan2(below.imaginary, above.real)};
}

Complex ComplexAtanh(Complex z) { return (ComplexLog1p(z) - ComplexLog1p(-z)) * 0.5; }

}  // namespace frit::ir
