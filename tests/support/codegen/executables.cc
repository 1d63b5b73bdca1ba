#include "tests/support/codegen/executables.h"

#include "runtime/base/status.h"

namespace frit {

absl::StatusOr<std::unique_ptr<Executable>> LoadProgram(Program program, const Backend& backend,
                                                        KernelsByText* known) {
  static PreparedStore& store = *new PreparedStore;
  MachineCode all;
  for (const Kernel& kernel : program.kernels) {
    std::shared_ptr<const LoadedKernel> own;
    std::shared_ptr<const LoadedKernel>& code =
        known == nullptr ? own : (*known)[KernelText(kernel)];
    if (code == nullptr) {
      FRIT_ASSIGN_OR_RETURN(const std::string object, backend.Compile(kernel, {}));
      FRIT_ASSIGN_OR_RETURN(code, backend.Load(object));
    }
    all.push_back(code);
  }
  return Executable::Create(std::move(program), std::move(all), backend, store);
}

absl::StatusOr<std::unique_ptr<Executable>> BuildExecutable(ir::Module module,
                                                            const Backend& backend,
                                                            KernelsByText* known) {
  FRIT_ASSIGN_OR_RETURN(Program program, Compile(std::move(module), backend.target()));
  return LoadProgram(std::move(program), backend, known);
}

std::vector<Kernel> KernelsOfSteps(const Program& program) {
  std::vector<Kernel> kernels;
  for (const Wave& wave : MainPlan(program).waves) {
    for (const PlanStep& step : wave) kernels.push_back(program.kernels[step.kernel]);
  }
  return kernels;
}

}  // namespace frit
