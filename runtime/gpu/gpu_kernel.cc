#include "runtime/gpu/gpu_kernel.h"

#include "runtime/base/status.h"
#include "runtime/gpu/gpu_device.h"

namespace frit {

absl::StatusOr<std::unique_ptr<GpuKernel>> GpuKernel::Load(GpuDevice& device,
                                                           const std::string& entry,
                                                           const std::string& ptx,
                                                           const std::string& cubin,
                                                           int dynamic_shared_bytes) {
  std::unique_ptr<GpuKernel> kernel(new GpuKernel(device));
  absl::Status status = kernel->LoadModule(cubin.empty() ? ptx : cubin);
  if (!status.ok() && !cubin.empty() && !ptx.empty()) status = kernel->LoadModule(ptx);
  if (status.ok()) {
    status = FRIT_CUDA_CALL(device.connection(), cuModuleGetFunction, &kernel->function_,
                            kernel->module_, entry.c_str());
  }
  if (status.ok() && dynamic_shared_bytes > 0) {
    status = FRIT_CUDA_CALL(device.connection(), cuFuncSetAttribute, kernel->function_,
                            cuda::kFunctionMaxDynamicSharedBytes, dynamic_shared_bytes);
  }
  FRIT_RETURN_IF_ERROR(Annotate(status, "cannot load the kernel ", entry, " on ", device.name()));
  return kernel;
}

GpuKernel::~GpuKernel() {
  if (module_ == nullptr) return;
  const cuda::ScopedContext driver(device_.connection());
  driver->cuStreamSynchronize(device_.stream().handle());
  driver->cuModuleUnload(module_);
}

absl::Status GpuKernel::LoadModule(const std::string& image) {
  char log[2048] = {};
  cuda::JitOption options[] = {cuda::JitOption::kErrorLogBuffer,
                               cuda::JitOption::kErrorLogBufferSize};
  void* values[] = {log, cuda::AsPointer(sizeof(log) - 1)};
  cuda::Module module = nullptr;
  absl::Status status = FRIT_CUDA_CALL(device_.connection(), cuModuleLoadDataEx, &module,
                                       image.c_str(), std::size(options), options, values);
  if (status.ok()) module_ = module;
  if (status.ok() || log[0] == '\0') return status;
  return {status.code(), absl::StrCat(status.message(), ": ", log)};
}

}  // namespace frit
