#include "codegen/from_tensorflow/lowering/op_context.h"

#include <algorithm>

#include "codegen/evaluator/fold.h"
#include "runtime/ops/op_def.h"
#include "runtime/resources/variable.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit::ops {

const Operand& OpContext::operand(int i) const {
  Require(i < num_inputs(), "its list of inputs is empty");
  return inputs_[i];
}

Value OpContext::PartOf(const Operand& operand) const {
  RequireSupported(operand.value || operand.list == nullptr,
                   "only a run can tell its input's shape");
  Require(static_cast<bool>(operand.value), "expected a tensor, got a variable's handle");
  return part_ == Part::kImaginary && operand.imaginary ? operand.imaginary : operand.value;
}

Values OpContext::inputs(int first, int count) const {
  Values values;
  values.reserve(count);
  for (int i = first; i < first + count; ++i) values.push_back(input(i));
  return values;
}

Value OpContext::input(int i, int rank) const {
  const Value value = input(i);
  if (value.rank() != rank) {
    Reject(InputName(i), " must have rank ", rank, ", got shape ", value.shape());
  }
  return value;
}

Value OpContext::InputOfMinRank(int i, int rank) const {
  const Value value = input(i);
  if (value.rank() < rank) {
    Reject(InputName(i), " must have rank ", rank, " or more, got shape ", value.shape());
  }
  return value;
}

const std::string& OpContext::InputName(int i) const { return node_.def->InputArg(node_, i).name; }

Tensor OpContext::ConstantInput(int i, int64_t max_elements) const {
  return TracedInput(i, max_elements).value();
}

ConstantAttrs OpContext::TracedInput(int i, int64_t max_elements) const {
  const Value value = input(i);
  if (value.size() > max_elements) {
    Reject(InputName(i), " has far too many elements: its shape is ", value.shape());
  }
  absl::StatusOr<ConstantAttrs> constant = Fold(*value.get());
  if (!constant.ok()) {
    Reject(constant.status().code(), {InputName(i), " must be known when the graph is compiled: ",
                                      std::string(constant.status().message())});
  }
  return *std::move(constant);
}

Extent OpContext::IntInput(int i) const {
  if (input(i).size() != 1) Reject(InputName(i), " must be a scalar, got shape ", input(i).shape());
  return FlatIntsInput(i)[0];
}

Extents OpContext::IntsInput(int i) const {
  input(i, 1);
  return FlatIntsInput(i);
}

Extents OpContext::FlatIntsInput(int i) const {
  const ConstantAttrs constant = TracedInput(i, kMaxListedElements);
  if (constant.traced.empty() || IsFloat(constant.sample.dtype())) return constant.value().ToDims();
  return {constant.traced.begin(), constant.traced.end()};
}

Shape OpContext::ShapeInput(int i) const {
  Shape shape = input(i).rank() == 0 ? Shape{IntInput(i)} : IntsInput(i);
  if (!CheckedNumElements(shape)) Reject(InputName(i), " is not a valid shape: ", shape);
  ThrowIfError(CheckRankLimit(shape.size()));
  return shape;
}

bool OpContext::BoolAttr(absl::string_view name) const { return node_.attr<bool>(name); }
int64_t OpContext::IntAttr(absl::string_view name) const { return node_.attr<int64_t>(name); }
float OpContext::FloatAttr(absl::string_view name) const { return node_.attr<float>(name); }

const std::string& OpContext::StringAttr(absl::string_view name) const {
  return node_.attr<std::string>(name);
}

Dims OpContext::IntsAttr(absl::string_view name) const {
  const auto& values = node_.attr<std::vector<int64_t>>(name);
  return {values.begin(), values.end()};
}

bool OpContext::HasAttr(absl::string_view name) const {
  return std::ranges::any_of(node_.def->attrs,
                             [&](const AttrDef& attr) { return attr.name == name; });
}

const VariableState& OpContext::variable(int i) const {
  if (inputs_[i].variable == nullptr) Reject(InputName(i), " is not a variable's handle");
  return *inputs_[i].variable;
}

VariableState& OpContext::TypedVariable(int i, DType dtype) const {
  const VariableState& state = variable(i);
  Require(state.dtype == dtype, "variable '", state.name, "' holds ", state.dtype, ", not ", dtype);
  return *inputs_[i].variable;
}

Value OpContext::ReadVariable(int i, DType dtype) const {
  if (!variable(i).current.value) {
    // To TensorFlow such a variable does not exist, and only a plain read rephrases that.
    const absl::Status error = UninitializedVariableError(variable(i).name);
    throw LoweringError(node_.op == "ReadVariableOp" ? error
                                                     : absl::NotFoundError(error.message()));
  }
  return PartOf(TypedVariable(i, dtype).current);
}

void OpContext::AssignVariable(int i, DType dtype, Value value) const {
  VariableState& state = TypedVariable(i, dtype);
  (part_ == Part::kReal ? state.current.value : state.current.imaginary) = value;
  state.assigned = true;
}

}  // namespace frit::ops
