// The containers of TensorFlow 1's loops: arrays, and the stacks that keep values for a backward
// pass. Both live as long as their handles. The `flow` scalars only put the ops in order.

#include <mutex>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/host_ops/tensor_array.h"
#include "runtime/host_ops/tensor_rows.h"

namespace frit {
namespace {

using ArrayFunction = absl::Status (*)(const Node&, KernelContext&, TensorArray&);

HostFunction OnArray(ArrayFunction compute) {
  return [compute](const Node& node, KernelContext& context) -> absl::Status {
    FRIT_ASSIGN_OR_RETURN(const auto array, ResourceFromHandle<TensorArray>(context.inputs[0]));
    return compute(node, context, *array);
  };
}

// Before their third version, ops that make an array give no flow, and the handle as strings.
void GiveArray(const Node& node, KernelContext& context, const RefPtr<Resource>& array,
               Tensor flow) {
  const Tensor handle = AnonymousHandle(node.name, array);
  const bool is_old = context.outputs.size() == 1;
  context.outputs[0] = is_old ? AsStringHandle(handle) : handle;
  if (!is_old) context.outputs[1] = std::move(flow);
}

absl::Status NewArray(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const int64_t size, ScalarInteger(context.inputs[0], "the size"));
  FRIT_RETURN_IF_ERROR(TensorArray::CheckSize(size));
  const bool* is_uniform = node.FindAttr<bool>("identical_element_shapes");
  const TensorArray::Options options{.dtype = node.attr<DType>("dtype"),
                                     .element_shape = node.attr<PartialShape>("element_shape"),
                                     .grows = node.attr<bool>("dynamic_size"),
                                     .clears_after_read = node.attr<bool>("clear_after_read"),
                                     .has_identical_shapes = is_uniform != nullptr && *is_uniform};
  GiveArray(node, context, MakeRef<TensorArray>(options, size), Tensor::Scalar(0.0F));
  return absl::OkStatus();
}

absl::Status Gradient(const Node& node, KernelContext& context, TensorArray& array) {
  GiveArray(node, context, array.Gradient(node.attr<std::string>("source")), context.inputs[1]);
  return absl::OkStatus();
}

absl::Status ArraySize(const Node&, KernelContext& context, TensorArray& array) {
  context.outputs[0] = Tensor::Scalar(static_cast<int32_t>(array.size()));
  return absl::OkStatus();
}

absl::Status Write(const Node&, KernelContext& context, TensorArray& array) {
  FRIT_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.inputs[1], "the index"));
  context.outputs[0] = context.inputs[3];
  return array.Write(index, std::move(context.inputs[2]));
}

absl::Status Read(const Node& node, KernelContext& context, TensorArray& array) {
  FRIT_RETURN_IF_ERROR(array.Expect(node.output_types[0], {}));
  FRIT_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.inputs[1], "the index"));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], array.Read(index));
  return absl::OkStatus();
}

absl::Status ArrayScatter(const Node&, KernelContext& context, TensorArray& array) {
  const Tensor& indices = context.inputs[1];
  FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> rows, UnstackRows(context.inputs[2]));
  if (indices.rank() != 1 || indices.size() != std::ssize(rows)) {
    return InvalidArgument("expected an index for each of ", rows.size(), " rows, got ",
                           indices.TypeToString());
  }
  for (int64_t i = 0; i < indices.size(); ++i) {
    FRIT_RETURN_IF_ERROR(array.Write(indices.IntegerAt(i), std::move(rows[i])));
  }
  context.outputs[0] = context.inputs[3];
  return absl::OkStatus();
}

absl::Status WriteWhole(TensorArray& array, std::vector<Tensor> parts) {
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    FRIT_RETURN_IF_ERROR(array.Write(i, std::move(parts[i])));
  }
  if (array.size() == std::ssize(parts)) return absl::OkStatus();
  return InvalidArgument("got ", parts.size(), " elements for an array of ", array.size());
}

absl::Status Unpack(const Node&, KernelContext& context, TensorArray& array) {
  FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> rows, UnstackRows(context.inputs[1]));
  context.outputs[0] = context.inputs[2];
  return WriteWhole(array, std::move(rows));
}

absl::Status ArraySplit(const Node&, KernelContext& context, TensorArray& array) {
  FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> parts, SplitRows(context.inputs[1], context.inputs[2]));
  context.outputs[0] = context.inputs[3];
  return WriteWhole(array, std::move(parts));
}

absl::StatusOr<std::vector<Tensor>> ReadAll(TensorArray& array, std::span<const int64_t> indices) {
  std::vector<Tensor> values;
  for (const int64_t index : indices) {
    FRIT_ASSIGN_OR_RETURN(values.emplace_back(), array.Read(index));
  }
  return values;
}

absl::StatusOr<Shape> ShapeWithoutElements(const PartialShape& shape) {
  if (shape.IsFullyKnown()) return *shape.dims;
  return Unimplemented("there are no elements, and their shape is only known to be ",
                       shape.ToString());
}

std::vector<int64_t> AllIndices(const TensorArray& array) {
  std::vector<int64_t> indices(array.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

absl::Status StackElements(const Node& node, KernelContext& context, TensorArray& array,
                           std::span<const int64_t> indices) {
  const DType dtype = node.output_types[0];
  FRIT_RETURN_IF_ERROR(array.Expect(dtype, node.attr<PartialShape>("element_shape")));
  FRIT_ASSIGN_OR_RETURN(const std::vector<Tensor> rows, ReadAll(array, indices));
  FRIT_ASSIGN_OR_RETURN(const Shape shape, rows.empty()
                                               ? ShapeWithoutElements(array.element_shape())
                                               : rows[0].shape());
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], StackRows(rows, dtype, shape));
  return absl::OkStatus();
}

absl::Status ArrayGather(const Node& node, KernelContext& context, TensorArray& array) {
  if (context.inputs[1].rank() != 1) {
    return InvalidArgument("the indices must be a vector, got ", context.inputs[1].TypeToString());
  }
  return StackElements(node, context, array, context.inputs[1].ToDims());
}

absl::Status Pack(const Node& node, KernelContext& context, TensorArray& array) {
  return StackElements(node, context, array, AllIndices(array));
}

absl::Status ArrayConcat(const Node& node, KernelContext& context, TensorArray& array) {
  const DType dtype = node.output_types[0];
  FRIT_RETURN_IF_ERROR(array.Expect(dtype, {}));
  FRIT_ASSIGN_OR_RETURN(const std::vector<Tensor> parts, ReadAll(array, AllIndices(array)));
  Shape shape;
  if (parts.empty()) {
    FRIT_ASSIGN_OR_RETURN(shape,
                          ShapeWithoutElements(node.attr<PartialShape>("element_shape_except0")));
  } else if (parts[0].rank() > 0) {
    shape.assign(parts[0].shape().begin() + 1, parts[0].shape().end());
  }
  FRIT_ASSIGN_OR_RETURN(std::tie(context.outputs[0], context.outputs[1]),
                        ConcatRows(parts, dtype, shape));
  return absl::OkStatus();
}

absl::Status ArrayClose(const Node&, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(ResourceSlot * slot, SlotFromHandle(context.inputs[0]));
  slot->Clear();
  return absl::OkStatus();
}

struct TensorStack final : Resource {
  static constexpr const char* kKind = "stack";
  const char* kind() const override { return kKind; }

  int64_t max_size = -1;  // Negative for no limit.
  std::mutex mutex;
  std::vector<Tensor> elements;
};

absl::Status NewStack(const Node& node, KernelContext& context) {
  const auto stack = MakeRef<TensorStack>();
  if (!context.inputs.empty()) {
    FRIT_ASSIGN_OR_RETURN(stack->max_size, ScalarInteger(context.inputs[0], "max_size"));
  }
  context.outputs[0] = AnonymousHandle(node.name, stack);
  return absl::OkStatus();
}

absl::Status Push(const Node&, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const auto stack, ResourceFromHandle<TensorStack>(context.inputs[0]));
  const std::lock_guard lock(stack->mutex);
  if (std::ssize(stack->elements) == stack->max_size) {
    return InvalidArgument("the stack is full, with ", stack->max_size, " elements");
  }
  context.outputs[0] = stack->elements.emplace_back(std::move(context.inputs[1]));
  return absl::OkStatus();
}

absl::Status Pop(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const auto stack, ResourceFromHandle<TensorStack>(context.inputs[0]));
  const std::lock_guard lock(stack->mutex);
  if (stack->elements.empty()) return InvalidArgument("cannot pop from an empty stack");
  if (stack->elements.back().dtype() != node.output_types[0]) {
    return InvalidArgument("the stack holds ", stack->elements.back().TypeToString(), ", not ",
                           DTypeName(node.output_types[0]));
  }
  context.outputs[0] = std::move(stack->elements.back());
  stack->elements.pop_back();
  return absl::OkStatus();
}

// In a signature, $0 is the version and $1 the handle.
void AddArrayOps(OpRegistry& registry, absl::string_view version, absl::string_view handle) {
  const auto add = [&](absl::string_view signature, KernelFactory kernel) {
    registry.Add("stateful TensorArray" + absl::Substitute(signature, version, handle),
                 std::move(kernel));
  };
  const bool has_flows = version == "V3";
  add(absl::StrCat("$0(size: i32) -> ($1", has_flows ? ", flow: f32" : "",
                   ") {dtype: type, element_shape: shape = unknown, dynamic_size: bool = false, "
                   "clear_after_read: bool = true",
                   has_flows ? ", identical_element_shapes: bool = false}" : "}"),
      CheapHostKernel(NewArray));
  add(absl::StrCat("Grad$0($1, flow: f32) -> (",
                   absl::StrReplaceAll(handle, {{"handle", "grad_handle"}}),
                   has_flows ? ", flow_out: f32" : "", ") {source: string}"),
      CheapHostKernel(OnArray(Gradient)));
  add("Size$0($1, flow: f32) -> (size: i32)", CheapHostKernel(OnArray(ArraySize)));
  add("Write$0($1, index: i32, value: T, flow: f32) -> (flow_out: f32) {T: type}",
      CheapHostKernel(OnArray(Write)));
  add("Read$0($1, index: i32, flow: f32) -> (value: dtype) {dtype: type}",
      CheapHostKernel(OnArray(Read)));
  add("Scatter$0($1, indices: i32, value: T, flow: f32) -> (flow_out: f32) {T: type}",
      HostKernel(OnArray(ArrayScatter)));
  add("Split$0($1, value: T, lengths: i64, flow: f32) -> (flow_out: f32) {T: type}",
      HostKernel(OnArray(ArraySplit)));
  add("Gather$0($1, indices: i32, flow: f32) -> (value: dtype) "
      "{dtype: type, element_shape: shape = unknown}",
      HostKernel(OnArray(ArrayGather)));
  add("Concat$0($1, flow: f32) -> (value: dtype, lengths: i64) "
      "{dtype: type, element_shape_except0: shape = unknown}",
      HostKernel(OnArray(ArrayConcat)));
  add("Close$0($1) -> ()", CheapHostKernel(ArrayClose));
  if (!version.empty()) return;
  add("Unpack($1, value: T, flow: f32) -> (flow_out: f32) {T: type}", HostKernel(OnArray(Unpack)));
  add("Pack($1, flow: f32) -> (value: dtype) {dtype: type, element_shape: shape = unknown}",
      HostKernel(OnArray(Pack)));
}

void AddStackOps(OpRegistry& registry, absl::string_view version, absl::string_view handle) {
  const auto add = [&](absl::string_view signature, HostFunction compute) {
    registry.Add("stateful Stack" + absl::Substitute(signature, version, handle),
                 CheapHostKernel(std::move(compute)));
  };
  add(absl::StrCat("$0(", version.empty() ? "" : "max_size: i32", ") -> ($1) {elem_type: type}"),
      NewStack);
  add("Push$0($1, elem: T) -> (output: T) {T: type}", Push);
  add("Pop$0($1) -> (elem: elem_type) {elem_type: type}", Pop);
  add("Close$0($1) -> ()", ArrayClose);
}

}  // namespace

void RegisterTensorArrayOps(OpRegistry& registry) {
  AddArrayOps(registry, "", "ref handle: string");
  AddArrayOps(registry, "V2", "handle: string");
  AddArrayOps(registry, "V3", "handle: resource");
  AddStackOps(registry, "", "ref handle: string");
  AddStackOps(registry, "V2", "handle: resource");
}

}  // namespace frit
