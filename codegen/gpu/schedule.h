#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/plan/step.h"
#include "codegen/target.h"

namespace frit {

// The elements in a vector of a product's factor, if its load is aligned.
inline constexpr int kFmaLoadLanes = 4;
inline constexpr int kTensorCoreLoadLanes = 8;

// Tiles a product through shared memory. Any other kernel runs its threads along the loop in which
// memory is most nearly contiguous, and spreads each row over as many threads as it takes to fill
// the device. A work item is a thread block.
Work ScheduleForGpu(BuiltKernel& built, const Target& target);

}  // namespace frit
