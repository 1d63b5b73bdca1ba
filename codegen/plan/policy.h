#pragma once

#include "codegen/kernel/kernel_builder.h"
#include "codegen/passes/split_reductions.h"
#include "codegen/target/target.h"
#include "runtime/program/step.h"

namespace frit {

struct FusedKernel;

// One of a path of scheduled kernels, each the only reader of all that the one before writes.
struct PathLink {
  Kernel* kernel;
  PlanStep* step;
  Handoff handoff;  // To the next link.
};

// One of a back end's own passes.
struct Pass {
  const char* name;
  bool (*run)(ir::Function& function,
              const Target& target);  // Returns whether it changed anything.
  bool may_assume = false;            // See ir::Assume.
};

template <bool (*kRun)(ir::Function&)>
bool OnAnyTarget(ir::Function& function, const Target& /*target*/) {
  return kRun(function);
}

// All that a back end adds to compiling. Nothing else in it asks which device it serves.
struct Policy {
  // Its passes, by where in Compile's pipeline they run.
  std::span<const Pass> first;             // Selections are still whole.
  std::span<const Pass> before_merging;    // Products are as the front end wrote them.
  std::span<const Pass> before_expanding;  // Convolutions and their gradients are still whole.
  std::span<const Pass> before_splitting;  // So are reductions.
  std::span<const Pass> last;              // For layouts, which Simplify would undo.

  ir::SplitPolicy splits;
  bool gains_from_quantizing = false;
  // Orders a kernel's loops and sets its schedule, while its numbers are all known.
  Work (*schedule)(Kernel& kernel, bool is_contraction, const Target& target);
  // Makes chains of parts of a path, by filling in their steps. May be null.
  void (*form_chains)(std::span<const PathLink> path, const Target& target) = nullptr;
  // Gathers the different kernels of one wave into fewer, and renumbers the steps. May be null.
  void (*batch)(std::vector<Kernel>& kernels, Wave& wave) = nullptr;
  // Joins fused kernels that only this device can run as one. May be null.
  void (*merge)(const ir::Function& function, std::vector<FusedKernel>& kernels) = nullptr;
};

}  // namespace frit
