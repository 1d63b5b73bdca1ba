#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "cluster/launch_node.h"
#include "codegen/executable/backend.h"
#include "runtime/exec/run_context.h"
#include "runtime/ops/op_kernel.h"

namespace frit {

// A launch node, as its kernel knows it.
struct LaunchSite {
  const std::string& name;
  const Cluster& cluster;
  const KernelEnvironment& environment;
};

// An observer that launches also let inside, before it hears that their node ran.
class LaunchObserver : public NodeObserver {
 public:
  // Must call `launch` once, which sets the context's outputs, and return what that returns.
  virtual absl::Status Supervise(const LaunchSite& site, KernelContext& context,
                                 absl::FunctionRef<absl::Status()> launch) = 0;

  // If so, a launch runs its kernels one at a time and tells of each.
  virtual bool TimesKernels() const = 0;
  virtual void KernelRan(const LaunchSite& site, const StepRun& run) = 0;
};

}  // namespace frit
