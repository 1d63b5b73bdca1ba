#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "jit/launch/launch_observer.h"

namespace frit {

// A launch whose compiled and uncompiled runs disagree.
struct Difference {
  std::string cluster;
  std::string tensor;  // "result 'dense/Relu:0'", or "variable 'w'".
  std::string detail;
  // The node that gives that tensor, until narrowing finds the first that differs.
  std::string node;
  std::string op;
  // Set by narrowing: the arguments of `frit` that show it again, on this many nodes.
  std::vector<std::string> reproducer;
  int reproducer_nodes = 0;
};

struct CheckResult {
  int64_t launches = 0;
  int64_t tensors = 0;
  // Beyond the tolerance, but no further than the uncompiled run moves when its inputs are rounded.
  int64_t tensors_within_noise = 0;
  std::optional<Difference> difference;  // The first.
};

std::string CheckText(const CheckResult& result);

// All that one launch was given, in host memory of its own.
struct CapturedLaunch {
  Graph body;
  int num_constants = 0;
  // By input. For a handle, its variable's value, which is not valid() if there is none.
  std::vector<Tensor> values;
  struct VariableInput {
    std::string name;
    DType dtype;
    int first_alias;  // The first input that is the same variable.
  };
  std::vector<VariableInput> variables;  // These are the last inputs.

  int first_variable() const { return static_cast<int>(values.size() - variables.size()); }
};

// Runs each launch uncompiled too, on copies of the same inputs and variables, so that errors do
// not build up from one to the next. Thread-safe: launches take turns.
class LaunchChecker final : public LaunchObserver {
 public:
  // `tolerance` is relative to a tensor's largest element, or a variable's largest change. Without
  // one, it depends on the cluster's types, and allows for how much the cluster amplifies rounding.
  explicit LaunchChecker(std::optional<double> tolerance) : tolerance_(tolerance) {}

  void NodeRan(const Node& /*node*/, std::chrono::nanoseconds /*elapsed*/) override {}
  bool TimesKernels() const override { return false; }
  void KernelRan(const LaunchSite& /*site*/, const StepRun& /*run*/) override {}
  absl::Status Supervise(const LaunchSite& site, KernelContext& context,
                         absl::FunctionRef<absl::Status()> launch) override;

  // These are for when no run is under way.
  std::optional<double> tolerance() const { return tolerance_; }
  const CheckResult& result() const { return result_; }
  CheckResult& result() { return result_; }
  const CapturedLaunch& launch_that_differed() const { return launch_that_differed_; }

 private:
  absl::Status Judge(const LaunchSite& site, const CapturedLaunch& captured,
                     const std::vector<Tensor>& compiled, const RunContext* run);

  const std::optional<double> tolerance_;
  std::recursive_mutex mutex_;  // A launch may run others.
  CheckResult result_;
  CapturedLaunch launch_that_differed_;
};

// docs/reference/diagnostics.md lists the keys.
std::string CheckJson(const CheckResult& result);

}  // namespace frit
