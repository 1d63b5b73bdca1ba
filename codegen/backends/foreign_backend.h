#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "codegen/executable/backend.h"

namespace frit {

class CpuDevice;

// A back end for a machine that need not be here: a CPU by LLVM's name, or a GPU architecture such
// as "sm_90". It compiles, and checks PTX with ptxas if there is one. Its plans cannot run.
absl::StatusOr<std::unique_ptr<Backend>> CreateForeignBackend(DeviceKind kind,
                                                              const std::string& arch,
                                                              CpuDevice& host);

}  // namespace frit
