#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <span>

#include "jit/engine/plans.h"
#include "runtime/base/cancellation.h"

namespace frit {

// The arguments of one launch, as an adapter holds them.
class LaunchArguments {
 public:
  // Brings them to the device and keeps others from changing them, until Release or its own end.
  virtual absl::StatusOr<std::span<const ArgumentView>> Acquire() = 0;
  virtual void Release() {}
  // Whether another thread is waiting for that.
  virtual bool AreAwaited() const { return false; }
  // Ends a run. `results` are the launch's outputs, and then the new value of each `updated`
  // argument.
  virtual absl::Status Commit(std::span<const int> updated, std::span<Tensor> results) = 0;

 protected:
  ~LaunchArguments() = default;
};

struct LaunchOptions {
  const Cancellation* cancellation = nullptr;
  std::optional<std::chrono::nanoseconds> timeout;  // From when its code is ready.
  const StepObserver* observer = nullptr;
  // How long to wait for a compilation that this launch starts in the background.
  std::chrono::microseconds patience{0};
  // Whether the arguments are in host memory, and the results must be, whatever the device.
  bool is_on_host = false;
};

// How a launch ended. Unless it ran or failed, nothing has changed and the arguments are released,
// so its adapter may run the original program instead.
struct LaunchOutcome {
  enum class Kind : uint8_t {
    kRan,
    kNoCode,         // Not yet, or only for another machine.
    kCannotCompile,  // Whether the program or the compiler is at fault, only running it can tell.
    kCheckFailed,    // The program would fail too, with more to say.
    kGaveWay,        // It kept another thread waiting for too long.
    kFailed,         // It was told to stop, or could not commit. There is nothing to fall back to.
    kMishap,         // Such as a want of memory.
  };

  Kind kind = Kind::kRan;
  absl::Status cause;
};

// Runs one piece of a program, for any signature. Thread-safe. A launch goes:
//
//   acquire the arguments -> signature -> plan cache -> run the executable -> commit
//
// On a miss it releases the arguments, and then compiles and starts again, or gives up, as the
// compile mode says. It also starts again if the code assumed something that is not so.
class Launcher {
 public:
  // `compiler` is one of the engine's, which must outlive it. Launchers of equal pieces may share
  // `families`.
  Launcher(Engine& engine, Compiler& compiler, FrontEnd front_end,
           std::shared_ptr<Families> families = std::make_shared<Families>());

  const std::string& name() const { return front_end_.name; }
  Device& device() const { return compiler_.device(); }

  LaunchOutcome Launch(LaunchArguments& arguments, std::span<Tensor> outputs,
                       const LaunchOptions& options = {});

  // For the adapter, when it runs the original program.
  void CountFallback() { engine_.stats().Add(Counter::kFallbackRuns); }
  void WarnOfFallback(const absl::Status& cause);  // Once.

 private:
  LaunchOutcome TryLaunch(LaunchArguments& arguments, std::span<Tensor> outputs,
                          const LaunchOptions& options);
  absl::Status Survey(const Signature& signature, std::span<const ArgumentView> views);
  LaunchOutcome Run(const CompiledCluster& compiled, LaunchArguments& arguments,
                    std::span<const ArgumentView> views, std::span<Tensor> outputs,
                    const LaunchOptions& options);

  Engine& engine_;
  Compiler& compiler_;
  const FrontEnd front_end_;
  Plans plans_;
  std::atomic<bool> has_warned_{false};
};

}  // namespace frit
