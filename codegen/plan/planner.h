#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "codegen/plan/linker.h"
#include "codegen/plan/policy.h"

namespace frit {

// Fuses an optimised function into kernels, and finds what each must wait for. What the plan refers
// to goes to `linker`.
absl::StatusOr<PlanOutline> OutlinePlan(const ir::Function& function,
                                        std::span<const ir::Module::Update> updates,
                                        const Policy& policy, Linker& linker);

// A step that has only what profiles and dumps say of a kernel.
PlanOutline::Step SummarizeStep(const FusedKernel& fused, Linker& linker);

}  // namespace frit
