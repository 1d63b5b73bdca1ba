// Comparisons, Boolean algebra and selection.

#include <cmath>

#include "codegen/from_tensorflow/ops/elementwise.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

template <bool kEqual>
Value LowerEquality(OpContext& op) {
  if (!op.BoolAttr("incompatible_shape_error") &&
      !BroadcastShapes(op.input(0).shape(), op.input(1).shape())) {
    return Scalar(op.function(), DType::kBool, !kEqual);
  }
  const auto [x, y] = BroadcastOperands(op);
  return kEqual ? Eq(x, y) : Ne(x, y);
}

Value LowerApproximateEqual(OpContext& op) {
  RequireSameShape(op.input(0), op.input(1));
  return Le(Abs(op.input(0) - op.input(1)), op.FloatAttr("tolerance"));
}

template <Opcode kOpcode>
Value LowerConnective(OpContext& op) {
  const auto [x, y] = BroadcastOperands(op);
  return Elementwise(kOpcode, {x, y});
}

// The first version does not broadcast, but a vector of conditions selects whole rows.
Value LowerSelect(OpContext& op) {
  Value condition = op.input(0);
  const Value x = op.input(1);
  RequireSameShape(x, op.input(2));
  if (condition.rank() == 1 && x.rank() > 1) {
    Require(condition.dim(0) == x.dim(0), "the condition has ", condition.dim(0),
            " elements, but the operands have ", x.dim(0), " rows");
    condition = AlongAxis(condition, x.shape(), 0);
  }
  if (condition.rank() > 0) RequireSameShape(condition, x);
  return Select(condition, x, op.input(2));
}

Value LowerSelectV2(OpContext& op) {
  CommonShape(op.input(0).shape(), CommonShape(op.input(1).shape(), op.input(2).shape()));
  return Select(op.input(0), op.input(1), op.input(2));
}

// Python's truth: of a scalar its value, and of anything else whether it has elements.
Value LowerToBool(OpContext& op) {
  const Value x = op.input(0);
  return x.rank() == 0 ? Convert(x, DType::kBool)
                       : Scalar(op.function(), DType::kBool, x.size() > 0);
}

absl::Status StringsToBool(const Node& /*node*/, KernelContext& context) {
  const Tensor& x = context.inputs[0];
  context.outputs[0] =
      Tensor::Scalar(x.rank() == 0 ? !x.elements<std::string>()[0].empty() : x.size() > 0);
  return absl::OkStatus();
}

}  // namespace

void AddLogicOps(OpTable& table) {
  table
      .Add(
          "Equal(x: T, y: T) -> (z: bool) "
          "{T: real|bool|string, incompatible_shape_error: bool = true}",
          LowerEquality<true>)
      .ComparesElements();
  table
      .Add(
          "NotEqual(x: T, y: T) -> (z: bool) "
          "{T: real|bool|string, incompatible_shape_error: bool = true}",
          LowerEquality<false>)
      .ComparesElements();
  table.Add("ApproximateEqual(x: T, y: T) -> (z: bool) {T: f32|f64, tolerance: float = 0.00001}",
            LowerApproximateEqual);
  AddBinary(table, "Less", "real", [](Value x, Value y) { return Lt(x, y); }, "z: bool");
  AddBinary(table, "LessEqual", "real", [](Value x, Value y) { return Le(x, y); }, "z: bool");
  AddBinary(table, "Greater", "real", [](Value x, Value y) { return Gt(x, y); }, "z: bool");
  AddBinary(table, "GreaterEqual", "real", [](Value x, Value y) { return Ge(x, y); }, "z: bool");
  AddUnary(table, "IsNan", "floating", IsNan, "y: bool");
  AddUnary(table, "IsFinite", "floating", IsFinite, "y: bool");
  AddUnary(table, "IsInf", "floating", [](Value x) { return Eq(Abs(x), INFINITY); }, "y: bool");

  table.Add("LogicalAnd(x: bool, y: bool) -> (z: bool)", LowerConnective<Opcode::kAnd>);
  table.Add("LogicalOr(x: bool, y: bool) -> (z: bool)", LowerConnective<Opcode::kOr>);
  table.Add("LogicalNot(x: bool) -> (y: bool)", [](OpContext& op) { return Not(op.input(0)); });
  table.Add("Select(condition: bool, t: T, e: T) -> (output: T) {T: type}", LowerSelect).Linear();
  table.Add("SelectV2(condition: bool, t: T, e: T) -> (output: T) {T: type}", LowerSelectV2)
      .Linear();
  table.Add("ToBool(input: T) -> (output: bool) {T: real|bool|string}", LowerToBool)
      .WithKernelFor(DType::kString, StringsToBool);
}

}  // namespace frit::ops
