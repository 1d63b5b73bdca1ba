#pragma once

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/gpu/gpu_backend.h"

namespace frit {

// That of the back end which serves a target.
inline const Policy& PolicyFor(const Target& target) {
  return target.kind == DeviceKind::kGpu ? GpuPolicy() : CpuPolicy();
}

// A back end for a machine that need not be here: a CPU by LLVM's name, or a GPU architecture such
// as "sm_90". It compiles, and checks PTX with ptxas if there is one. Its plans cannot run.
absl::StatusOr<std::unique_ptr<Backend>> CreateForeignBackend(DeviceKind kind,
                                                              const std::string& arch,
                                                              CpuDevice& host);

}  // namespace frit
