#include <algorithm>
#include <deque>
#include <list>
#include <mutex>
#include <utility>

#include "codegen/backends/gpu/gpu_backend.h"

#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "codegen/backends/gpu/launch_block.h"
#include "codegen/backends/gpu/launches.h"
#include "codegen/backends/gpu/library_products.h"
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
  LoadedModule(std::unique_ptr<GpuKernel> kernel, int shared_bytes, int64_t bytes)
      : kernel_(std::move(kernel)), shared_bytes_(shared_bytes), bytes_(bytes) {}
  const GpuKernel& kernel() const { return *kernel_; }
  uint32_t shared_bytes() const { return shared_bytes_; }
  int64_t byte_size() const override { return bytes_; }

 private:
  std::unique_ptr<GpuKernel> kernel_;
  int shared_bytes_;
  int64_t bytes_;
};

// The launches of one plan.
class GpuPlan {
 public:
  GpuPlan(const Program& program, const Plan& plan, const MachineCode& code, GpuDevice& device)
      : program_(program), plan_(plan), code_(code), device_(device) {
    const auto suits_library = [&](const PlanStep& step) {
      return gpu::FindLibraryProduct(program.kernels[step.kernel], step) &&
             device.matrix_library() != nullptr;
    };
    for (gpu::Launch& launch : gpu::GroupIntoLaunches(program.kernels, plan, suits_library)) {
      Stretch stretch;
      const auto found = gpu::FindLibraryProduct(program.kernels[launch.kernel], *launch.steps[0]);
      if (found && !launch.obeys_checks && device.matrix_library() != nullptr) {
        stretch = {.product = *found, .call = device.matrix_library()->Prepare(found->product)};
      }
      if (stretch.call != nullptr || stretches_.empty() || stretches_.back().call != nullptr)
        stretches_.push_back(std::move(stretch));
      stretches_.back().launches.push_back(std::move(launch));
    }
  }

  // Waits for the device only if the plan has checks.
  absl::Status Run(std::span<void* const> slots, const StepObserver* observer) {
    RefPtr<Buffer> error_word;
    if (!plan_.checks.empty()) {
      FRIT_ASSIGN_OR_RETURN(error_word, device_.Allocate(sizeof(kNoFailedCheck)));
      FRIT_RETURN_IF_ERROR(device_.stream().Fill(error_word->data(), 0xff, sizeof(kNoFailedCheck)));
    }
    Addresses addresses(slots.begin(), slots.end());
    addresses.push_back(error_word ? error_word->data() : nullptr);
    for (Stretch& stretch : stretches_) {
      FRIT_RETURN_IF_ERROR(observer != nullptr ? RunOneByOne(stretch, addresses, *observer)
                                               : Enqueue(stretch, addresses));
    }
    if (!error_word) return absl::OkStatus();
    FRIT_ASSIGN_OR_RETURN(const Tensor word, TransferToHost({DType::kUInt32, {}, error_word}));
    return program_.Outcome(plan_, word.elements<uint32_t>()[0]);
  }

 private:
  // The slots, and then the error word.
  using Addresses = std::vector<void*>;

  struct Recording {
    explicit Recording(const GpuDevice& device) : graph(device.connection()) {}

    Addresses addresses;  // Empty unless the graph is whole.
    GpuGraph graph;
  };

  // One call of the library, with the launch that could stand in for it, or the launches up to the
  // next such call.
  struct Stretch {
    std::vector<gpu::Launch> launches;
    gpu::LibraryProduct product;
    std::shared_ptr<const MatrixLibrary::Call> call;
    bool has_run = false;
    std::list<Recording> recordings;  // The most recent first.
  };

  const LoadedModule& ModuleOf(const gpu::Launch& launch) const {
    return static_cast<const LoadedModule&>(*code_[launch.kernel]);
  }

  absl::StatusOr<GpuGraph::Node> Bind(const gpu::Launch& launch, const Addresses& addresses) const {
    const Kernel& kernel = program_.kernels[launch.kernel];
    const gpu::LaunchArguments arguments = BindLaunch(kernel, launch, addresses, addresses.back());
    if (arguments.blocks >= gpu::LaunchBlock::kNoBlock) {
      return ResourceExhausted("a kernel needs more thread blocks than a GPU launch takes");
    }
    const auto threads = static_cast<uint32_t>(kernel.schedule.gpu().block_threads);
    const auto bytes = std::as_bytes(std::span(arguments.words));
    return GpuGraph::Node{ModuleOf(launch).kernel().handle(),
                          launch.wave,
                          {{static_cast<uint32_t>(arguments.blocks), 1, 1},
                           {threads, 1, 1},
                           ModuleOf(launch).shared_bytes()},
                          {bytes.begin(), bytes.end()}};
  }

  absl::Status EnqueueOne(const Stretch& stretch, const gpu::Launch& launch,
                          const Addresses& addresses) const {
    const auto own_kernel = [&]() -> absl::Status {
      FRIT_ASSIGN_OR_RETURN(const GpuGraph::Node node, Bind(launch, addresses));
      return device_.stream().Launch(ModuleOf(launch).kernel(), node.shape, node.parameters);
    };
    if (stretch.call == nullptr) return own_kernel();
    const auto at = [&](const BufferRef& buffer) {
      return cuda::AsPointer(cuda::AddressOf(addresses[buffer.slot]) + buffer.offset);
    };
    const gpu::LibraryProduct& product = stretch.product;
    return device_.matrix_library()->Run(
        *stretch.call, device_, {at(product.lhs), at(product.rhs), at(product.result)}, own_kernel);
  }

  // Building a graph takes longer than launching its kernels, so a plan's first run has none.
  absl::Status Enqueue(Stretch& stretch, const Addresses& addresses) {
    if (stretch.launches.size() >= kMinLaunchesForGraph) {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(stretch.has_run, true)) return Replay(stretch, addresses);
    }
    for (const gpu::Launch& launch : stretch.launches)
      FRIT_RETURN_IF_ERROR(EnqueueOne(stretch, launch, addresses));
    return absl::OkStatus();
  }

  // New addresses update the graph that has gone unused for longest.
  absl::Status Replay(Stretch& stretch, const Addresses& addresses) {
    std::list<Recording>& recordings = stretch.recordings;
    auto found = std::ranges::find(recordings, addresses, &Recording::addresses);
    if (found == recordings.end()) {
      if (recordings.size() < kMaxGraphs) recordings.emplace_back(device_);
      found = std::prev(recordings.end());
      std::vector<GpuGraph::Node> nodes;
      for (const gpu::Launch& launch : stretch.launches) {
        FRIT_ASSIGN_OR_RETURN(GpuGraph::Node node, Bind(launch, addresses));
        if (node.shape.blocks[0] > 0) nodes.push_back(std::move(node));
      }
      if (nodes.empty()) return absl::OkStatus();
      found->addresses.clear();
      FRIT_RETURN_IF_ERROR(found->graph.Set(std::move(nodes)));
      found->addresses = addresses;
    }
    recordings.splice(recordings.begin(), recordings, found);
    return device_.stream().Replay(found->graph);
  }

  absl::Status RunOneByOne(const Stretch& stretch, const Addresses& addresses,
                           const StepObserver& observer) const {
    for (const gpu::Launch& launch : stretch.launches) {
      FRIT_ASSIGN_OR_RETURN(const double seconds, device_.stream().MeasureSeconds([&] {
        return EnqueueOne(stretch, launch, addresses);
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
  std::deque<Stretch> stretches_;
  std::mutex mutex_;  // For their recordings.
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
    FRIT_ASSIGN_OR_RETURN(const std::string ptx, gpu::CompileKernel(kernel, target_, dump));
    // Loading would compile it anyway. This way the caches get the result.
    const absl::StatusOr<std::string> cubin = CompileToCubin(device_, ptx);
    return cubin.ok() ? gpu::JoinCode(ptx, *cubin) : ptx;
  }

  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(absl::string_view code) const override {
    const auto [ptx, cubin] = gpu::SplitCode(code);
    FRIT_ASSIGN_OR_RETURN(const int shared_bytes, gpu::SharedBytesOf(ptx));
    FRIT_ASSIGN_OR_RETURN(auto kernel,
                          GpuKernel::Load(device_, gpu::kEntryName, ptx, cubin, shared_bytes));
    return std::make_shared<const LoadedModule>(std::move(kernel), shared_bytes, code.size());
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
