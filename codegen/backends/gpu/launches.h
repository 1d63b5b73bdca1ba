#pragma once

#include <functional>
#include <span>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "runtime/program/script.h"

namespace frit::gpu {

// Lets one launch do many steps of a wave, as when an optimiser updates many small weights. Small
// kernels become the members of one, whose blocks each find their own step.
void BatchKernels(std::vector<Kernel>& kernels, Wave& wave);

// Steps of one wave that share a kernel, and one trip to the device.
struct Launch {
  int kernel = 0;
  int wave = 0;
  std::vector<const PlanStep*> steps;
  // Whether it may overwrite a parameter, and so must not run after a failed check.
  bool obeys_checks = false;
};

// `runs_alone` may be empty.
std::vector<Launch> GroupIntoLaunches(std::span<const Kernel> kernels, const Plan& plan,
                                      const std::function<bool(const PlanStep&)>& runs_alone = {});

struct LaunchArguments {
  std::vector<int64_t> words;  // A LaunchBlock.
  int64_t blocks = 0;          // Zero if there is nothing to do.
};

LaunchArguments BindLaunch(const Kernel& kernel, const Launch& launch, std::span<void* const> slots,
                           void* error_word);

}  // namespace frit::gpu
