#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/target/target.h"
#include "runtime/program/step.h"

namespace frit {

// The elements in a vector of a product's factor, if its load is aligned.
inline constexpr int kFmaLoadLanes = 4;
// What one asynchronous copy moves, and one line of ldmatrix.
inline constexpr int kChunkBytes = 16;

// For products whose factors are floats of this type.
inline bool UsesTensorCores(DType dtype, const Target& target) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16 ||
         (dtype == DType::kFloat32 && target.allows_tf32);
}

// Tiles products, attention, sorts and transposes through shared memory. Any other kernel runs its
// threads along the loop in which memory is most nearly contiguous, and spreads each row over as
// many threads as it takes to fill the device. A work item is a thread block.
Work ScheduleForGpu(Kernel& kernel, bool is_contraction, const Target& target);

// Of a kernel that is scheduled as `transposed`: the loads that go through shared memory.
std::vector<NodeId> TransposedLoads(const Kernel& kernel);

}  // namespace frit
