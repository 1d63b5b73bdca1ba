// The fused ops that TensorFlow's graph optimiser makes, taken apart again.

#include <cmath>
#include <map>
#include <numbers>

#include "codegen/composites/activations.h"
#include "codegen/from_tensorflow/lowering/lowering.h"
#include "codegen/from_tensorflow/ops/convolution.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/normalization.h"
#include "codegen/from_tensorflow/ops/products.h"
#include "runtime/ops/op_registry.h"

namespace frit::ops {
namespace {

Value Activate(const OpContext& op, const std::string& name, Value x) {
  if (name == "Identity") return x;
  if (name == "Relu") return Relu(x);
  if (name == "Relu6") return Relu6(x);
  if (name == "Elu") return Elu(x);
  if (name == "Tanh") return Tanh(x);
  if (name == "Sigmoid") return Logistic(x);
  if (name == "LeakyRelu" && op.HasAttr("leakyrelu_alpha"))
    return LeakyRelu(x, op.FloatAttr("leakyrelu_alpha"));
  if (name == "GeluExact") return 0.5 * x * Erfc(x * -(std::numbers::sqrt2 / 2));
  RequireSupported(name == "GeluApproximate", "cannot fuse ", name);
  return 0.5 * x * (1 + Tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * Square(x))));
}

// Applies the op's `fused_ops` to its product. Their operands follow the product's two.
Value ApplyFusedOps(const OpContext& op, Value product) {
  Value x = Widen(product);
  const int axis = ChannelAxis(op, x);
  int used = 2;
  const auto take = [&](int count) {
    Require(used + count <= op.num_inputs(), "the fused ops need more arguments");
    Values operands = op.inputs(std::exchange(used, used + count), count);
    for (Value& operand : operands) operand = Convert(operand, x.dtype());
    return operands;
  };
  for (const std::string& name : op.node().attr<std::vector<std::string>>("fused_ops")) {
    if (name == "BiasAdd") {
      x = AddBias(x, Flatten(take(1)[0]), axis);
    } else if (name == "Add") {
      x = x + BroadcastTo(take(1)[0], x.shape());
    } else if (name == "FusedBatchNorm") {
      const Values given = take(4);
      x = Normalize(x, given[0], given[1], given[2], given[3], op.FloatAttr("epsilon"), axis);
    } else {
      x = Activate(op, name, x);
    }
  }
  Require(used == op.num_inputs(), "the fused ops need fewer arguments");
  return Convert(x, op.output_type());
}

Values LowerBatchNormEx(OpContext& op) {
  constexpr int kFirstSideInput = 5;
  Values outputs = LowerBatchNorm(op);
  for (const Value side : op.inputs(kFirstSideInput, op.num_inputs() - kFirstSideInput)) {
    RequireSameShape(outputs[0], side);
    outputs[0] = outputs[0] + side;
  }
  outputs[0] = Activate(op, op.StringAttr("activation_mode"), outputs[0]);
  return outputs;
}

// The ops from T to T with no other attribute, whose lowerings can therefore serve another node.
std::map<std::string, std::shared_ptr<const Lowering>> UnaryLowerings(const OpRegistry& registry) {
  std::map<std::string, std::shared_ptr<const Lowering>> lowerings;
  for (const auto& [name, def] : registry.ops()) {
    if (def.lowering != nullptr && def.lowering->lower && def.attrs.size() == 1 &&
        def.inputs.size() == 1 && def.outputs.size() == 1 && def.outputs[0].type_attr == "T") {
      lowerings.emplace(name, def.lowering);
    }
  }
  return lowerings;
}

void AddUnaryComposition(OpTable& table) {
  table.AddClosure("_UnaryOpsComposition(x: T) -> (y: T) {T: floating, op_names: list(string)}",
                   [lowerings = UnaryLowerings(table.registry())](OpContext& op) {
                     Operand x = op.operand(0);
                     for (const auto& name : op.node().attr<std::vector<std::string>>("op_names")) {
                       Require(lowerings.contains(name), "cannot compose ", name);
                       OpContext step(op.node(), op.function(), {&x, 1});
                       x.value = lowerings.at(name)->lower(step)[0];
                     }
                     return Values{x.value};
                   });
}

}  // namespace

void AddFusedOps(OpTable& table) {
  const std::string fusion =
      "T: floating, num_args: int, fused_ops: list(string) = [], epsilon: float = 0.0001, "
      "leakyrelu_alpha: float = 0.2}";
  const std::string window =
      "strides: list(int), padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], "
      "data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1,1,1,1], ";
  table.Add(
      "_FusedMatMul(a: T, b: T, args: num_args * T) -> (product: T) "
      "{transpose_a: bool = false, transpose_b: bool = false, " +
          fusion,
      [](OpContext& op) { return ApplyFusedOps(op, MatMul(op, op.input(0), op.input(1))); });
  table.Add(
      "_FusedConv2D(input: T, filter: T, args: num_args * T) -> (output: T) {" + window + fusion,
      [](OpContext& op) { return ApplyFusedOps(op, Convolve(op, ConvKind::k2D)); });
  table.Add(
      "_FusedDepthwiseConv2dNative(input: T, filter: T, args: num_args * T) -> (output: T) {" +
          window + fusion,
      [](OpContext& op) { return ApplyFusedOps(op, Convolve(op, ConvKind::kDepthwise)); });
  table.Add(
      "_FusedBatchNormEx(x: T, scale: U, offset: U, mean: U, variance: U, "
      "side_input: num_side_inputs * T) -> (y: T, batch_mean: U, batch_variance: U, "
      "reserve_space_1: U, reserve_space_2: U, reserve_space_3: U) {T: f16|bf16|f32, U: f32, "
      "epsilon: float = 0.0001, exponential_avg_factor: float = 1.0, num_side_inputs: int = 0, "
      "activation_mode: string = 'Identity', data_format: 'NHWC'|'NCHW' = 'NHWC', "
      "is_training: bool = true}",
      LowerBatchNormEx);
  AddUnaryComposition(table);
}

}  // namespace frit::ops
