// Reading and assigning whole resource variables.

#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/resources/variable.h"

namespace frit::ops {
namespace {

DType DeclaredType(const OpContext& op) { return op.node().attr<DType>("dtype"); }

Value LowerRead(OpContext& op) { return op.ReadVariable(0, DeclaredType(op)); }

// Shares the variable's buffer, whatever its type.
absl::Status RunRead(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(context.inputs[0]));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], variable->Read());
  if (variable->dtype() == node.output_types[0]) return absl::OkStatus();
  return InvalidArgument("variable '", variable->name(), "' holds ", DTypeName(variable->dtype()),
                         ", not ", DTypeName(node.output_types[0]));
}

void LowerAssign(OpContext& op) {
  const VariableState& variable = op.variable(0);
  const Value value = op.input(1);
  if (const Value old = variable.current.value; old && op.BoolAttr("validate_shape")) {
    Require(old.shape() == value.shape(), "variable '", variable.name, "' has the shape ",
            old.shape(), ", and cannot be assigned ", value.shape());
  }
  op.AssignVariable(0, DeclaredType(op), value);
}

template <Opcode kCombine>
void LowerUpdate(OpContext& op) {
  const Value old = op.ReadVariable(0, DeclaredType(op));
  Require(old.shape() == op.input(1).shape(), "variable '", op.variable(0).name, "' has the shape ",
          old.shape(), ", and cannot be updated by ", op.input(1).shape());
  op.AssignVariable(0, DeclaredType(op), Elementwise(kCombine, {old, op.input(1)}));
}

Value LowerVariableShape(OpContext& op) {
  return IntegerVector(op.function(), op.output_type(),
                       op.ReadVariable(0, op.variable(0).dtype).shape());
}

// A plan is made for variables that either have a value or have none.
std::vector<Operand> LowerIsInitialized(OpContext& op) {
  return {{Scalar(op.function(), DType::kBool, op.variable(0).current.value ? 1 : 0)}};
}

absl::Status RunIsInitialized(const Node& /*node*/, KernelContext& context) {
  context.outputs[0] = Tensor::Scalar(IsInitializedVariable(context.inputs[0]));
  return absl::OkStatus();
}

}  // namespace

void AddVariableOps(OpTable& table) {
  table
      .Add("stateful ReadVariableOp(read resource: resource) -> (value: dtype) {dtype: type}",
           LowerRead)
      .Linear()
      .WithCheapKernel(RunRead);
  table
      .Add(
          "stateful AssignVariableOp(write resource: resource, value: dtype) -> () "
          "{dtype: type, validate_shape: bool = false}",
          LowerAssign)
      .Linear()
      .Cheap();
  table
      .Add(
          "stateful AssignAddVariableOp(modify resource: resource, value: dtype) -> () "
          "{dtype: numeric}",
          LowerUpdate<Opcode::kAdd>)
      .Linear();
  table
      .Add(
          "stateful AssignSubVariableOp(modify resource: resource, value: dtype) -> () "
          "{dtype: numeric}",
          LowerUpdate<Opcode::kSub>)
      .Linear();
  table
      .Add(
          "stateful VariableShape(read input: resource) -> (output: out_type) "
          "{out_type: index = i32}",
          LowerVariableShape)
      .Linear()
      .Cheap();
  table
      .AddOnOperands(
          "stateful VarIsInitializedOp(read resource: resource) -> (is_initialized: bool)",
          LowerIsInitialized)
      .WithCheapKernel(RunIsInitialized)
      .def()
      .infer_shapes = ScalarShapes;
}

}  // namespace frit::ops
