#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "codegen/backend.h"

namespace frit::cpu {

inline constexpr const char* kEntryName = "frit_kernel";

// An object file whose function kEntryName is a KernelFunction (see runner.h). The target need not
// be the host.
absl::StatusOr<std::string> CompileKernel(const Kernel& kernel, const Target& target,
                                          const DumpSink& dump);

}  // namespace frit::cpu
