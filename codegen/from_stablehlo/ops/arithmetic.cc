// Elementwise arithmetic and functions, of real and complex numbers.

#include <cmath>
#include <numbers>

#include "codegen/analysis/patterns.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"

namespace frit::stablehlo {
namespace {

template <Opcode kOpcode>
Value Unary(Value x) {
  return Elementwise(kOpcode, {x});
}

template <Opcode kOpcode>
Value Binary(Value a, Value b) {
  return Elementwise(OpcodeFor(kOpcode, a.dtype()), {a, b});
}

Value Quotient(Value a, Value b) {
  return IsFloat(a.dtype()) ? a / b : Select(Eq(b, 0), -1, a / b);
}
Value Remainder(Value a, Value b) {
  return IsFloat(a.dtype()) ? a % b : Select(Eq(b, 0), a, a % b);
}

Value Power(Value base, Value exponent) {
  const Value power = Pow(base, exponent);
  if (!IsSignedInteger(base.dtype())) return power;
  return Select(Ge(exponent, 0) | Eq(Abs(base), 1), power, 0);
}

// The IR's may give either of two zeros, and here -0 is the smaller.
template <Opcode kOpcode>
Value Extremum(Value a, Value b) {
  const Value extremum = Binary<kOpcode>(a, b);
  if (!IsFloat(a.dtype())) return extremum;
  for (const Value x : {a, b}) {
    if (SplatOf(x) == nullptr) continue;
    const double constant = SplatOf(x)->value().DoubleAt(0);
    if (constant != 0) return extremum;
    if (kOpcode == Opcode::kMax && !std::signbit(constant)) return extremum + 0;
  }
  const Opcode merge = kOpcode == Opcode::kMax ? Opcode::kAnd : Opcode::kOr;
  return Select(Eq(a, b), Bitcast(Elementwise(merge, {BitsOf(a), BitsOf(b)}), a.dtype()), extremum);
}

Value ComesFirst(Complex a, Complex b) {
  return Lt(a.real, b.real) | (Eq(a.real, b.real) & Lt(a.imaginary, b.imaginary));
}

Complex Larger(Complex a, Complex b) { return ir::Choose(ComesFirst(a, b), b, a); }
Complex Smaller(Complex a, Complex b) { return ir::Choose(ComesFirst(b, a), b, a); }

Value RoundHalfAway(Value x) {
  const Value whole = Floor(Abs(x));
  return WithSignOf(Select(Ge(Abs(x) - whole, 0.5), whole + 1, whole), x);
}

// A third is not a float, so a step of Newton's method follows the power.
Value CubeRoot(Value x) {
  const Value size = Abs(Widen(x));
  const Value root = Pow(size, 1.0 / 3);
  const Value better = root - ((root - (size / Square(root))) / 3);
  return Convert(WithSignOf(Select(IsFinite(better), better, root), x), x.dtype());
}

// Both are exact at the powers of two, whose exponents they take apart.
Value Exp2(Value power) {
  const Value x = Widen(power);
  const int mantissa = MantissaBits(x.dtype());
  const int bias = (1 << ((8 * ByteWidth(x.dtype())) - mantissa - 2)) - 1;
  const Value bounded = Clamp(x, -2 * (bias - 1), 2 * (bias - 1));
  const Value whole = Convert(Round(bounded), SignedOfWidth(ByteWidth(x.dtype())));
  const auto two_to = [&](Value n) { return Bitcast((n + bias) << mantissa, x.dtype()); };
  const Value fraction = Exp((bounded - Round(bounded)) * std::numbers::ln2);
  return Convert(fraction * two_to(whole >> 1) * two_to(whole - (whole >> 1)), power.dtype());
}

Value Log2(Value number) {
  const Value x = Widen(number);
  const int mantissa = MantissaBits(x.dtype());
  const DType integer = SignedOfWidth(ByteWidth(x.dtype()));
  const Value bits = Bitcast(x, integer);
  const Value whole = (bits - Bitcast(FullLike(x, std::sqrt(0.5)), integer)) >> mantissa;
  const Value near_one = Bitcast(bits - (whole << mantissa), x.dtype());
  const Value is_ordinary = Gt(x, 0) & IsFinite(x);
  const Value rest = Log(Select(is_ordinary, near_one, x)) * std::numbers::log2e;
  return Convert(Convert(whole, x.dtype()) + rest, number.dtype());
}

Complex ComplexExp2(Complex z) { return ComplexExp(z * std::numbers::ln2); }
Complex ComplexLog2(Complex z) { return ComplexLog(z) * std::numbers::log2e; }
Complex ComplexSin(Complex z) { return TurnRight(ComplexSinh(TurnLeft(z))); }
Complex ComplexCos(Complex z) { return ComplexCosh(TurnLeft(z)); }
Complex ComplexTan(Complex z) { return TurnRight(ComplexTanh(TurnLeft(z))); }

void AddUnary(OpTable& table, absl::string_view signature, Value (*real)(Value),
              Complex (*complex)(Complex) = nullptr) {
  table
      .Add(signature,
           [=](OpContext& op) -> Array {
             if (complex != nullptr && op.array(0).is_complex())
               return complex(op.array(0).complex());
             return real(op.input(0));
           })
      .Mappable();
}

// The second version may ask for an accuracy. Frit's is within a few units in the last place.
void AddFunction(OpTable& table, const std::string& name, Value (*real)(Value),
                 Complex (*complex)(Complex) = nullptr) {
  AddUnary(table, name + "_v1", real, complex);
  AddUnary(table, name + "_v2", real, complex);
}

void AddBinary(OpTable& table, absl::string_view signature, Value (*real)(Value, Value),
               Complex (*complex)(Complex, Complex) = nullptr) {
  table
      .Add(signature,
           [=](OpContext& op) -> Array {
             if (complex == nullptr || !op.array(0).is_complex()) {
               return real(op.input(0), op.input(1));
             }
             return complex(op.array(0).complex(), op.array(1).complex());
           })
      .Mappable();
}

Value LowerAbs(OpContext& op) {
  return op.array(0).is_complex() ? Modulus(op.array(0).complex()) : Abs(op.input(0));
}

Array LowerClamp(OpContext& op) {
  if (op.array(1).is_complex()) {
    return Smaller(Larger(op.array(1).complex(), op.array(0).complex()), op.array(2).complex());
  }
  return Extremum<Opcode::kMin>(Extremum<Opcode::kMax>(op.input(1), op.input(0)), op.input(2));
}

Value LowerFma(OpContext& op) {
  return Elementwise(Opcode::kFma, {op.input(0), op.input(1), op.input(2)});
}

}  // namespace

void AddArithmetic(OpTable& table) {
  using enum Opcode;
  using Z = Complex;
  AddBinary(table, "add_v1", Binary<kAdd>, [](Z a, Z b) { return a + b; });
  AddBinary(table, "subtract_v1", Binary<kSub>, [](Z a, Z b) { return a - b; });
  AddBinary(table, "multiply_v1", Binary<kMul>, [](Z a, Z b) { return a * b; });
  AddBinary(table, "divide_v1", Quotient, [](Z a, Z b) { return a / b; });
  AddBinary(table, "remainder_v1", Remainder);
  AddBinary(table, "power_v1", Power, ComplexPow);
  AddBinary(table, "atan2_v1", Binary<kAtan2>);
  AddBinary(table, "maximum_v1", Extremum<kMax>, Larger);
  AddBinary(table, "minimum_v1", Extremum<kMin>, Smaller);
  table.Add("abs_v1", LowerAbs).Mappable();
  table.Add("clamp_v1", LowerClamp).Mappable();
  table.Add("fma_v1", LowerFma).Mappable();

  AddUnary(table, "negate_v1", Unary<kNeg>, [](Z z) { return -z; });
  AddUnary(table, "sign_v1", Sign, ComplexSign);
  AddUnary(table, "floor_v1", Floor);
  AddUnary(table, "ceil_v1", Ceil);
  AddUnary(table, "round_nearest_even_v1", Round);
  AddUnary(table, "round_nearest_afz_v1", RoundHalfAway);
  AddUnary(table, "is_finite_v1", IsFinite);
  AddFunction(table, "sqrt", Sqrt, Sqrt);
  AddFunction(table, "rsqrt", Rsqrt, Rsqrt);
  AddFunction(table, "cbrt", CubeRoot);
  AddFunction(table, "exponential", Exp, ComplexExp);
  AddFunction(table, "exponential_minus_one", Expm1, ComplexExpm1);
  AddUnary(table, "exp2_v1", Exp2, ComplexExp2);
  AddUnary(table, "log2_v1", Log2, ComplexLog2);
  AddFunction(table, "log", Log, ComplexLog);
  AddFunction(table, "log_plus_one", Log1p, ComplexLog1p);
  AddFunction(table, "logistic", Logistic, ComplexLogistic);
  AddFunction(table, "tanh", Tanh, ComplexTanh);
  AddFunction(table, "sine", Sin, ComplexSin);
  AddFunction(table, "cosine", Cos, ComplexCos);
  AddFunction(table, "tan", Unary<kTan>, ComplexTan);
}

}  // namespace frit::stablehlo
