#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/plan/program.h"
#include "codegen/target/target.h"

namespace frit {

class Cancellation;

// One run of one kernel, which on a GPU may serve several steps.
struct StepRun {
  const Program& program;
  std::span<const PlanStep* const> steps;
  std::chrono::steady_clock::time_point start;
  std::chrono::nanoseconds elapsed;
};

// Hears how long each step of a run took. The steps then run one at a time.
using StepObserver = std::function<void(const StepRun& run)>;

// Machine code that is ready to run, and is unmapped when the last reference goes.
class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;
  virtual int64_t byte_size() const = 0;
};

// That of each of a program's kernels.
using MachineCode = std::vector<std::shared_ptr<const LoadedKernel>>;

// Runs the plans of one program on a device. Thread-safe.
class PlanRunner {
 public:
  virtual ~PlanRunner() = default;

  // `slots` holds the address of each of the plan's slots. On a device with a stream, the work may
  // still be queued on return. `observer` may be null, and so may `cancellation`, which can end the
  // run between any two kernels.
  virtual absl::Status Run(int plan, std::span<void* const> slots, const StepObserver* observer,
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
  // `program` must outlive the result.
  virtual absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& program,
                                                                 MachineCode code) const = 0;
};

}  // namespace frit
