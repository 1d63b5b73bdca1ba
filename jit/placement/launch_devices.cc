#include "jit/placement/launch_devices.h"

#include <algorithm>

#include "cluster/placement.h"
#include "jit/launch/launch_kernel.h"
#include "jit/placement/foreign_backend.h"
#include "jit/placement/transfers.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/gpu/gpu_device.h"

namespace frit {
namespace {

// One pinned node, such as an embedding lookup, does not hold back the model around it.
bool IsPinnedToHost(const Graph& body) {
  return std::ranges::all_of(body.nodes(), [](const Node* node) {
    const bool computes = !node->inputs.empty() && node->op != kRetvalOp;
    return !computes || !Placement::Of(*node, {}).host.empty();
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateBackend(const Flags& flags, CpuDevice& host) {
  if (!flags.arch.empty()) return CreateForeignBackend(flags.device, flags.arch, host);
  if (flags.device == DeviceKind::kCpu) return CreateCpuBackend(host);
  const absl::StatusOr<GpuDevice*> gpu = GpuDevice::Shared(flags.device_ordinal);
  FRIT_RETURN_IF_ERROR(Annotate(gpu.status(), "--device=gpu"));
  return CreateGpuBackend(**gpu);
}

absl::StatusOr<std::unique_ptr<LaunchDevices>> LaunchDevices::Create(
    std::unique_ptr<Backend> backend, CpuDevice& host, const Flags& flags, Stats& stats,
    OpRegistry& registry) {
  std::unique_ptr<LaunchDevices> devices(new LaunchDevices);
  devices->registry_ = &registry;
  Device& device = backend->device();
  devices->chosen_ = std::make_unique<ClusterCompiler>(std::move(backend), flags, stats);
  if (device.kind() != DeviceKind::kCpu) {
    FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Backend> on_host, CreateCpuBackend(host));
    devices->host_ = std::make_unique<ClusterCompiler>(std::move(on_host), flags, stats);
    AddTransferOps(registry, device);
  }
  AddLaunchOp(registry, [&self = *devices](const Node& node, const KernelEnvironment& environment) {
    return MakeLaunchKernel(node, environment,
                            self.host_ && IsOnHost(node) ? *self.host_ : *self.chosen_);
  });
  return devices;
}

absl::Status LaunchDevices::Place(Graph& graph) const {
  if (host_ == nullptr) return absl::OkStatus();
  for (Node* node : graph.nodes()) {
    if (node->op != kLaunchOp) continue;
    FRIT_ASSIGN_OR_RETURN(const Cluster cluster, DecodeLaunch(*node, *registry_));
    node->device = "/device:" + (IsPinnedToHost(cluster.body) ? host_ : chosen_)->device().name();
  }
  return InsertTransfers(graph, *registry_);
}

}  // namespace frit
