#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "codegen/executable.h"
#include "codegen/plan/plan.h"

namespace frit {

// Fuses an optimised function into kernels, orders them in waves, and assigns their memory.
absl::StatusOr<Plan> MakePlan(const ir::Function& function, const Target& target,
                              std::span<const CompileOptions::Update> updates = {});

}  // namespace frit
