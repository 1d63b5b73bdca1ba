#pragma once

#include <map>
#include <memory>
#include <string>

#include "codegen/compile.h"
#include "codegen/executable/executable.h"

namespace frit {

// Machine code by its kernel's text, for one back end.
using KernelsByText = std::map<std::string, std::shared_ptr<const LoadedKernel>>;

// Compiles the kernels that `known` lacks. All executables share one store of prepared values.
absl::StatusOr<std::unique_ptr<Executable>> LoadProgram(Program program, const Backend& backend,
                                                        KernelsByText* known = nullptr);
absl::StatusOr<std::unique_ptr<Executable>> BuildExecutable(ir::Module module,
                                                            const Backend& backend,
                                                            KernelsByText* known = nullptr);

// That of a program's first block.
inline const Plan& MainPlan(const Program& program) {
  return program.script.plans[program.script.blocks[0].plan];
}

// The kernel of each of that plan's steps.
std::vector<Kernel> KernelsOfSteps(const Program& program);

}  // namespace frit
