#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/target/target.h"
#include "runtime/program/step.h"

namespace frit {

// Tiles a product, and vectorises any other kernel along whichever loop costs least.
//
// A work item is, by style: for a map, one block of the last outer loop; for rows, one row; for a
// product, one strip; and for a transform or a window, one tile.
Work ScheduleForCpu(Kernel& kernel, bool is_contraction, const Target& target);

}  // namespace frit
