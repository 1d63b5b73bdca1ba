#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/passes/split_reductions.h"
#include "codegen/plan/step.h"
#include "codegen/target.h"

namespace frit {

// The decisions in planning that differ from one kind of device to another.
struct Policy {
  ir::SplitPolicy splits;
  // A pass that puts operands in the layouts that the device's kernels want. May be null.
  bool (*lay_out)(ir::Function& function, const Target& target);
  // Orders a kernel's loops and sets its schedule, while its numbers are all known.
  Work (*schedule)(BuiltKernel& built, const Target& target);
  // Adapts a kernel that several steps of one wave run. May be null.
  void (*share)(Kernel& kernel);
};

const Policy& PolicyFor(const Target& target);

}  // namespace frit
