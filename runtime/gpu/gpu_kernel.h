#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/gpu/cuda_api.h"

namespace frit {

class GpuDevice;

// An entry function of a module that is loaded on a device.
class GpuKernel {
 public:
  // Loads `cubin`, unless it is empty or the driver cannot use it, as when a newer toolkit made
  // it. Then the driver compiles `ptx` itself. Launches may ask for up to `dynamic_shared_bytes`;
  // if that is zero, for 48 KiB less their static shared memory.
  static absl::StatusOr<std::unique_ptr<GpuKernel>> Load(GpuDevice& device,
                                                         const std::string& entry,
                                                         const std::string& ptx,
                                                         const std::string& cubin = "",
                                                         int dynamic_shared_bytes = 0);
  // Waits for the main streams of the GPU's devices. Launches on others must have finished.
  ~GpuKernel();
  GpuKernel(const GpuKernel&) = delete;
  GpuKernel& operator=(const GpuKernel&) = delete;

  cuda::Function handle() const { return function_; }

 private:
  explicit GpuKernel(GpuDevice& device) : device_(device) {}
  absl::Status LoadModule(const std::string& image);

  GpuDevice& device_;
  cuda::Module module_ = nullptr;
  cuda::Function function_ = nullptr;
};

// What the driver's own compiler makes of `ptx`, for Load to take in any process with such a GPU.
absl::StatusOr<std::string> CompileToCubin(GpuDevice& device, std::string ptx);

}  // namespace frit
