#include "tests/gpu_bundle/benchmark.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/gpu/gpu_backend.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/gpu/gpu_device.h"
#include "tests/gpu_bundle/workloads.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit {
namespace {

using Tensors = std::vector<Tensor>;

// Repeats a block of random values, whose length is a prime so that rows differ.
absl::StatusOr<Tensor> MakeArgument(const ir::Type& type, WorkloadBuilder::Range range,
                                    Random& random) {
  std::vector<double> values(std::min<int64_t>(type.size(), 65521));
  for (double& value : values) value = random.Uniform(range.low, range.high);
  if (!IsFloat(type.dtype))
    std::ranges::transform(values, values.begin(), [](double v) { return std::floor(v); });
  const Tensor block = Tensor::FromDoubles(type.dtype, {std::ssize(values)}, values);
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type.dtype, type.shape));
  for (int64_t offset = 0; offset < tensor.byte_size(); offset += block.byte_size()) {
    std::memcpy(static_cast<char*>(tensor.mutable_data()) + offset, block.data(),
                std::min(block.byte_size(), tensor.byte_size() - offset));
  }
  return tensor;
}

// A workload that is compiled for one device, with its arguments there.
class Instance {
 public:
  static absl::StatusOr<Instance> Create(const WorkloadBuilder& workload, const Backend& backend) {
    Instance instance(workload);
    FRIT_ASSIGN_OR_RETURN(instance.executable_,
                          BuildExecutable({workload.function.Clone(), workload.updates}, backend));
    Random random(1);
    for (size_t i = 0; i < workload.ranges.size(); ++i) {
      FRIT_ASSIGN_OR_RETURN(
          const Tensor argument,
          MakeArgument(workload.function.parameters()[i]->type, workload.ranges[i], random));
      FRIT_ASSIGN_OR_RETURN(instance.arguments_.emplace_back(),
                            TransferTo(backend.device(), argument));
    }
    for (const Tensor& argument : instance.arguments_) instance.pointers_.push_back(&argument);
    return instance;
  }

  absl::Status Step(const StepObserver* observer = nullptr) {
    results_.assign(workload_.function.results().size(), {});
    FRIT_RETURN_IF_ERROR(executable_->Run(pointers_, results_, observer));
    for (const auto& [result, parameter] : workload_.updates)
      arguments_[parameter] = results_[result];
    return absl::OkStatus();
  }

  const Tensors& results() const { return results_; }

  // Each argument and result once.
  double bytes() const {
    int64_t total = 0;
    for (const Tensors* tensors : {&arguments_, &results_}) {
      for (const Tensor& tensor : *tensors) total += tensor.byte_size();
    }
    return static_cast<double>(total);
  }

 private:
  explicit Instance(const WorkloadBuilder& workload) : workload_(workload) {}

  const WorkloadBuilder& workload_;
  std::unique_ptr<Executable> executable_;
  Tensors arguments_;
  std::vector<const Tensor*> pointers_;
  Tensors results_;
};

// Compares a sample of the elements, relative to the largest of them.
absl::Status Compare(const Tensor& on_device, const Tensor& expected) {
  FRIT_ASSIGN_OR_RETURN(const Tensor actual, TransferToHost(on_device));
  const int64_t stride = expected.size() / 100'000 | 1;
  double largest = 0;
  for (int64_t i = 0; i < expected.size(); i += stride)
    largest = std::max(largest, std::abs(expected.DoubleAt(i)));
  const double allowance = largest * std::max(1e-4, 4 * ir::Epsilon(expected.dtype()));
  for (int64_t i = 0; i < expected.size(); i += stride) {
    if (!ir::ElementAgrees(actual, expected, i, allowance)) {
      return Internal("differs from the CPU: ", ir::DescribeDifference(actual, expected, i));
    }
  }
  return absl::OkStatus();
}

// The best of five batches of calls, each about 50 ms long, as peers.py measures.
absl::StatusOr<double> SecondsPerCall(GpuStream& stream, bool is_small,
                                      absl::FunctionRef<absl::Status()> call) {
  if (is_small) return stream.MeasureSeconds(call);
  double best = 0.01;
  for (int batch = -1; batch < 5; ++batch) {
    const int calls = std::clamp(static_cast<int>(0.05 / best), 3, 2000);
    FRIT_ASSIGN_OR_RETURN(const double seconds, stream.MeasureSeconds([&] {
      for (int i = 0; i < calls; ++i) FRIT_RETURN_IF_ERROR(call());
      return absl::OkStatus();
    }));
    best = batch <= 0 ? seconds / calls : std::min(best, seconds / calls);
  }
  return best;
}

// Counts the bytes read and the bytes written.
absl::StatusOr<double> CopyBandwidth(GpuDevice& gpu, bool is_small) {
  const int64_t bytes = int64_t{is_small ? 1 : 512} << 20;
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Buffer> from, gpu.Allocate(bytes));
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Buffer> to, gpu.Allocate(bytes));
  FRIT_RETURN_IF_ERROR(gpu.stream().Fill(from->data(), 0x5a, bytes));
  FRIT_ASSIGN_OR_RETURN(const double seconds, SecondsPerCall(gpu.stream(), is_small, [&] {
                          return gpu.stream().Copy(from, to, bytes);
                        }));
  return 2 * static_cast<double>(bytes) / seconds;
}

struct Bench {
  absl::Status Run(const Workload& workload) const {
    WorkloadBuilder built{.is_small = options.is_small};
    workload.build(built);
    FRIT_ASSIGN_OR_RETURN(Instance instance, Instance::Create(built, gpu_backend));
    FRIT_ASSIGN_OR_RETURN(Instance reference, Instance::Create(built, cpu_backend));
    FRIT_RETURN_IF_ERROR(instance.Step());
    FRIT_RETURN_IF_ERROR(reference.Step());
    for (size_t i = 0; i < reference.results().size(); ++i) {
      FRIT_RETURN_IF_ERROR(Compare(instance.results()[i], reference.results()[i]));
    }
    FRIT_ASSIGN_OR_RETURN(const double seconds, SecondsPerCall(gpu.stream(), options.is_small,
                                                               [&] { return instance.Step(); }));
    const int64_t launches_before = gpu.counters().kernel_launches;
    FRIT_RETURN_IF_ERROR(instance.Step());
    const std::string rate =
        built.flops > 0
            ? absl::StrFormat("%.1f TFLOP/s", built.flops / seconds * 1e-12)
            : absl::StrFormat("%.0f%% of copy", 100 * instance.bytes() / seconds / copy_bandwidth);
    absl::PrintF("%-28s %8d %15s %10.1f\n", workload.name,
                 gpu.counters().kernel_launches - launches_before, rate, seconds * 1e6);
    const StepObserver print = [](const StepRun& run) {
      absl::PrintF("  %8.1f us  %s\n", static_cast<double>(run.elapsed.count()) * 1e-3,
                   run.program.DescribeRun(run.steps));
    };
    return options.profiles ? instance.Step(&print) : absl::OkStatus();
  }

  GpuDevice& gpu;
  const Backend& gpu_backend;
  const Backend& cpu_backend;
  double copy_bandwidth;
  const GpuBenchmarkOptions& options;
};

}  // namespace

absl::Status RunGpuBenchmarks(const GpuBenchmarkOptions& options) {
  FRIT_ASSIGN_OR_RETURN(const std::shared_ptr<GpuDevice> gpu, GpuDevice::Lease(0));
  CpuDevice cpu(static_cast<int>(std::thread::hardware_concurrency()));
  FRIT_ASSIGN_OR_RETURN(const auto gpu_backend, CreateGpuBackend(*gpu));
  FRIT_ASSIGN_OR_RETURN(const auto cpu_backend, CreateCpuBackend(cpu));
  FRIT_ASSIGN_OR_RETURN(const double bandwidth, CopyBandwidth(*gpu, options.is_small));
  absl::PrintF("%s copies %.0f GB/s. Times are microseconds per call.\n\n%-28s %8s %15s %10s\n",
               gpu->properties().model, bandwidth * 1e-9, "workload", "kernels", "rate", "frit");
  const Bench bench{*gpu, *gpu_backend, *cpu_backend, bandwidth, options};
  int failures = 0;
  for (const Workload& workload : GpuWorkloads()) {
    if (!absl::StrContains(workload.name, options.filter)) continue;
    if (const absl::Status status = bench.Run(workload); !status.ok()) {
      absl::PrintF("FAILED %s: %s\n", workload.name, status.message());
      ++failures;
    }
    std::fflush(stdout);
  }
  return failures == 0 ? absl::OkStatus() : Internal(failures, " workloads failed");
}

}  // namespace frit
