#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/plan/step.h"
#include "codegen/target.h"

namespace frit {

// Tiles a product through shared memory. Any other kernel runs its threads along the loop in which
// memory is most nearly contiguous, and spreads each row over as many threads as it takes to fill
// the device. A work item is a thread block.
Work ScheduleForGpu(BuiltKernel& built, const Target& target);

}  // namespace frit
