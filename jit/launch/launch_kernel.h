#pragma once

#include "jit/engine/engine.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_kernel.h"

namespace frit {

// The kernel of a launch node in Frit's own executor. Whenever its Launcher has not run, it runs
// the cluster's body uncompiled. Nothing has been written by then, so the error and the state of
// the variables are exactly those of the uncompiled graph.
//
// `compiler` is one of the engine's, which must outlive the kernel.
absl::StatusOr<std::unique_ptr<OpKernel>> MakeLaunchKernel(const Node& node,
                                                           const KernelEnvironment& environment,
                                                           Engine& engine, Compiler& compiler);

}  // namespace frit
