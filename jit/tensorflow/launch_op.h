#pragma once

namespace frit::plugin {

// Gives TensorFlow the op `_FritLaunch` and its kernel for the CPU, or throws a Failure.
void RegisterLaunchOp();

}  // namespace frit::plugin
