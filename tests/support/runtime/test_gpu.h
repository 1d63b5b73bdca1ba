#pragma once

#include <memory>
#include <string>

#include "runtime/gpu/gpu_device.h"

namespace frit {

// The library built from tests/driver_double, which lies beside the test programs.
std::string DriverDoublePath();

// Calls one of the functions of tests/driver_double/tallies.h: "uploaded_bytes".
int64_t DoubleTally(const std::string& name);

// GPU 0 of the driver that $FRIT_CUDA_DRIVER names, or else of the double.
absl::StatusOr<std::unique_ptr<GpuDevice>> OpenTestGpu();

}  // namespace frit
