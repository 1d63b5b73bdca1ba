#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "codegen/plan/linker.h"
#include "codegen/plan/policy.h"

namespace frit {

// Fuses an optimised function into kernels, orders them in waves, and assigns their memory. What
// the plan refers to goes to `linker`.
absl::StatusOr<Plan> MakePlan(const ir::Function& function,
                              std::span<const ir::Module::Update> updates, const Target& target,
                              const Policy& policy, Linker& linker);

// A step that has only what profiles and dumps say of a kernel.
PlanStep SummarizeStep(const FusedKernel& fused, Linker& linker);

}  // namespace frit
