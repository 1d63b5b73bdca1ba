#pragma once

#include "jit/launch/compiler.h"
#include "runtime/ops/op_def.h"

namespace frit {

// Makes the kernels of launch nodes. A launch goes:
//
//   lock variables -> signature -> plan cache -> run the plan -> write variables back
//
// On a miss it unlocks, and then compiles and starts again or runs the cluster's body uncompiled,
// as the compile mode says. It also runs the body if the cluster fails to compile or one of its
// checks fails: nothing has been written by then, so the error and the state of the variables are
// exactly those of the uncompiled graph.
//
// `compiler` must outlive the kernels.
KernelFactory LaunchKernelFactory(ClusterCompiler& compiler);

}  // namespace frit
