#pragma once

#include "codegen/fusion/fusion.h"
#include "codegen/plan/linker.h"

namespace frit {

// A step that has only what profiles and dumps say of a kernel.
PlanStep SummarizeStep(const FusedKernel& fused, Linker& linker);

}  // namespace frit
