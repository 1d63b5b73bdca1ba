#pragma once

#include "jit/launch/compiler.h"
#include "runtime/ops/op_kernel.h"

namespace frit {

// The kernel of a launch node. A launch goes:
//
//   lock variables -> signature -> plan cache -> run the plan -> write variables back
//
// On a miss it unlocks, and then compiles and starts again or runs the cluster's body uncompiled,
// as the compile mode says. It also runs the body if the cluster fails to compile or one of its
// checks fails: nothing has been written by then, so the error and the state of the variables are
// exactly those of the uncompiled graph.
//
// `compiler` must outlive the kernel.
absl::StatusOr<std::unique_ptr<OpKernel>> MakeLaunchKernel(const Node& node,
                                                           const KernelEnvironment& environment,
                                                           ClusterCompiler& compiler);

}  // namespace frit
