#include "tests/support/runtime/test_gpu.h"

#include <cstdlib>
#include <filesystem>

namespace frit {

std::string DriverDoublePath() {
  return std::filesystem::read_symlink("/proc/self/exe")
      .replace_filename("libfrit_driver_double.so");
}

absl::StatusOr<std::unique_ptr<GpuDevice>> OpenTestGpu() {
  return GpuDevice::Open(0, std::getenv("FRIT_CUDA_DRIVER") != nullptr ? "" : DriverDoublePath());
}

}  // namespace frit
