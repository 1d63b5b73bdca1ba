#include "codegen/composites/activations.h"
#include "codegen/from_tensorflow/ops/elementwise.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

// A product and no selection, because TensorFlow lets NaN and infinity through a closed gate.
Value Gate(Value gradient, Value open) { return gradient * Convert(open, gradient.dtype()); }

Value LowerLeakyRelu(OpContext& op) { return LeakyRelu(op.input(0), op.FloatAttr("alpha")); }

Value LowerLeakyReluGrad(OpContext& op) {
  const Value gradient = op.input(0);
  RequireSameShape(gradient, op.input(1));
  return Select(Gt(op.input(1), 0), gradient, gradient * op.FloatAttr("alpha"));
}

void AddActivation(OpTable& table, const std::string& name, const char* types, UnaryFormula forward,
                   BinaryFormula backward) {
  AddUnary(table, name, types, forward, "activations: T");
  AddGradient(table, name + "Grad", types, backward, "backprops: T");
}

}  // namespace

void AddActivationOps(OpTable& table) {
  // A gradient takes the incoming gradient, and either the activation's input x or its result y.
  AddActivation(table, "Relu", "real", Relu, [](Value dy, Value x) { return Gate(dy, Gt(x, 0)); });
  AddActivation(table, "Relu6", "real", Relu6,
                [](Value dy, Value x) { return Gate(dy, Gt(x, 0) & Lt(x, 6)); });
  AddActivation(table, "Elu", "floating", Elu,
                [](Value dy, Value y) { return Select(Lt(y, 0), (y + 1) * dy, dy); });
  AddActivation(table, "Selu", "floating", Selu, [](Value dy, Value y) {
    return Select(Ge(y, 0), dy * kSeluScale, dy * (y + kSeluNegativeScale));
  });
  AddActivation(table, "Softplus", "floating", Softplus,
                [](Value dy, Value x) { return dy / (Exp(-x) + 1); });
  AddActivation(table, "Softsign", "floating", Softsign,
                [](Value dy, Value x) { return dy / Square(Abs(x) + 1); });
  table.Add("LeakyRelu(features: T) -> (activations: T) {alpha: float = 0.2, T: floating = f32}",
            LowerLeakyRelu);
  table.Add(
      "LeakyReluGrad(gradients: T, features: T) -> (backprops: T) "
      "{alpha: float = 0.2, T: floating = f32}",
      LowerLeakyReluGrad);
}

}  // namespace frit::ops
