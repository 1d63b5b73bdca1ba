#pragma once

#include <memory>

#include "codegen/executable/backend.h"

namespace frit {

class CpuDevice;
struct Policy;

const Policy& CpuPolicy();
absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(CpuDevice& device);

}  // namespace frit
