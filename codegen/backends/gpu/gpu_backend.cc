#include <algorithm>
#include <deque>
#include <list>
#include <mutex>

#include "codegen/backends/gpu/gpu_backend.h"

#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "codegen/backends/gpu/launch_block.h"
#include "codegen/backends/gpu/launches.h"
#include "runtime/base/status.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/gpu/gpu_graph.h"
#include "runtime/gpu/gpu_kernel.h"

namespace frit {
namespace {

// Replaying a graph costs about as much as this many launches.
constexpr size_t kMinLaunchesForGraph = 3;
// The allocator tends to cycle through a few sets of addresses.
constexpr size_t kMaxGraphs = 4;

class LoadedModule final : public LoadedKernel {
 public:
  LoadedModule(std::unique_ptr<GpuKernel> kernel, int64_t bytes)
      : kernel_(std::move(kernel)), bytes_(bytes) {}
  const GpuKernel& kernel() const { return *kernel_; }
  int64_t byte_size() const override { return bytes_; }

 private:
  std::unique_ptr<GpuKernel> kernel_;
  int64_t bytes_;
};

// The launches of one plan.
class GpuPlan {
 public:
  GpuPlan(const Program& program, const Plan& plan, const MachineCode& code, GpuDevice& device)
      : program_(program),
        plan_(plan),
        code_(code),
        device_(device),
        launches_(gpu::GroupIntoLaunches(program.kernels, plan)) {}

  // Waits for the device only if the plan has checks.
  absl::Status Run(std::span<void* const> slots, const StepObserver* observer) {
    GpuStream& stream = device_.stream();
    RefPtr<Buffer> error_word;
    if (!plan_.checks.empty()) {
      FRIT_ASSIGN_OR_RETURN(error_word, device_.Allocate(sizeof(kNoFailedCheck)));
      FRIT_RETURN_IF_ERROR(stream.Fill(error_word->data(), 0xff, sizeof(kNoFailedCheck)));
    }
    Addresses addresses(slots.begin(), slots.end());
    addresses.push_back(error_word ? error_word->data() : nullptr);
    if (observer != nullptr) {
      FRIT_RETURN_IF_ERROR(RunOneByOne(addresses, *observer));
    } else if (launches_.size() < kMinLaunchesForGraph) {
      FRIT_RETURN_IF_ERROR(EnqueueAll(stream, addresses));
    } else {
      FRIT_RETURN_IF_ERROR(Replay(std::move(addresses)));
    }
    if (!error_word) return absl::OkStatus();
    FRIT_ASSIGN_OR_RETURN(const Tensor word, TransferToHost({DType::kUInt32, {}, error_word}));
    return program_.Outcome(plan_, word.elements<uint32_t>()[0]);
  }

 private:
  // The slots, and then the error word.
  using Addresses = std::vector<void*>;

  struct Recording {
    Addresses addresses;
    std::unique_ptr<GpuGraph> graph;  // Null until these addresses come up a second time.
  };

  absl::Status Enqueue(GpuQueue& queue, const gpu::Launch& launch,
                       const Addresses& addresses) const {
    const gpu::LaunchArguments arguments =
        BindLaunch(program_.kernels[launch.kernel], launch, addresses, addresses.back());
    if (arguments.blocks >= gpu::LaunchBlock::kNoBlock) {
      return ResourceExhausted("a kernel needs more thread blocks than a GPU launch takes");
    }
    const auto threads =
        static_cast<uint32_t>(program_.kernels[launch.kernel].schedule.gpu().block_threads);
    return queue.Launch(static_cast<const LoadedModule&>(*code_[launch.kernel]).kernel(),
                        {{static_cast<uint32_t>(arguments.blocks), 1, 1}, {threads, 1, 1}},
                        std::as_bytes(std::span(arguments.words)));
  }

  absl::Status EnqueueAll(GpuQueue& queue, const Addresses& addresses) const {
    for (const gpu::Launch& launch : launches_)
      FRIT_RETURN_IF_ERROR(Enqueue(queue, launch, addresses));
    return absl::OkStatus();
  }

  absl::Status Replay(Addresses addresses) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(recordings_, addresses, &Recording::addresses);
    if (found == recordings_.end()) {
      if (recordings_.size() == kMaxGraphs) recordings_.pop_back();
      recordings_.push_front({std::move(addresses)});
      return EnqueueAll(device_.stream(), recordings_.front().addresses);
    }
    recordings_.splice(recordings_.begin(), recordings_, found);
    if (found->graph == nullptr) {
      auto graph = std::make_unique<GpuGraph>(device_);
      FRIT_RETURN_IF_ERROR(
          graph->Capture([&](GpuQueue& queue) { return EnqueueAll(queue, addresses); }));
      found->graph = std::move(graph);
    }
    return device_.stream().Replay(*found->graph);
  }

  absl::Status RunOneByOne(const Addresses& addresses, const StepObserver& observer) const {
    GpuStream& stream = device_.stream();
    for (const gpu::Launch& launch : launches_) {
      FRIT_ASSIGN_OR_RETURN(const double seconds, stream.MeasureSeconds([&] {
        return Enqueue(stream, launch, addresses);
      }));
      const std::chrono::nanoseconds elapsed(static_cast<int64_t>(seconds * 1e9));
      observer({program_, launch.steps, std::chrono::steady_clock::now() - elapsed, elapsed});
    }
    return absl::OkStatus();
  }

  const Program& program_;
  const Plan& plan_;
  const MachineCode& code_;
  GpuDevice& device_;
  std::vector<gpu::Launch> launches_;
  std::mutex mutex_;
  std::list<Recording> recordings_;  // The most recent first.
};

class GpuPlanRunner final : public PlanRunner {
 public:
  GpuPlanRunner(const Program& program, MachineCode code, GpuDevice& device)
      : code_(std::move(code)) {
    for (const Plan& plan : program.script.plans) plans_.emplace_back(program, plan, code_, device);
  }

  absl::Status Run(int plan, std::span<void* const> slots, const StepObserver* observer,
                   const Cancellation* /*cancellation*/) override {
    return plans_[plan].Run(slots, observer);
  }

 private:
  const MachineCode code_;
  std::deque<GpuPlan> plans_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(GpuDevice& device, Target target) : device_(device), target_(std::move(target)) {}

  const Target& target() const override { return target_; }
  Device& device() const override { return device_; }

  absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const override {
    return gpu::CompileKernel(kernel, target_, dump);
  }

  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(absl::string_view code) const override {
    const auto [ptx, cubin] = gpu::SplitCode(code);
    FRIT_ASSIGN_OR_RETURN(auto kernel, GpuKernel::Load(device_, gpu::kEntryName, ptx, cubin));
    return std::make_shared<const LoadedModule>(std::move(kernel), code.size());
  }

  absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& program,
                                                         MachineCode code) const override {
    return std::make_unique<GpuPlanRunner>(program, std::move(code), device_);
  }

 private:
  GpuDevice& device_;
  Target target_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateGpuBackend(GpuDevice& device) {
  FRIT_ASSIGN_OR_RETURN(Target target, GpuTargetFor(device.properties().compute_capability));
  return std::make_unique<GpuBackend>(device, std::move(target));
}

}  // namespace frit
