// Elementwise functions of one variable, and their gradients.

#include "codegen/composites/arrays.h"
#include "codegen/composites/special_functions.h"
#include "codegen/from_tensorflow/ops/elementwise.h"
#include "codegen/from_tensorflow/ops/families.h"

namespace frit::ops {
namespace {

Value Reciprocal(Value x) { return 1 / x; }

// Gradients take the function's result, and the gradient of that. For a function with a pole, a
// gradient of zero stays zero.
Value PastPole(Value dy, Value dx) { return Select(Eq(dy, 0), 0, dx); }
Value ReciprocalGradient(Value y, Value dy) { return PastPole(dy, -dy * y * y); }

void AddRoundingOps(OpTable& table) {
  AddUnary(table, "Floor", "floating", Floor);
  AddUnary(table, "Ceil", "floating", Ceil);
  AddUnary(table, "Rint", "floating", Round);
  AddUnary(table, "Round", "floating|signed",
           [](Value x) { return IsInteger(x.dtype()) ? x : Round(x); });
}

void AddAlgebraicOps(OpTable& table) {
  AddUnary(table, "Abs", "signed|floating", Abs);
  AddUnary(table, "Neg", "signed|floating|complex", [](Value x) { return -x; }).Linear();
  AddUnary(table, "Sign", "signed|floating", Sign);
  AddUnary(table, "Square", "real", Square);
  AddUnary(table, "Sqrt", "floating", Sqrt);
  AddUnary(table, "Rsqrt", "floating", Rsqrt);
  AddUnary(table, "Reciprocal", "floating", Reciprocal);
  AddUnary(table, "Inv", "floating", Reciprocal);
  AddGradient(table, "SqrtGrad", "floating",
              [](Value y, Value dy) { return PastPole(dy, 0.5 * dy / y); });
  AddGradient(table, "RsqrtGrad", "floating",
              [](Value y, Value dy) { return PastPole(dy, -0.5 * (dy * y) * (y * y)); });
  AddGradient(table, "ReciprocalGrad", "floating", ReciprocalGradient);
  AddGradient(table, "InvGrad", "floating", ReciprocalGradient);
}

void AddExponentialOps(OpTable& table) {
  AddUnary(table, "Exp", "floating", Exp);
  AddUnary(table, "Expm1", "floating", Expm1);
  AddUnary(table, "Log", "floating", Log);
  AddUnary(table, "Log1p", "floating", Log1p);
  AddUnary(table, "Sinh", "floating", Sinh);
  AddUnary(table, "Cosh", "floating", Cosh);
  AddUnary(table, "Tanh", "floating", Tanh);
  AddUnary(table, "Asinh", "floating", Asinh);
  AddUnary(table, "Acosh", "floating", Acosh);
  AddUnary(table, "Atanh", "floating", Atanh);
  AddUnary(table, "Sigmoid", "floating", Logistic);
  AddGradient(table, "TanhGrad", "floating", [](Value y, Value dy) { return dy * (1 - y * y); });
  AddGradient(table, "SigmoidGrad", "floating", [](Value y, Value dy) { return dy * y * (1 - y); });
}

void AddTrigonometricOps(OpTable& table) {
  AddUnary(table, "Sin", "floating", Sin);
  AddUnary(table, "Cos", "floating", Cos);
  AddUnary(table, "Tan", "floating", [](Value x) { return Elementwise(Opcode::kTan, {x}); });
  AddUnary(table, "Asin", "floating", Asin);
  AddUnary(table, "Acos", "floating", Acos);
  AddUnary(table, "Atan", "floating", [](Value x) { return Atan2(x, 1); });
  AddBinary(table, "Atan2", "floating", [](Value y, Value x) { return Atan2(y, x); });
}

}  // namespace

void AddMathOps(OpTable& table) {
  table.Add("NextAfter(x1: T, x2: T) -> (output: T) {T: f32|f64 = f32}",
            [](OpContext& op) { return NextAfter(op.input(0), op.input(1)); });
  AddRoundingOps(table);
  AddAlgebraicOps(table);
  AddExponentialOps(table);
  AddTrigonometricOps(table);
  AddUnary(table, "Erf", "floating", Erf);
  AddUnary(table, "Erfc", "floating", Erfc);
  AddUnary(table, "Erfinv", "floating", Erfinv);
  AddUnary(table, "Ndtri", "floating", Ndtri);
  AddUnary(table, "Lgamma", "floating", Lgamma);
  AddUnary(table, "Digamma", "floating", Digamma);
}

}  // namespace frit::ops
