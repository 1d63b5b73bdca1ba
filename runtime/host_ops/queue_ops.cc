#include <algorithm>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/host_ops/tensor_rows.h"
#include "runtime/resources/fifo_queue.h"

namespace frit {
namespace {

using Tuple = FifoQueue::Tuple;
using QueueFunction = absl::Status (*)(const Node&, KernelContext&, FifoQueue&);

HostFunction OnQueue(QueueFunction compute) {
  return [compute](const Node& node, KernelContext& context) -> absl::Status {
    FRIT_ASSIGN_OR_RETURN(const auto queue, ResourceFromHandle<FifoQueue>(context.inputs[0]));
    const auto* types = node.FindAttr<std::vector<DType>>("component_types");
    if (types != nullptr && *types != queue->types()) {
      return InvalidArgument("component_types differs from the queue's");
    }
    return compute(node, context, *queue);
  };
}

absl::StatusOr<RefPtr<Resource>> NewQueue(const Node& node, const std::string& name) {
  const auto& types = node.attr<std::vector<DType>>("component_types");
  const auto& shapes = node.attr<std::vector<PartialShape>>("shapes");
  if (types.empty() || (!shapes.empty() && shapes.size() != types.size()) ||
      !std::ranges::all_of(shapes, &PartialShape::IsFullyKnown)) {
    return InvalidArgument("a queue needs some types, and a full shape for each or for none");
  }
  return RefPtr<Resource>(MakeRef<FifoQueue>(name, types, shapes, node.attr<int64_t>("capacity")));
}

absl::Status Enqueue(const Node&, KernelContext& context, FifoQueue& queue) {
  return queue.Enqueue({Tuple(context.inputs.begin() + 1, context.inputs.end())}, context.run);
}

absl::Status EnqueueMany(const Node&, KernelContext& context, FifoQueue& queue) {
  std::vector<Tuple> tuples;
  for (size_t input = 1; input < context.inputs.size(); ++input) {
    FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> rows, UnstackRows(context.inputs[input]));
    if (input == 1) tuples.resize(rows.size());
    if (rows.size() != tuples.size()) {
      return InvalidArgument("the components have ", tuples.size(), " and ", rows.size(), " rows");
    }
    for (size_t i = 0; i < rows.size(); ++i) tuples[i].push_back(std::move(rows[i]));
  }
  return queue.Enqueue(std::move(tuples), context.run);
}

absl::Status Dequeue(const Node&, KernelContext& context, FifoQueue& queue) {
  FRIT_ASSIGN_OR_RETURN(std::vector<Tuple> tuples, queue.Dequeue(1, false, context.run));
  std::ranges::move(tuples[0], context.outputs.begin());
  return absl::OkStatus();
}

absl::Status DequeueBatch(const Node& node, KernelContext& context, FifoQueue& queue) {
  FRIT_ASSIGN_OR_RETURN(const int64_t count, ScalarInteger(context.inputs[1], "the count"));
  if (count < 0) return InvalidArgument("cannot dequeue ", count, " elements");
  if (queue.shapes().empty()) return InvalidArgument("a batch needs a queue that has shapes");
  FRIT_ASSIGN_OR_RETURN(std::vector<Tuple> tuples,
                        queue.Dequeue(count, node.op == "QueueDequeueUpToV2", context.run));
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    std::vector<Tensor> rows;
    rows.reserve(tuples.size());
    for (Tuple& tuple : tuples) rows.push_back(std::move(tuple[i]));
    FRIT_ASSIGN_OR_RETURN(context.outputs[i],
                          StackRows(rows, queue.types()[i], *queue.shapes()[i].dims));
  }
  return absl::OkStatus();
}

absl::Status Close(const Node& node, KernelContext&, FifoQueue& queue) {
  queue.Close(node.attr<bool>("cancel_pending_enqueues"));
  return absl::OkStatus();
}

absl::Status Size(const Node&, KernelContext& context, FifoQueue& queue) {
  context.outputs[0] = Tensor::Scalar(static_cast<int32_t>(queue.size()));
  return absl::OkStatus();
}

absl::Status IsClosed(const Node&, KernelContext& context, FifoQueue& queue) {
  context.outputs[0] = Tensor::Scalar(queue.is_closed());
  return absl::OkStatus();
}

}  // namespace

void RegisterQueueOps(OpRegistry& registry) {
  registry.Add(
      "stateful FIFOQueueV2() -> (handle: resource) {component_types: list(type), "
      "shapes: list(shape) = [], capacity: int = -1, container: string = '', "
      "shared_name: string = ''}",
      HandleKernel(NewQueue));
  const auto add_blocking = [&](absl::string_view signature, QueueFunction compute) {
    registry.Add(absl::StrCat("stateful ", signature), HostKernel(OnQueue(compute))).may_block =
        true;
  };
  const char* const enqueue =
      "(handle: resource, components: Tcomponents) -> () {Tcomponents: list(type)}";
  add_blocking(absl::StrCat("QueueEnqueueV2", enqueue), Enqueue);
  add_blocking(absl::StrCat("QueueEnqueueManyV2", enqueue), EnqueueMany);
  const char* const dequeue = " -> (components: component_types) {component_types: list(type)}";
  add_blocking(absl::StrCat("QueueDequeueV2(handle: resource)", dequeue), Dequeue);
  add_blocking(absl::StrCat("QueueDequeueManyV2(handle: resource, n: i32)", dequeue), DequeueBatch);
  add_blocking(absl::StrCat("QueueDequeueUpToV2(handle: resource, n: i32)", dequeue), DequeueBatch);
  // Closing never waits, but others wait for it, and clustering must allow for that alike.
  add_blocking("QueueCloseV2(handle: resource) -> () {cancel_pending_enqueues: bool = false}",
               Close);
  registry.Add("stateful QueueSizeV2(handle: resource) -> (size: i32)",
               CheapHostKernel(OnQueue(Size)));
  registry.Add("stateful QueueIsClosedV2(handle: resource) -> (is_closed: bool)",
               CheapHostKernel(OnQueue(IsClosed)));
}

}  // namespace frit
