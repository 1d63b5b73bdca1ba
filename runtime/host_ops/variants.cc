#include "runtime/host_ops/variants.h"

#include <algorithm>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/host_ops/tensor_rows.h"

namespace frit {
namespace {

absl::Status AddInto(std::vector<Tensor>& sums, const std::vector<Tensor>& terms) {
  if (sums.size() != terms.size()) {
    return InvalidArgument("cannot add ", terms.size(), " tensors to ", sums.size());
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    FRIT_ASSIGN_OR_RETURN(sums[i], AddValues(sums[i], terms[i]));
  }
  return absl::OkStatus();
}

absl::Status SetToZeros(std::vector<Tensor>& values) {
  for (Tensor& value : values) {
    FRIT_ASSIGN_OR_RETURN(value, ZerosLikeValue(value));
  }
  return absl::OkStatus();
}

absl::Status OptionalFromValue(const Node& node, KernelContext& context) {
  OptionalValue optional;
  if (node.op != "OptionalNone")
    optional.components.emplace(context.inputs.begin(), context.inputs.end());
  context.outputs[0] = ToVariant(std::move(optional));
  return absl::OkStatus();
}

absl::Status OptionalHasValue(const Node&, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const auto* optional, FromVariant<OptionalValue>(context.inputs[0]));
  context.outputs[0] = Tensor::Scalar(optional->components.has_value());
  return absl::OkStatus();
}

absl::Status OptionalGetValue(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const auto* optional, FromVariant<OptionalValue>(context.inputs[0]));
  if (!optional->components) return InvalidArgument("the optional has no value");
  if (!std::ranges::equal(*optional->components, node.output_types, {}, &Tensor::dtype)) {
    return InvalidArgument("the optional's components do not have the expected types");
  }
  std::ranges::copy(*optional->components, context.outputs.begin());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PartialShape> ElementShapeFromTensor(const Tensor& tensor) {
  if (tensor.rank() == 0 && tensor.IntegerAt(0) == -1) return PartialShape();
  const Dims dims = tensor.ToDims();
  if (tensor.rank() != 1 || std::ranges::any_of(dims, [](int64_t d) { return d < -1; })) {
    return InvalidArgument("element_shape must be -1 or a vector of extents, got ",
                           tensor.TypeToString(), " with the values ", DimsToString(dims));
  }
  return PartialShape{dims};
}

Tensor ElementShapeToTensor(const PartialShape& shape, DType dtype) {
  if (!shape.dims) return Tensor::FromIntegers(dtype, {}, Dims{-1});
  return Tensor::FromIntegers(dtype, {std::ssize(*shape.dims)}, *shape.dims);
}

absl::StatusOr<Tensor> AddValues(const Tensor& a, const Tensor& b) {
  if (!a.valid() || !b.valid()) return a.valid() ? a : b;
  if (a.dtype() != DType::kVariant) return AddTensors(a, b);
  if (const auto* list = FindVariant<TensorList>(a)) {
    FRIT_ASSIGN_OR_RETURN(const auto* other, FromVariant<TensorList>(b));
    if (list->dtype != other->dtype) return InvalidArgument("the lists have different types");
    TensorList sum = *list;
    FRIT_ASSIGN_OR_RETURN(sum.element_shape, MergeShapes(sum.element_shape, other->element_shape));
    FRIT_RETURN_IF_ERROR(AddInto(sum.elements, other->elements));
    return ToVariant(std::move(sum));
  }
  FRIT_ASSIGN_OR_RETURN(const auto* optional, FromVariant<OptionalValue>(a));
  FRIT_ASSIGN_OR_RETURN(const auto* other, FromVariant<OptionalValue>(b));
  if (optional->components.has_value() != other->components.has_value()) {
    return InvalidArgument("cannot add an optional with a value to one without");
  }
  OptionalValue sum = *optional;
  if (sum.components) FRIT_RETURN_IF_ERROR(AddInto(*sum.components, *other->components));
  return ToVariant(std::move(sum));
}

absl::StatusOr<Tensor> ZerosLikeValue(const Tensor& value) {
  if (!value.valid()) return value;
  if (value.dtype() != DType::kVariant) return Tensor::Zeros(value.dtype(), value.shape());
  if (const auto* list = FindVariant<TensorList>(value)) {
    TensorList zeros = *list;
    FRIT_RETURN_IF_ERROR(SetToZeros(zeros.elements));
    return ToVariant(std::move(zeros));
  }
  FRIT_ASSIGN_OR_RETURN(const auto* optional, FromVariant<OptionalValue>(value));
  OptionalValue zeros = *optional;
  if (zeros.components) FRIT_RETURN_IF_ERROR(SetToZeros(*zeros.components));
  return ToVariant(std::move(zeros));
}

void RegisterOptionalOps(OpRegistry& registry) {
  registry.Add("OptionalNone() -> (optional: variant)", CheapHostKernel(OptionalFromValue));
  registry.Add(
      "OptionalFromValue(components: Toutput_types) -> (optional: variant) "
      "{Toutput_types: list(type)}",
      CheapHostKernel(OptionalFromValue));
  registry.Add("OptionalHasValue(optional: variant) -> (has_value: bool)",
               CheapHostKernel(OptionalHasValue));
  registry.Add(
      "OptionalGetValue(optional: variant) -> (components: output_types) {output_types: "
      "list(type)}",
      CheapHostKernel(OptionalGetValue));
}

}  // namespace frit
