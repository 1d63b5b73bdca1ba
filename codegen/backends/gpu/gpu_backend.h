#pragma once

#include <memory>

#include "codegen/executable/backend.h"

namespace frit {

class GpuDevice;
struct Policy;

const Policy& GpuPolicy();
absl::StatusOr<std::unique_ptr<Backend>> CreateGpuBackend(GpuDevice& device);

}  // namespace frit
