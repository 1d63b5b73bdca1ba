#include "jit/placement/transfers.h"

#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "cluster/analysis/placement.h"
#include "cluster/launch_node.h"
#include "jit/launch/node_arguments.h"
#include "runtime/base/status.h"
#include "runtime/exec/control_flow.h"
#include "runtime/host_ops/host_kernel.h"

namespace frit {
namespace {

class ToDeviceKernel final : public OpKernel {
 public:
  ToDeviceKernel(const Node& node, Device& device)
      : device_(device), remembers_(IsStoredValue(node.inputs[0])) {}

  absl::Status Compute(KernelContext& context) override {
    const Tensor& input = context.inputs[0];
    if (!remembers_ || input.buffer()->IsBorrowed()) {
      FRIT_ASSIGN_OR_RETURN(context.outputs[0], TransferTo(device_, input));
      return absl::OkStatus();
    }
    // While we hold the source, the same buffer means the same contents.
    const std::scoped_lock lock(mutex_);
    if (input.buffer() != source_) {
      FRIT_ASSIGN_OR_RETURN(copy_, TransferTo(device_, input));
      source_ = input.buffer();
    }
    context.outputs[0] = copy_.Reshaped(input.shape());
    return absl::OkStatus();
  }

  bool IsCheap() const override { return true; }  // It only queues the copy.

 private:
  Device& device_;
  const bool remembers_;
  std::mutex mutex_;
  RefPtr<Buffer> source_;
  Tensor copy_;
};

absl::Status ToHost(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], TransferToHost(context.inputs[0]));
  return absl::OkStatus();
}

bool IsDeviceLaunch(const Node& node) { return node.op == kLaunchOp && !IsOnHost(node); }

constexpr const char* kOpenAttr = "_frit_may_be_on_device";

bool IsOpenBoundary(const Node& node) { return node.attrs.contains(kOpenAttr); }

// Whether the node hands this input on without looking at it.
bool Forwards(const Node& node, int input) {
  switch (ControlOpOf(node)) {
    case ControlOp::kMerge: return true;
    case ControlOp::kSwitch:
    case ControlOp::kEnter:
    case ControlOp::kExit:
    case ControlOp::kNextIteration: return input == 0;
    default: return false;
  }
}

// Which tensors may be on the device. After a Merge, one may be there on some runs only.
class Residence {
 public:
  explicit Residence(const Graph& graph) : on_device_(graph.size()) {
    std::vector<std::vector<std::pair<const Node*, Output>>> forwarders(graph.size());
    std::vector<const Node*> pending;
    for (const Node* node : graph.nodes()) {
      on_device_[node->id] = IsDeviceLaunch(*node) || IsOpenBoundary(*node);
      if (on_device_[node->id]) pending.push_back(node);
      for (int i = 0; i < std::ssize(node->inputs); ++i) {
        const Output input = node->inputs[i];
        if (Forwards(*node, i)) forwarders[input.node->id].emplace_back(node, input);
      }
    }
    while (!pending.empty()) {
      const Node* source = pending.back();
      pending.pop_back();
      for (const auto& [node, input] : forwarders[source->id]) {
        if (on_device_[node->id] || !MayBeOnDevice(input)) continue;
        on_device_[node->id] = true;
        pending.push_back(node);
      }
    }
  }

  bool MayBeOnDevice(Output tensor) const {
    const bool is_merge_index = ControlOpOf(*tensor.node) == ControlOp::kMerge && tensor.index == 1;
    return on_device_[tensor.node->id] && !is_merge_index;
  }

 private:
  std::vector<bool> on_device_;
};

// The op that must come between a node and its input, or null.
const char* TransferFor(const Node& node, int input, const Residence& residence) {
  const Output source = node.inputs[input];
  if (IsDeviceLaunch(node) && node.def->InputArg(node, input).name == "arguments") {
    return IsDeviceLaunch(*source.node) ? nullptr : kToDeviceOp;
  }
  return residence.MayBeOnDevice(source) && !Forwards(node, input) && !IsOpenBoundary(node)
             ? kToHostOp
             : nullptr;
}

}  // namespace

void AddTransferOps(OpRegistry& registry, Device& device) {
  const char* const signature = "(input: T) -> (output: T) {T: plain}";
  registry.Add(absl::StrCat(kToHostOp, signature), HostKernel(ToHost));
  registry.Add(absl::StrCat(kToDeviceOp, signature),
               [&device](const Node& node, const KernelEnvironment& /*environment*/) {
                 return std::make_unique<ToDeviceKernel>(node, device);
               });
}

void OpenBoundaryToDevice(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const bool is_boundary = node->op == kArgOp || node->op == kRetvalOp;
    if (is_boundary && IsPlain(node->attr<DType>("T"))) node->attrs[kOpenAttr] = true;
  }
}

absl::Status InsertTransfers(Graph& graph, const OpRegistry& registry) {
  const Residence residence(graph);
  absl::flat_hash_map<std::pair<Output, const char*>, Node*> transfers;
  for (Node* node : std::vector(graph.nodes())) {
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      const char* op = TransferFor(*node, i, residence);
      if (op == nullptr) continue;
      Output& input = node->inputs[i];
      Node*& transfer = transfers[{input, op}];
      if (transfer == nullptr) {
        transfer = graph.AddNode(absl::StrCat(input.node->name, "/", op), op, {input},
                                 {{"T", input.node->output_types[input.index]}});
      }
      input = {transfer, 0};
    }
  }
  return ResolveOps(graph, registry);
}

}  // namespace frit
