#include <algorithm>
#include <utility>

#include "absl/strings/substitute.h"
#include "runtime/base/status.h"
#include "runtime/exec/run_context.h"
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
  // A padding queue leaves extents open, and each batch takes the largest that it meets.
  if (node.op.starts_with("Padding")) {
    const auto has_rank = [](const PartialShape& shape) { return shape.dims.has_value(); };
    if (types.empty() || shapes.size() != types.size() || !std::ranges::all_of(shapes, has_rank)) {
      return InvalidArgument(
          "a padding queue needs some types, and a shape of known rank for each");
    }
  } else if (types.empty() || (!shapes.empty() && shapes.size() != types.size()) ||
             !std::ranges::all_of(shapes, &PartialShape::IsFullyKnown)) {
    return InvalidArgument("a queue needs some types, and a full shape for each or for none");
  }
  return RefPtr<Resource>(MakeRef<FifoQueue>(name, types, shapes, node.attr<int64_t>("capacity")));
}

absl::Status Enqueue(const Node&, KernelContext& context, FifoQueue& queue) {
  return queue.Enqueue({Tuple(context.inputs.begin() + 1, context.inputs.end())},
                       CancellationOf(context.run));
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
  return queue.Enqueue(std::move(tuples), CancellationOf(context.run));
}

absl::Status Dequeue(const Node&, KernelContext& context, FifoQueue& queue) {
  FRIT_ASSIGN_OR_RETURN(std::vector<Tuple> tuples,
                        queue.Dequeue(1, false, CancellationOf(context.run)));
  std::ranges::move(tuples[0], context.outputs.begin());
  return absl::OkStatus();
}

absl::Status DequeueBatch(const Node& node, KernelContext& context, FifoQueue& queue) {
  FRIT_ASSIGN_OR_RETURN(const int64_t count, ScalarInteger(context.inputs[1], "the count"));
  if (count < 0) return InvalidArgument("cannot dequeue ", count, " elements");
  if (queue.shapes().empty()) return InvalidArgument("a batch needs a queue that has shapes");
  FRIT_ASSIGN_OR_RETURN(
      std::vector<Tuple> tuples,
      queue.Dequeue(count, node.op.starts_with("QueueDequeueUpTo"), CancellationOf(context.run)));
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    std::vector<Tensor> rows;
    rows.reserve(tuples.size());
    for (Tuple& tuple : tuples) rows.push_back(std::move(tuple[i]));
    FRIT_ASSIGN_OR_RETURN(context.outputs[i],
                          StackPaddedRows(rows, queue.types()[i], *queue.shapes()[i].dims));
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

// In a signature, $0 is the version and $1 the handle.
void AddQueueOps(OpRegistry& registry, absl::string_view version, absl::string_view handle) {
  const auto add = [&](absl::string_view signature, KernelFactory kernel) -> OpDef& {
    return registry.Add("stateful " + absl::Substitute(signature, version, handle),
                        std::move(kernel));
  };
  const auto add_blocking = [&](absl::string_view signature, QueueFunction compute) {
    add(signature, HostKernel(OnQueue(compute))).may_block = true;
  };
  const std::string queue =
      "FIFOQueue$0() -> ($1) {component_types: list(type), shapes: list(shape) = [], "
      "capacity: int = -1, container: string = '', shared_name: string = ''}";
  add(queue, HandleKernel(NewQueue));
  add("Padding" + queue, HandleKernel(NewQueue));
  const std::string enqueue = "$0($1, components: Tcomponents) -> () {Tcomponents: list(type)}";
  add_blocking("QueueEnqueue" + enqueue, Enqueue);
  add_blocking("QueueEnqueueMany" + enqueue, EnqueueMany);
  const std::string dequeue = " -> (components: component_types) {component_types: list(type)}";
  add_blocking("QueueDequeue$0($1)" + dequeue, Dequeue);
  add_blocking("QueueDequeueMany$0($1, n: i32)" + dequeue, DequeueBatch);
  add_blocking("QueueDequeueUpTo$0($1, n: i32)" + dequeue, DequeueBatch);
  // Closing never waits, but others wait for it, and clustering must allow for that alike.
  add_blocking("QueueClose$0($1) -> () {cancel_pending_enqueues: bool = false}", Close);
  add("QueueSize$0($1) -> (size: i32)", CheapHostKernel(OnQueue(Size)));
  add("QueueIsClosed$0($1) -> (is_closed: bool)", CheapHostKernel(OnQueue(IsClosed)));
}

}  // namespace

void RegisterQueueOps(OpRegistry& registry) {
  AddQueueOps(registry, "", "ref handle: string");
  AddQueueOps(registry, "V2", "handle: resource");
}

}  // namespace frit
