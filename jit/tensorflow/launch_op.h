#pragma once

namespace frit::plugin {

// Gives TensorFlow the op `_FritLaunch` and its kernel for the CPU, or throws a Failure.
void RegisterLaunchOp();
// After that, its kernel for GPUs.
void RegisterGpuKernel();

}  // namespace frit::plugin
