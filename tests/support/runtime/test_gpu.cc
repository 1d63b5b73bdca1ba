#include "tests/support/runtime/test_gpu.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace frit {

std::string DriverDoublePath() {
  return std::filesystem::read_symlink("/proc/self/exe")
      .replace_filename("libfrit_driver_double.so");
}

int64_t DoubleTally(const std::string& name) {
  static void* const kDouble = dlopen(DriverDoublePath().c_str(), RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<int64_t (*)()>(dlsym(kDouble, ("frit_double_" + name).c_str()))();
}

absl::StatusOr<std::unique_ptr<GpuDevice>> OpenTestGpu() {
  return GpuDevice::Open(0, std::getenv("FRIT_CUDA_DRIVER") != nullptr ? "" : DriverDoublePath());
}

}  // namespace frit
