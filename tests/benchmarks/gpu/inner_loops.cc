// frit_gpu_inner_loops [ARCHITECTURE [NAME]]: the inner loop of each kind of GPU kernel, from its
// PTX and from what ptxas says of it. It needs no GPU. With NAME, it prints that kind's plan and
// PTX too.

#include "tests/support/codegen/inner_loops.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "codegen/backends/gpu/launches.h"
#include "codegen/backends/gpu/ptxas.h"
#include "runtime/base/status.h"
#include "tests/support/codegen/executables.h"

namespace frit {
namespace {

std::string Density(const InnerLoop& loop, bool multiplies_matrices) {
  const auto per = [&](int count, const char* unit) {
    return absl::StrFormat("%.2f per %s", static_cast<double>(loop.instructions) / count, unit);
  };
  if (loop.matrix_products > 0) return per(loop.matrix_products, "mma");
  if (multiplies_matrices) return per(loop.multiply_adds, "fma");
  return loop.global_bytes > 0 ? per(loop.global_bytes, "byte") : "";
}

absl::Status PrintRow(const GpuKernelKind& kind, const Target& target, const Ptxas& ptxas,
                      bool shows_code) {
  FRIT_ASSIGN_OR_RETURN(const Program program, Compile({kind.Build()}, target));
  const std::vector<gpu::Launch> launches =
      gpu::GroupIntoLaunches(program.kernels, MainPlan(program));
  const gpu::Launch& costliest = *std::ranges::max_element(
      launches, {},
      [](const gpu::Launch& launch) { return launch.steps[0]->flops + launch.steps[0]->bytes; });
  FRIT_ASSIGN_OR_RETURN(const std::string ptx,
                        gpu::CompileKernel(program.kernels[costliest.kernel], target, {}));
  FRIT_ASSIGN_OR_RETURN(const Cubin cubin, ptxas.Assemble(ptx, target));
  FRIT_ASSIGN_OR_RETURN(const int shared_bytes, gpu::SharedBytesOf(ptx));
  if (shows_code) std::cout << PlanText(program, MainPlan(program)) << ptx << std::flush;
  const InnerLoop loop = InnerLoopOf(ptx);
  absl::PrintF("%-20s %8d %12d %15s %9d %8d %9d %6d %7d\n", kind.name, launches.size(),
               loop.instructions, Density(loop, kind.multiplies_matrices), loop.integer_divisions,
               loop.branches, cubin.registers, cubin.spill_bytes, shared_bytes);
  return absl::OkStatus();
}

absl::Status PrintTable(absl::string_view architecture, absl::string_view name) {
  FRIT_ASSIGN_OR_RETURN(const Target target, NamedGpuTarget(architecture));
  FRIT_ASSIGN_OR_RETURN(const Ptxas ptxas, Ptxas::Find());
  if (!name.empty() && std::ranges::count(GpuKernelKinds(), name, &GpuKernelKind::name) == 0)
    return InvalidArgument("there is no kind of kernel called '", name, "'");
  absl::PrintF("%-20s %8s %12s %15s %9s %8s %9s %6s %7s\n", architecture, "launches",
               "instructions", "", "divisions", "branches", "registers", "spills", "shared");
  for (const GpuKernelKind& kind : GpuKernelKinds()) {
    if (name.empty() || name == kind.name)
      FRIT_RETURN_IF_ERROR(PrintRow(kind, target, ptxas, !name.empty()));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace frit

int main(int argc, char** argv) {
  const absl::Status status =
      frit::PrintTable(argc > 1 ? argv[1] : "sm_90", argc > 2 ? argv[2] : "");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
