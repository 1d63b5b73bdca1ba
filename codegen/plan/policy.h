#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/passes/split_reductions.h"
#include "codegen/plan/step.h"
#include "codegen/target.h"

namespace frit {

// The decisions in planning that differ from one kind of device to another.
struct Policy {
  ir::SplitPolicy splits;
  // A pass that replaces convolutions. May be null.
  bool (*use_winograd)(ir::Function& function, const Target& target);
  // A pass that puts operands in the layouts that the device's kernels want. May be null.
  bool (*lay_out)(ir::Function& function, const Target& target);
  // Orders a kernel's loops and sets its schedule, while its numbers are all known.
  Work (*schedule)(BuiltKernel& built, const Target& target);
  // Gathers the different kernels of one wave into fewer, and renumbers the steps. May be null.
  void (*batch)(std::vector<Kernel>& kernels, Wave& wave);
};

const Policy& PolicyFor(const Target& target);

}  // namespace frit
