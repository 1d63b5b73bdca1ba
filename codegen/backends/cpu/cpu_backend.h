#pragma once

#include <memory>

#include "codegen/executable/backend.h"

namespace frit {

class CpuDevice;

absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(CpuDevice& device);

}  // namespace frit
