#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "codegen/backend.h"

namespace frit::gpu {

// PTX with one entry, as launch_block.h describes it. Needs no GPU and no CUDA toolkit.
absl::StatusOr<std::string> CompileKernel(const Kernel& kernel, const Target& target,
                                          const DumpSink& dump);

}  // namespace frit::gpu
