#include "jit/engine/engine.h"

#include <utility>

#include "codegen/backends/backends.h"
#include "jit/engine/reporting/dump.h"
#include "runtime/base/status.h"
#include "runtime/gpu/gpu_device.h"

namespace frit {

absl::StatusOr<std::shared_ptr<Engine>> Engine::Create(Flags flags, BackendFactory create_backend) {
  if (!flags.dump_dir.empty()) FRIT_RETURN_IF_ERROR(CreateDumpRoot(flags.dump_dir));
  return std::shared_ptr<Engine>(new Engine(std::move(flags), std::move(create_backend)));
}

Engine::Engine(Flags flags, BackendFactory create_backend)
    : flags_(std::move(flags)), create_backend_(std::move(create_backend)), host_(flags_.threads) {}

absl::StatusOr<std::unique_ptr<Backend>> Engine::CreateBackend() {
  if (create_backend_) return create_backend_(host_);
  if (!flags_.arch.empty()) return CreateForeignBackend(flags_.device, flags_.arch, host_);
  if (flags_.device == DeviceKind::kCpu) return CreateCpuBackend(host_);
  if (gpu_ == nullptr) {
    absl::StatusOr<std::shared_ptr<GpuDevice>> gpu = GpuDevice::Lease(flags_.device_ordinal);
    FRIT_RETURN_IF_ERROR(Annotate(gpu.status(), "--device=gpu"));
    gpu_ = *std::move(gpu);
  }
  return CreateGpuBackend(*gpu_);
}

absl::StatusOr<Compiler*> Engine::compiler() {
  const std::scoped_lock lock(mutex_);
  if (compiler_ == nullptr) {
    FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, CreateBackend());
    compiler_ = std::make_unique<Compiler>(std::move(backend), flags_, stats_);
  }
  return compiler_.get();
}

absl::StatusOr<Compiler*> Engine::host_compiler() {
  FRIT_ASSIGN_OR_RETURN(Compiler* const chosen, compiler());
  if (chosen->device().kind() == DeviceKind::kCpu) return chosen;
  const std::scoped_lock lock(mutex_);
  if (host_compiler_ == nullptr) {
    FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, CreateCpuBackend(host_));
    host_compiler_ = std::make_unique<Compiler>(std::move(backend), flags_, stats_);
  }
  return host_compiler_.get();
}

absl::StatusOr<Compiler*> Engine::exact_compiler() {
  if (flags_.device == DeviceKind::kCpu || !flags_.tf32) return compiler();
  const std::scoped_lock lock(mutex_);
  if (exact_compiler_ == nullptr) {
    FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, CreateBackend());
    exact_flags_ = flags_;
    exact_flags_.tf32 = false;
    exact_compiler_ = std::make_unique<Compiler>(std::move(backend), exact_flags_, stats_);
  }
  return exact_compiler_.get();
}

}  // namespace frit
