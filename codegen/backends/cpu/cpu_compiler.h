#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "codegen/kernel/kernel.h"
#include "codegen/target/target.h"

namespace frit::cpu {

inline constexpr const char* kEntryName = "frit_kernel";

// An object file whose function `entry_name` is a KernelFunction (see runner.h). The target need
// not be the host.
absl::StatusOr<std::string> CompileKernelAs(const std::string& entry_name, const Kernel& kernel,
                                            const Target& target, const DumpSink& dump);

inline absl::StatusOr<std::string> CompileKernel(const Kernel& kernel, const Target& target,
                                                 const DumpSink& dump) {
  return CompileKernelAs(kEntryName, kernel, target, dump);
}

}  // namespace frit::cpu
