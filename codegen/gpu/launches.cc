#include "codegen/gpu/launches.h"

#include <algorithm>

#include "codegen/gpu/launch_block.h"

namespace frit::gpu {
namespace {

bool MayOverwriteParameter(const Plan& plan, const PlanStep& step) {
  for (size_t i = 0; i < step.buffers.size(); ++i) {
    const int output = step.buffers[i].slot - plan.first_output_slot();
    if (plan.kernels[step.kernel].buffers[i].written && output >= 0 &&
        output < std::ssize(plan.outputs) && plan.outputs[output].may_overwrite >= 0) {
      return true;
    }
  }
  return false;
}

int64_t AsWord(const void* address) { return reinterpret_cast<intptr_t>(address); }

}  // namespace

std::vector<Launch> GroupIntoLaunches(const Plan& plan) {
  std::vector<Launch> launches;
  for (const Wave& wave : plan.waves) {
    const auto wave_start = std::ssize(launches);
    for (const PlanStep& step : wave) {
      const auto has_room = [&](const Launch& launch) {
        return launch.kernel == step.kernel &&
               std::ssize(launch.steps) < plan.kernels[step.kernel].schedule.max_steps;
      };
      auto launch = std::find_if(launches.begin() + wave_start, launches.end(), has_room);
      if (launch == launches.end()) launch = launches.insert(launch, {step.kernel});
      launch->steps.push_back(&step);
      if (!plan.check_errors.empty() && MayOverwriteParameter(plan, step))
        launch->obeys_checks = true;
    }
  }
  return launches;
}

LaunchArguments BindLaunch(const Plan& plan, const Launch& launch, std::span<void* const> slots,
                           void* error_word) {
  const LaunchBlock layout(plan.kernels[launch.kernel]);
  LaunchArguments arguments{std::vector<int64_t>(layout.words(), LaunchBlock::kNoBlock)};
  arguments.words[LaunchBlock::kErrorWord] = AsWord(error_word);
  arguments.words[LaunchBlock::kStopWord] = launch.obeys_checks ? AsWord(error_word) : 0;
  const auto address = [&](const BufferRef& buffer) {
    return AsWord(slots[buffer.slot]) + buffer.offset;
  };
  auto entry = arguments.words.begin() + LaunchBlock::kHeaderWords;
  for (const PlanStep* step : launch.steps) {
    if (step->is_copy && address(step->buffers[0]) == address(step->buffers[1])) continue;
    entry[LaunchBlock::kFirstBlock] = arguments.blocks;
    std::ranges::transform(step->buffers, entry + LaunchBlock::kFirstBuffer, address);
    std::ranges::copy(step->parameters, entry + layout.first_parameter);
    arguments.blocks += step->work.items;
    entry += layout.entry_words;
  }
  return arguments;
}

}  // namespace frit::gpu
