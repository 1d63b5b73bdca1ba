#include "runtime/gpu/gpu_kernel.h"

#include "runtime/base/status.h"
#include "runtime/gpu/gpu_device.h"

namespace frit {
namespace {

// Where the driver's compiler says what it objects to.
struct CompilerLog {
  absl::Status AddTo(absl::Status status) const {
    if (status.ok() || text[0] == '\0') return status;
    return {status.code(), absl::StrCat(status.message(), ": ", text)};
  }

  static constexpr unsigned kOptions = 2;
  char text[2048] = {};
  cuda::JitOption options[kOptions] = {cuda::JitOption::kErrorLogBuffer,
                                       cuda::JitOption::kErrorLogBufferSize};
  void* values[kOptions] = {text, cuda::AsPointer(sizeof(text) - 1)};
};

}  // namespace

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
  device_.WaitForAllStreams();
  cuda::ScopedContext(device_.connection())->cuModuleUnload(module_);
}

absl::Status GpuKernel::LoadModule(const std::string& image) {
  CompilerLog log;
  cuda::Module module = nullptr;
  const absl::Status status =
      FRIT_CUDA_CALL(device_.connection(), cuModuleLoadDataEx, &module, image.c_str(),
                     CompilerLog::kOptions, log.options, log.values);
  if (status.ok()) module_ = module;
  return log.AddTo(status);
}

absl::StatusOr<std::string> CompileToCubin(GpuDevice& device, std::string ptx) {
  const cuda::Connection& connection = device.connection();
  CompilerLog log;
  cuda::Linker linker = nullptr;
  FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection, cuLinkCreate, CompilerLog::kOptions, log.options,
                                      log.values, &linker));
  absl::Status status = FRIT_CUDA_CALL(connection, cuLinkAddData, linker, cuda::kInputIsPtx,
                                       ptx.data(), ptx.size() + 1, "frit", 0, nullptr, nullptr);
  void* data = nullptr;
  size_t size = 0;
  if (status.ok()) status = FRIT_CUDA_CALL(connection, cuLinkComplete, linker, &data, &size);
  std::string cubin = status.ok() ? std::string(static_cast<const char*>(data), size) : "";
  cuda::ScopedContext(connection)->cuLinkDestroy(linker);
  FRIT_RETURN_IF_ERROR(log.AddTo(status));
  return cubin;
}

}  // namespace frit
