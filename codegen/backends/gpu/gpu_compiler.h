#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "codegen/kernel/kernel.h"
#include "codegen/target/target.h"

namespace frit::gpu {

// PTX with one entry, as launch_block.h describes it. Needs no GPU and no CUDA toolkit.
absl::StatusOr<std::string> CompileKernel(const Kernel& kernel, const Target& target,
                                          const DumpSink& dump);

// The dynamic shared memory that each block of such PTX needs, which its first line gives.
absl::StatusOr<int> SharedBytesOf(absl::string_view ptx);

// A back end's code is PTX, which a zero byte and a cubin may follow. The cubin saves the driver
// from compiling the PTX.
std::string JoinCode(absl::string_view ptx, absl::string_view cubin);
std::pair<std::string, std::string> SplitCode(absl::string_view code);

}  // namespace frit::gpu
