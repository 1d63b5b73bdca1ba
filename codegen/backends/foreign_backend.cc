#include "codegen/backends/backends.h"

#include <optional>

#include "codegen/backends/cpu/cpu_compiler.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "codegen/backends/gpu/ptxas.h"
#include "runtime/base/status.h"
#include "runtime/base/warning.h"
#include "runtime/device/cpu_device.h"

namespace frit {
namespace {

class UnloadedKernel final : public LoadedKernel {
 public:
  int64_t byte_size() const override { return 0; }
};

class UnrunnablePlan final : public PlanRunner {
 public:
  absl::Status Run(int /*plan*/, std::span<void* const> /*slots*/, const StepObserver* /*observer*/,
                   const Cancellation* /*cancellation*/) override {
    return Internal("code for another machine cannot run here");
  }
};

class ForeignBackend final : public Backend {
 public:
  ForeignBackend(Target target, CpuDevice& host) : target_(std::move(target)), host_(host) {
    if (target_.kind != DeviceKind::kGpu) return;
    if (absl::StatusOr<Ptxas> found = Ptxas::Find(); found.ok()) {
      ptxas_ = *std::move(found);
    } else {
      Warn(absl::StrCat("the PTX is not assembled: ", found.status().message()));
    }
  }

  const Target& target() const override { return target_; }
  Device& device() const override { return host_; }

  absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const override {
    if (target_.kind == DeviceKind::kCpu) return cpu::CompileKernel(kernel, target_, dump);
    FRIT_ASSIGN_OR_RETURN(std::string ptx, gpu::CompileKernel(kernel, target_, dump));
    if (!ptxas_) return ptx;
    FRIT_ASSIGN_OR_RETURN(const Cubin cubin, ptxas_->Assemble(ptx, target_));
    if (dump) {
      FRIT_ASSIGN_OR_RETURN(const int shared_bytes, gpu::SharedBytesOf(ptx));
      dump(
          KernelName(kernel) + ".ptxas.txt",
          absl::StrCat("registers ", cubin.registers, "\nspill_bytes ", cubin.spill_bytes,
                       "\nstack_bytes ", cubin.stack_bytes, "\nshared_bytes ", shared_bytes, "\n"));
    }
    return gpu::JoinCode(ptx, cubin.bytes);
  }
  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(
      absl::string_view /*code*/) const override {
    return std::make_shared<UnloadedKernel>();
  }
  absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& /*program*/,
                                                         MachineCode /*code*/) const override {
    return std::make_unique<UnrunnablePlan>();
  }

 private:
  Target target_;
  CpuDevice& host_;
  std::optional<Ptxas> ptxas_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateForeignBackend(DeviceKind kind,
                                                              const std::string& arch,
                                                              CpuDevice& host) {
  absl::StatusOr<Target> target =
      kind == DeviceKind::kGpu ? NamedGpuTarget(arch) : NamedCpuTarget(arch);
  FRIT_RETURN_IF_ERROR(Annotate(target.status(), "--arch"));
  return std::make_unique<ForeignBackend>(*std::move(target), host);
}

}  // namespace frit
