#pragma once

#include "codegen/executable/executable.h"
#include "tests/support/codegen/differential.h"

namespace frit::ir {

// Compiles each function for `backend`, letting results overwrite the parameters of their type, and
// runs it three times: on other values, on arguments that it may not overwrite, and on arguments
// that it may. It fails with Internal if the last two differ in any bit, or if an argument changes
// when it must not. Functions share kernels by their text, as they do in a session.
Runner CompiledOn(const Backend& backend);

// Runs it on copies that start at an inaccessible page, and then on ones that end at one.
absl::StatusOr<std::vector<Tensor>> RunFenced(Executable& executable, Device& device,
                                              std::span<const Tensor> arguments,
                                              size_t result_count);

}  // namespace frit::ir
