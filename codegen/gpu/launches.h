#pragma once

#include <span>
#include <vector>

#include "codegen/plan/plan.h"

namespace frit::gpu {

// Steps of one wave that share a kernel, and one trip to the device.
struct Launch {
  int kernel = 0;
  std::vector<const PlanStep*> steps;
  // Whether it may overwrite a parameter, and so must not run after a failed check.
  bool obeys_checks = false;
};

std::vector<Launch> GroupIntoLaunches(const Plan& plan);

struct LaunchArguments {
  std::vector<int64_t> words;  // A LaunchBlock.
  int64_t blocks = 0;          // Zero if there is nothing to do.
};

LaunchArguments BindLaunch(const Plan& plan, const Launch& launch, std::span<void* const> slots,
                           void* error_word);

}  // namespace frit::gpu
