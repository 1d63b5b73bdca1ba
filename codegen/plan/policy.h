#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/passes/split_reductions.h"
#include "codegen/plan/step.h"
#include "codegen/target.h"

namespace frit {

struct FusedKernel;

// One of a path of scheduled kernels, each the only reader of all that the one before writes.
struct PathLink {
  Kernel* kernel;
  PlanStep* step;
  Handoff handoff;  // To the next link.
};

// The decisions in planning that differ from one kind of device to another.
struct Policy {
  ir::SplitPolicy splits;
  // A pass that replaces convolutions. May be null.
  bool (*use_winograd)(ir::Function& function, const Target& target);
  // A pass that puts operands in the layouts that the device's kernels want. May be null.
  bool (*lay_out)(ir::Function& function, const Target& target);
  // Orders a kernel's loops and sets its schedule, while its numbers are all known.
  Work (*schedule)(BuiltKernel& built, const Target& target);
  // Makes chains of parts of a path, by filling in their steps. May be null.
  void (*form_chains)(std::span<const PathLink> path, const Target& target);
  // Gathers the different kernels of one wave into fewer, and renumbers the steps. May be null.
  void (*batch)(std::vector<Kernel>& kernels, Wave& wave);
  // Joins fused kernels that only this device can run as one. May be null.
  void (*merge)(const ir::Function& function, std::vector<FusedKernel>& kernels) = nullptr;
};

const Policy& PolicyFor(const Target& target);

}  // namespace frit
