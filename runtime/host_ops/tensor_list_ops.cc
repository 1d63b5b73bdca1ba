// Lists are values: an op that changes one gives a new list. It reuses the old one if nobody else
// holds that, so a loop that fills a list takes linear time.

#include <algorithm>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/host_ops/tensor_rows.h"
#include "runtime/host_ops/variants.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

absl::StatusOr<TensorList> NewList(const Node& node, const Tensor& element_shape) {
  TensorList list;
  list.dtype = node.attr<DType>("element_dtype");
  FRIT_ASSIGN_OR_RETURN(list.element_shape, ElementShapeFromTensor(element_shape));
  return list;
}

absl::StatusOr<const TensorList*> InputList(const Node& node, const KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, FromVariant<TensorList>(context.inputs[0]));
  const auto* dtype = node.FindAttr<DType>("element_dtype");
  if (dtype != nullptr && *dtype != list->dtype) {
    return InvalidArgument("the list holds ", DTypeName(list->dtype), ", not ", DTypeName(*dtype));
  }
  return list;
}

// Makes the first output a list equal to the first input, which the caller may change.
absl::StatusOr<TensorList*> ListToUpdate(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, InputList(node, context));
  Tensor& input = context.inputs[0];
  const bool is_ours = input.IsExclusive() && input.elements<Variant>()[0].use_count() == 1;
  context.outputs[0] = is_ours ? std::move(input) : ToVariant(*list);
  return const_cast<TensorList*>(FindVariant<TensorList>(context.outputs[0]));
}

absl::Status CheckFits(const TensorList& list, const Tensor& element) {
  if (list.element_shape.Accepts(element.shape())) return absl::OkStatus();
  return InvalidArgument("an element of shape ", DimsToString(element.shape()),
                         " does not fit a list of ", list.element_shape.ToString());
}

absl::Status CheckIndex(const TensorList& list, int64_t index) {
  if (index >= 0 && index < std::ssize(list.elements)) return absl::OkStatus();
  return InvalidArgument("there is no element ", index, " in a list of ", list.elements.size());
}

absl::Status Resize(TensorList& list, const Tensor& size_tensor) {
  FRIT_ASSIGN_OR_RETURN(const int64_t size, ScalarInteger(size_tensor, "the size"));
  if (size < 0) return InvalidArgument("a list cannot have ", size, " elements");
  return ResizeWithinLimits(list.elements, size);
}

// From the list, the op's `element_shape` input, and failing those the elements that are set.
absl::StatusOr<Shape> FullShape(const TensorList& list, const Tensor& element_shape,
                                std::span<const Tensor> elements) {
  FRIT_ASSIGN_OR_RETURN(PartialShape shape, ElementShapeFromTensor(element_shape));
  FRIT_ASSIGN_OR_RETURN(shape, MergeShapes(shape, list.element_shape));
  if (shape.IsFullyKnown()) return *shape.dims;
  for (const Tensor& element : elements) {
    if (!element.valid()) continue;
    FRIT_ASSIGN_OR_RETURN(shape, MergeShapes(shape, {element.shape()}));
  }
  if (shape.IsFullyKnown()) return *shape.dims;
  return InvalidArgument("no element is set, and their shape is only known to be ",
                         shape.ToString());
}

absl::StatusOr<Tensor> Read(const TensorList& list, int64_t index, const Tensor& element_shape) {
  FRIT_RETURN_IF_ERROR(CheckIndex(list, index));
  if (list.elements[index].valid()) return list.elements[index];
  FRIT_ASSIGN_OR_RETURN(const Shape shape, FullShape(list, element_shape, list.elements));
  return Tensor::Zeros(list.dtype, shape);
}

absl::Status Scatter(TensorList& list, const Tensor& values, const Tensor& indices) {
  FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> rows, UnstackRows(values));
  if (indices.rank() != 1 || indices.size() != std::ssize(rows)) {
    return InvalidArgument("expected an index for each of ", rows.size(), " rows, got ",
                           indices.TypeToString());
  }
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.IntegerAt(i);
    if (index >= std::ssize(list.elements)) {
      FRIT_RETURN_IF_ERROR(ResizeWithinLimits(list.elements, index + 1));
    }
    FRIT_RETURN_IF_ERROR(CheckIndex(list, index));
    list.elements[index] = std::move(rows[i]);
  }
  return absl::OkStatus();
}

absl::Status Empty(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList list, NewList(node, context.inputs[0]));
  FRIT_ASSIGN_OR_RETURN(list.max_size, ScalarInteger(context.inputs[1], "max_num_elements"));
  context.outputs[0] = ToVariant(std::move(list));
  return absl::OkStatus();
}

absl::Status Reserve(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList list, NewList(node, context.inputs[0]));
  FRIT_RETURN_IF_ERROR(Resize(list, context.inputs[1]));
  context.outputs[0] = ToVariant(std::move(list));
  return absl::OkStatus();
}

absl::Status FromTensor(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList list, NewList(node, context.inputs[1]));
  FRIT_ASSIGN_OR_RETURN(list.elements, UnstackRows(context.inputs[0]));
  const Shape& shape = context.inputs[0].shape();
  FRIT_RETURN_IF_ERROR(
      MergeShapes(list.element_shape, {Shape(shape.begin() + 1, shape.end())}).status());
  context.outputs[0] = ToVariant(std::move(list));
  return absl::OkStatus();
}

absl::Status ListSplit(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList list, NewList(node, context.inputs[1]));
  FRIT_ASSIGN_OR_RETURN(list.elements, SplitRows(context.inputs[0], context.inputs[2]));
  context.outputs[0] = ToVariant(std::move(list));
  return absl::OkStatus();
}

absl::Status ScatterIntoNew(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList list, NewList(node, context.inputs[2]));
  int64_t size = -1;
  if (context.inputs.size() > 3) {
    FRIT_ASSIGN_OR_RETURN(size, ScalarInteger(context.inputs[3], "num_elements"));
  }
  if (size != -1) {
    FRIT_RETURN_IF_ERROR(Resize(list, context.inputs[3]));
    for (const int64_t index : context.inputs[1].ToDims()) {
      FRIT_RETURN_IF_ERROR(CheckIndex(list, index));
    }
  }
  FRIT_RETURN_IF_ERROR(Scatter(list, context.inputs[0], context.inputs[1]));
  context.outputs[0] = ToVariant(std::move(list));
  return absl::OkStatus();
}

absl::Status ScatterIntoExisting(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList * list, ListToUpdate(node, context));
  return Scatter(*list, context.inputs[1], context.inputs[2]);
}

absl::Status ResizeList(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList * list, ListToUpdate(node, context));
  return Resize(*list, context.inputs[1]);
}

absl::Status PushBack(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList * list, ListToUpdate(node, context));
  FRIT_RETURN_IF_ERROR(CheckFits(*list, context.inputs[1]));
  if (list->max_size >= 0 && std::ssize(list->elements) >= list->max_size) {
    return InvalidArgument("the list is full, with ", list->max_size, " elements");
  }
  list->elements.push_back(std::move(context.inputs[1]));
  return absl::OkStatus();
}

absl::Status PopBack(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList * list, ListToUpdate(node, context));
  if (list->elements.empty()) return InvalidArgument("cannot pop from an empty list");
  FRIT_ASSIGN_OR_RETURN(context.outputs[1],
                        Read(*list, std::ssize(list->elements) - 1, context.inputs[1]));
  list->elements.pop_back();
  return absl::OkStatus();
}

absl::Status GetItem(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, InputList(node, context));
  FRIT_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.inputs[1], "the index"));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Read(*list, index, context.inputs[2]));
  return absl::OkStatus();
}

absl::Status SetItem(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(TensorList * list, ListToUpdate(node, context));
  FRIT_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.inputs[1], "the index"));
  if (index >= std::ssize(list->elements) && node.attr<bool>("resize_if_index_out_of_bounds")) {
    FRIT_RETURN_IF_ERROR(ResizeWithinLimits(list->elements, index + 1));
  }
  FRIT_RETURN_IF_ERROR(CheckIndex(*list, index));
  FRIT_RETURN_IF_ERROR(CheckFits(*list, context.inputs[2]));
  list->elements[index] = std::move(context.inputs[2]);
  return absl::OkStatus();
}

absl::Status ListLength(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, InputList(node, context));
  context.outputs[0] = Tensor::Scalar(static_cast<int32_t>(list->elements.size()));
  return absl::OkStatus();
}

absl::Status ElementShape(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, InputList(node, context));
  context.outputs[0] = ElementShapeToTensor(list->element_shape, node.output_types[0]);
  return absl::OkStatus();
}

absl::Status Stack(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, InputList(node, context));
  const int64_t expected = node.attr<int64_t>("num_elements");
  if (expected != -1 && expected != std::ssize(list->elements)) {
    return InvalidArgument("expected a list of ", expected, " elements, got ",
                           list->elements.size());
  }
  FRIT_ASSIGN_OR_RETURN(const Shape shape, FullShape(*list, context.inputs[1], list->elements));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], StackRows(list->elements, list->dtype, shape));
  return absl::OkStatus();
}

absl::Status ListGather(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, InputList(node, context));
  std::vector<Tensor> rows;
  for (const int64_t index : context.inputs[1].ToDims()) {
    FRIT_RETURN_IF_ERROR(CheckIndex(*list, index));
    rows.push_back(list->elements[index]);
  }
  FRIT_ASSIGN_OR_RETURN(const Shape shape, FullShape(*list, context.inputs[2], rows));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], StackRows(rows, list->dtype, shape));
  return absl::OkStatus();
}

// The elements' shape, with the first extent only where it was declared.
absl::StatusOr<Dims> ShapeForConcat(const TensorList& list, const PartialShape& declared) {
  FRIT_ASSIGN_OR_RETURN(PartialShape shape, MergeShapes(list.element_shape, declared));
  const auto first_set = std::ranges::find_if(list.elements, &Tensor::valid);
  if (first_set != list.elements.end()) {
    PartialShape seen{first_set->shape()};
    if (first_set->rank() > 0) seen.dims->front() = PartialShape::kUnknown;
    FRIT_ASSIGN_OR_RETURN(shape, MergeShapes(shape, seen));
  }
  if (!shape.dims || shape.dims->empty() ||
      std::count(shape.dims->begin() + 1, shape.dims->end(), PartialShape::kUnknown) > 0) {
    return InvalidArgument("cannot concatenate elements of shape ", shape.ToString());
  }
  return *shape.dims;
}

absl::Status ListConcat(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const TensorList* list, InputList(node, context));
  const bool is_v2 = context.inputs.size() > 1;
  FRIT_ASSIGN_OR_RETURN(
      const PartialShape declared,
      is_v2 ? ElementShapeFromTensor(context.inputs[1]) : node.attr<PartialShape>("element_shape"));
  FRIT_ASSIGN_OR_RETURN(const Dims shape, ShapeForConcat(*list, declared));
  std::vector<Tensor> parts = list->elements;
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    if (parts[i].valid()) continue;
    Shape part_shape = shape;
    if (shape[0] == PartialShape::kUnknown && is_v2 && i < context.inputs[2].size()) {
      part_shape[0] = context.inputs[2].IntegerAt(i);
    }
    FRIT_ASSIGN_OR_RETURN(parts[i], Tensor::Zeros(list->dtype, part_shape));
  }
  FRIT_ASSIGN_OR_RETURN(std::tie(context.outputs[0], context.outputs[1]),
                        ConcatRows(parts, list->dtype, Shape(shape.begin() + 1, shape.end())));
  return absl::OkStatus();
}

}  // namespace

void RegisterTensorListOps(OpRegistry& registry) {
  const auto add = [&](absl::string_view signature, KernelFactory kernel,
                       absl::string_view attrs = "") {
    registry.Add(absl::StrCat(signature, " {element_dtype: type", attrs, "}"), std::move(kernel));
  };
  const auto add_constructor = [&](absl::string_view call, KernelFactory kernel,
                                   const char* output = "output_handle") {
    add(absl::StrCat(call, " -> (", output, ": variant)"), std::move(kernel),
        ", shape_type: index");
  };
  add_constructor("EmptyTensorList(element_shape: shape_type, max_num_elements: i32)",
                  CheapHostKernel(Empty), "handle");
  add_constructor("TensorListReserve(element_shape: shape_type, num_elements: i32)",
                  HostKernel(Reserve), "handle");
  add_constructor("TensorListFromTensor(tensor: element_dtype, element_shape: shape_type)",
                  HostKernel(FromTensor));
  add_constructor("TensorListSplit(tensor: element_dtype, element_shape: shape_type, lengths: i64)",
                  HostKernel(ListSplit));
  add_constructor(
      "TensorListScatter(tensor: element_dtype, indices: i32, element_shape: shape_type)",
      HostKernel(ScatterIntoNew));
  add_constructor(
      "TensorListScatterV2(tensor: element_dtype, indices: i32, element_shape: shape_type, "
      "num_elements: i32)",
      HostKernel(ScatterIntoNew));

  add("TensorListScatterIntoExistingList(list: variant, tensor: element_dtype, indices: i32) -> "
      "(output_handle: variant)",
      HostKernel(ScatterIntoExisting));
  add("TensorListPushBack(list: variant, tensor: element_dtype) -> (output_handle: variant)",
      CheapHostKernel(PushBack));
  add("TensorListPopBack(list: variant, element_shape: i32) -> "
      "(output_handle: variant, tensor: element_dtype)",
      CheapHostKernel(PopBack));
  add("TensorListGetItem(list: variant, index: i32, element_shape: i32) -> (item: element_dtype)",
      CheapHostKernel(GetItem));
  add("TensorListSetItem(list: variant, index: i32, item: element_dtype) -> (output_handle: "
      "variant)",
      CheapHostKernel(SetItem), ", resize_if_index_out_of_bounds: bool = false");
  add("TensorListStack(list: variant, element_shape: i32) -> (tensor: element_dtype)",
      HostKernel(Stack), ", num_elements: int = -1");
  add("TensorListGather(list: variant, indices: i32, element_shape: i32) -> (values: "
      "element_dtype)",
      HostKernel(ListGather));
  add("TensorListConcat(list: variant) -> (tensor: element_dtype, lengths: i64)",
      HostKernel(ListConcat), ", element_shape: shape = unknown");
  add("TensorListConcatV2(list: variant, element_shape: shape_type, leading_dims: i64) -> "
      "(tensor: element_dtype, lengths: i64)",
      HostKernel(ListConcat), ", shape_type: index");

  registry.Add("TensorListResize(list: variant, size: i32) -> (output_handle: variant)",
               HostKernel(ResizeList));
  registry.Add("TensorListLength(list: variant) -> (length: i32)", CheapHostKernel(ListLength));
  registry.Add(
      "TensorListElementShape(list: variant) -> (element_shape: shape_type) {shape_type: index}",
      CheapHostKernel(ElementShape));
}

}  // namespace frit
