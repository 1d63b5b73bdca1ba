// Ops that make and take apart complex numbers, and the complex versions of ops that are not
// linear.

#include <algorithm>
#include <span>

#include "absl/functional/function_ref.h"
#include "codegen/composites/complex_product.h"
#include "codegen/from_tensorflow/lowering/lowering.h"
#include "codegen/from_tensorflow/lowering/tensorflow_limits.h"
#include "codegen/from_tensorflow/ops/elementwise.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

using Operands = std::vector<Operand>;

// Lets the type attributes of an op that is already defined be complex too.
void Extend(OpTable& table, const char* name, OperandLowering lower) {
  for (AttrDef& attr : table.Find(name).OnComplex(std::move(lower)).def().attrs) {
    if (std::ranges::count(attr.allowed_types, DType::kFloat32) > 0 &&
        std::ranges::count(attr.allowed_types, DType::kComplex64) == 0) {
      attr.allowed_types.insert(attr.allowed_types.end(), {DType::kComplex64, DType::kComplex128});
    }
  }
}

enum class Form : uint8_t {
  kPolynomial,  // It has no special cases, and TensorFlow computes it as it is written.
  kFunction,
  kWideFunction,  // Done in f64, where the steps of a complex64 neither overflow nor lose digits.
};

Complex ConvertParts(Complex z, DType dtype) {
  return {Convert(z.real, dtype), Convert(z.imaginary, dtype)};
}

// C has a special value for each infinity and NaN, which the formulas do not follow.
void DeclineUnlessFinite(const OpContext& op, std::span<const Complex> values) {
  if (!op.node().attrs.contains(kMayDeclineAttr)) return;
  Value finite;
  for (const Complex z : values) {
    const Value both = IsFinite(z.real) & IsFinite(z.imaginary);
    finite = finite ? finite & both : both;
  }
  Check(finite, absl::StatusCode::kUnimplemented, "a complex number is not finite");
}

Operands Apply(const OpContext& op, Form form,
               absl::FunctionRef<Complex(std::span<const Complex>)> formula) {
  const DType part = op.input(0).dtype();
  std::vector<Complex> values;
  std::vector<Complex> arguments;
  for (int i = 0; i < op.num_inputs(); ++i) {
    CommonShape(op.input(0).shape(), op.input(i).shape());
    values.push_back(ComplexInput(op, i));
    arguments.push_back(
        ConvertParts(values[i], form == Form::kWideFunction ? DType::kFloat64 : part));
  }
  values.push_back(ConvertParts(formula(arguments), part));
  if (form != Form::kPolynomial) DeclineUnlessFinite(op, values);
  return {ToOperand(values.back())};
}

void ExtendUnary(OpTable& table, const char* name, Complex (*formula)(Complex),
                 Form form = Form::kWideFunction) {
  Extend(table, name, [=](OpContext& op) {
    return Apply(op, form, [&](std::span<const Complex> z) { return formula(z[0]); });
  });
}

void ExtendBinary(OpTable& table, const char* name, Complex (*formula)(Complex, Complex),
                  Form form = Form::kWideFunction) {
  Extend(table, name, [=](OpContext& op) {
    return Apply(op, form, [&](std::span<const Complex> z) { return formula(z[0], z[1]); });
  });
}

// A real lowering of the node, by default its own, with other values for its first inputs.
Value LowerWith(const Lowering& lowering, const OpContext& op, const Values& values) {
  Operands inputs(op.operands().begin(), op.operands().end());
  for (size_t i = 0; i < values.size(); ++i) inputs[i] = {values[i]};
  OpContext real(op.node(), op.function(), inputs);
  return lowering.lower(real)[0];
}

Value LowerWith(const OpContext& op, const Values& values) {
  return LowerWith(*op.node().def->lowering, op, values);
}

Operands LowerBilinear(OpContext& op) {
  Complex a = ComplexInput(op, 0);
  if (op.num_inputs() == 1) return {{LowerWith(op, {a.real}), LowerWith(op, {a.imaginary})}};
  Complex b = ComplexInput(op, 1);
  // The larger operand stays as it is, and the result is conjugated in its place.
  const bool turns = op.Flag(a.real.size() < b.real.size() ? "adj_y" : "adj_x");
  if (op.Flag("adj_x") != turns) a = Conjugate(a);
  if (op.Flag("adj_y") != turns) b = Conjugate(b);
  const Complex z = ComplexProduct(a, b, [&](Value x, Value y) { return LowerWith(op, {x, y}); });
  // A sum of zero stays positive.
  return {{z.real, turns ? 0 - z.imaginary : z.imaginary}};
}

template <Opcode kJoin>
Operands LowerEquality(OpContext& op) {
  const Complex a = ComplexInput(op, 0);
  const Complex b = ComplexInput(op, 1);
  return {{Elementwise(
      kJoin, {LowerWith(op, {a.real, b.real}), LowerWith(op, {a.imaginary, b.imaginary})})}};
}

// To a real type, the imaginary part is dropped.
Operands LowerComplexCast(OpContext& op) {
  const Complex z = ComplexInput(op, 0);
  const Value real = LowerWith(op, {z.real});
  return {{real, IsComplex(op.node().output_types[0]) ? LowerWith(op, {z.imaginary}) : Value()}};
}

// Moduli multiply, and arguments add: `sum` is the op that adds where this one multiplies.
void ExtendProduct(OpTable& table, const char* name, const char* sum) {
  Extend(table, name, [add = table.Find(sum).def().lowering](OpContext& op) {
    const Complex z = ComplexInput(op, 0);
    return Operands{
        ToOperand(FromPolar(LowerWith(op, {Modulus(z)}), LowerWith(*add, op, {Argument(z)})))};
  });
}

Operands LowerComplexNorm(OpContext& op) {
  return {ToOperand(AsComplex(LowerWith(op, {Modulus(ComplexInput(op, 0))})))};
}

Complex ZeroWhere(Value condition, Complex z) {
  return {Select(condition, 0, z.real), Select(condition, 0, z.imaginary)};
}

Complex InverseGradient(Complex y, Complex dy) { return -dy * Conjugate(y * y); }

void ExtendArithmetic(OpTable& table) {
  ExtendBinary(table, "Mul", [](Complex a, Complex b) { return a * b; }, Form::kPolynomial);
  ExtendBinary(table, "Div", [](Complex a, Complex b) { return a / b; });
  ExtendBinary(table, "RealDiv", [](Complex a, Complex b) { return a / b; });
  ExtendBinary(table, "Pow", ComplexPow);
  ExtendBinary(
      table, "SquaredDifference", [](Complex a, Complex b) { return Conjugate(a - b) * (a - b); },
      Form::kPolynomial);
  ExtendBinary(table, "DivNoNan", [](Complex a, Complex b) { return ZeroWhere(IsZero(b), a / b); });
  ExtendBinary(
      table, "MulNoNan", [](Complex a, Complex b) { return ZeroWhere(IsZero(b), a * b); },
      Form::kPolynomial);
  ExtendBinary(table, "Xdivy", [](Complex a, Complex b) { return ZeroWhere(IsZero(a), a / b); });
  ExtendBinary(table, "Xlogy",
               [](Complex a, Complex b) { return ZeroWhere(IsZero(a), a * ComplexLog(b)); });
  ExtendBinary(table, "Xlog1py",
               [](Complex a, Complex b) { return ZeroWhere(IsZero(a), a * ComplexLog1p(b)); });
  ExtendUnary(table, "Square", Square, Form::kPolynomial);
  ExtendUnary(table, "Sqrt", Sqrt);
  ExtendUnary(table, "Rsqrt", Rsqrt);
  ExtendUnary(table, "Reciprocal", Inverse);
  ExtendUnary(table, "Inv", Inverse);
  ExtendUnary(table, "Sign", ComplexSign);
}

void ExtendFunctions(OpTable& table) {
  ExtendUnary(table, "Exp", ComplexExp, Form::kFunction);
  ExtendUnary(table, "Expm1", ComplexExpm1);
  ExtendUnary(table, "Log", ComplexLog);
  ExtendUnary(table, "Log1p", ComplexLog1p);
  ExtendUnary(table, "Sigmoid", ComplexLogistic);
  ExtendUnary(table, "Sinh", ComplexSinh);
  ExtendUnary(table, "Cosh", ComplexCosh);
  ExtendUnary(table, "Tanh", ComplexTanh);
  ExtendUnary(table, "Sin", [](Complex z) { return TurnRight(ComplexSinh(TurnLeft(z))); });
  ExtendUnary(table, "Cos", [](Complex z) { return ComplexCosh(TurnLeft(z)); });
  ExtendUnary(table, "Tan", [](Complex z) { return TurnRight(ComplexTanh(TurnLeft(z))); });
  ExtendUnary(table, "Asin", ComplexAsin);
  ExtendUnary(table, "Acos", ComplexAcos);
  ExtendUnary(table, "Atan", [](Complex z) { return TurnRight(ComplexAtanh(TurnLeft(z))); });
  ExtendUnary(table, "Asinh", [](Complex z) { return TurnRight(ComplexAsin(TurnLeft(z))); });
  ExtendUnary(table, "Acosh", ComplexAcosh);
  ExtendUnary(table, "Atanh", ComplexAtanh);
}

void ExtendGradients(OpTable& table) {
  ExtendBinary(table, "ReciprocalGrad", InverseGradient);
  ExtendBinary(table, "InvGrad", InverseGradient);
  ExtendBinary(table, "SqrtGrad",
               [](Complex y, Complex dy) { return dy * Conjugate(Inverse(y)) * 0.5; });
  ExtendBinary(table, "RsqrtGrad",
               [](Complex y, Complex dy) { return dy * -0.5 * Conjugate(y * y * y); });
  ExtendBinary(
      table, "TanhGrad", [](Complex y, Complex dy) { return dy * (-(y * y) + 1); },
      Form::kPolynomial);
  ExtendBinary(
      table, "SigmoidGrad", [](Complex y, Complex dy) { return dy * y * (-y + 1); },
      Form::kPolynomial);
}

void AddProjection(OpTable& table, const std::string& name, Value (*project)(Complex),
                   const char* output = "output") {
  table.AddOnOperands(
      name + "(input: T) -> (" + output + ": Tout) {T: complex = c64, Tout: f32|f64 = f32}",
      [project](OpContext& op) { return Operands{{project(ComplexInput(op, 0))}}; });
}

}  // namespace

void AddComplexOps(OpTable& table) {
  table.AddOnOperands(
      "Complex(real: T, imag: T) -> (out: Tout) {T: f32|f64 = f32, Tout: complex = c64}",
      [](OpContext& op) {
        const auto [real, imaginary] = BroadcastOperands(op);
        return Operands{{real, imaginary}};
      });
  table.AddOnOperands("Conj(input: T) -> (output: T) {T: complex = c64}", [](OpContext& op) {
    return Operands{ToOperand(Conjugate(ComplexInput(op, 0)))};
  });
  AddProjection(table, "Real", [](Complex z) { return z.real; });
  AddProjection(table, "Imag", [](Complex z) { return z.imaginary; });
  AddProjection(table, "ComplexAbs", Modulus, "y");
  AddProjection(table, "Angle", Argument);

  ExtendArithmetic(table);
  ExtendFunctions(table);
  ExtendGradients(table);
  for (const char* name : {"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum"}) {
    Extend(table, name, LowerBilinear);
  }
  Extend(table, "Equal", LowerEquality<Opcode::kAnd>);
  Extend(table, "NotEqual", LowerEquality<Opcode::kOr>);
  Extend(table, "Cast", LowerComplexCast);
  ExtendProduct(table, "Prod", "Sum");
  ExtendProduct(table, "Cumprod", "Cumsum");
  ExtendProduct(table, "UnsortedSegmentProd", "UnsortedSegmentSum");
  Extend(table, "EuclideanNorm", LowerComplexNorm);
}

}  // namespace frit::ops
