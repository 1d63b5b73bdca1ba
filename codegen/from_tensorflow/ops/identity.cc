// Constants, and ops that compute nothing.

#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "runtime/base/status.h"

namespace frit::ops {
namespace {

absl::Status ValidateConst(const Node& node) {
  const DType held = node.attr<Tensor>("value").dtype();
  if (held == node.output_types[0]) return absl::OkStatus();
  return InvalidArgument("the value is ", DTypeName(held), ", but dtype is ",
                         DTypeName(node.output_types[0]));
}

std::vector<Operand> LowerConst(OpContext& op) {
  ThrowIfError(ValidateConst(op.node()));
  return {ConstantOperand(op.function(), op.node().attr<Tensor>("value"))};
}

absl::Status RunConst(const Node& node, KernelContext& context) {
  context.outputs[0] = node.attr<Tensor>("value");
  return ValidateConst(node);
}

absl::Status InferConst(const Node& node, std::span<const StaticValue> /*inputs*/,
                        std::span<StaticValue> outputs) {
  if (ValidateConst(node).ok()) {
    outputs[0].constant = node.attr<Tensor>("value");
    outputs[0].shape.dims = outputs[0].constant.shape();
  }
  return absl::OkStatus();
}

Value LowerEnsureShape(OpContext& op) {
  const auto& expected = op.node().attr<PartialShape>("shape");
  if (!Accepts(expected, op.input(0).shape())) {
    Reject("the shape ", op.input(0).shape(), " is not compatible with the expected shape ",
           expected.ToString());
  }
  return op.input(0);
}

// Stands for an output of the branch that was not taken, and is never read.
Value LowerFakeParam(OpContext& op) {
  Shape shape = op.node().attr<PartialShape>("shape").dims.value_or(Shape());
  for (Extent& extent : shape) extent = Greatest(extent, 0);
  return Full(op.function(), op.output_type(), shape, 0);
}

}  // namespace

void AddIdentityOps(OpTable& table) {
  table.AddOnOperands("Const() -> (output: dtype) {value: tensor, dtype: type}", LowerConst)
      .WithCheapKernel(RunConst)
      .def()
      .infer_shapes = InferConst;
  table.AddForwarding("NoOp() -> ()");
  table.AddForwarding("Identity(input: T) -> (output: T) {T: type}");
  table.AddForwarding("IdentityN(input: T) -> (output: T) {T: list(type)}");
  table.AddForwarding("Snapshot(input: T) -> (output: T) {T: type}");
  table.AddForwarding("DeepCopy(x: T) -> (y: T) {T: type}");
  table.AddForwarding("GuaranteeConst(input: T) -> (output: T) {T: type}");
  table.AddForwarding("StopGradient(input: T) -> (output: T) {T: type}");
  table.AddForwarding("PreventGradient(input: T) -> (output: T) {T: type, message: string = ''}");
  table.AddForwarding(
      "PlaceholderWithDefault(input: dtype) -> (output: dtype) {dtype: type, shape: shape}");
  table.Add("EnsureShape(input: T) -> (output: T) {shape: shape, T: type}", LowerEnsureShape)
      .Linear()
      .Cheap();
  table.Add("FakeParam() -> (output: dtype) {dtype: type, shape: shape}", LowerFakeParam).Linear();
}

}  // namespace frit::ops
