#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/target.h"

namespace frit {

class Cancellation;
struct Kernel;
struct Plan;
struct PlanStep;

// Receives one stage of a compilation under a file name, such as "3_simplify.ir". Empty when
// nobody asked for dumps.
using DumpSink = std::function<void(const std::string& name, const std::string& text)>;

// One run of one kernel, which on a GPU may serve several steps.
struct StepRun {
  const Plan& plan;
  std::span<const PlanStep* const> steps;
  std::chrono::steady_clock::time_point start;
  std::chrono::nanoseconds elapsed;

  std::string Describe() const;
};

// Hears how long each step of a run took. The steps then run one at a time.
using StepObserver = std::function<void(const StepRun& run)>;

// Machine code that is ready to run, and is unmapped when the last reference goes.
class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;
  virtual int64_t byte_size() const = 0;
};

// A plan bound to its code and to a device.
class LinkedPlan {
 public:
  virtual ~LinkedPlan() = default;
  // `slots` holds the address of each of the plan's slots. Thread-safe. On a device with a stream,
  // the work may still be queued on return. `observer` may be null, and so may
  // `cancellation`, which can end the run between any two kernels.
  virtual absl::Status Run(std::span<void* const> slots, const StepObserver* observer,
                           const Cancellation* cancellation) = 0;
};

// Turns kernels into machine code, and runs plans on one device. Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual const Target& target() const = 0;
  virtual Device& device() const = 0;

  // The code depends on nothing but the kernel's text, Target::Key and the compiler's version.
  virtual absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const = 0;
  virtual absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(
      absl::string_view code) const = 0;
  // Takes the code of each of the plan's kernels.
  virtual absl::StatusOr<std::unique_ptr<LinkedPlan>> Link(
      std::shared_ptr<const Plan> plan,
      std::vector<std::shared_ptr<const LoadedKernel>> kernels) const = 0;
};

// The canonical text of a kernel: equal for kernels that can share code.
std::string KernelText(const Kernel& kernel);
// Its style and a hash of that text, for dumps and profiles: "rows_1f0c52e9".
std::string KernelName(const Kernel& kernel);

class CpuDevice;
class GpuDevice;
absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(CpuDevice& device);
absl::StatusOr<std::unique_ptr<Backend>> CreateGpuBackend(GpuDevice& device);

}  // namespace frit
