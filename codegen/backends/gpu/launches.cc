#include "codegen/backends/gpu/launches.h"

#include <algorithm>

#include "codegen/backends/gpu/launch_block.h"

namespace frit::gpu {
namespace {

constexpr size_t kMaxMembers = 6;
constexpr int kMaxSteps = 64;
// A kernel with more blocks fills the device alone, and should not pay for another's registers.
constexpr int64_t kManyBlocks = 2048;

struct Batch {
  Kernel kernel;
  int steps = 0;
  bool is_large = false;

  bool Takes(const Kernel& other, bool other_is_large) const {
    // Tiles take many registers and much shared memory, which every member would pay for.
    const auto is_tiled = [](const Kernel& k) { return k.schedule.tile_rows > 0; };
    return kernel.members.size() < kMaxMembers && !is_large && !other_is_large &&
           !is_tiled(other) && !is_tiled(kernel.members[0]) &&
           other.schedule.gpu().block_threads == kernel.schedule.gpu().block_threads;
  }
};

bool MayOverwriteParameter(const Kernel& kernel, const Plan& plan, const PlanStep& step) {
  for (size_t i = 0; i < step.buffers.size(); ++i) {
    const int output = step.buffers[i].slot - plan.first_output_slot();
    if (Members(kernel)[step.member].buffers[i].written && output >= 0 &&
        output < std::ssize(plan.outputs) && plan.outputs[output].may_overwrite >= 0) {
      return true;
    }
  }
  return false;
}

int64_t AsWord(const void* address) { return reinterpret_cast<intptr_t>(address); }

}  // namespace

void BatchKernels(std::vector<Kernel>& kernels, Wave& wave) {
  std::vector<std::vector<PlanStep*>> steps(kernels.size());
  for (PlanStep& step : wave) steps[step.kernel].push_back(&step);
  std::vector<Batch> batches;
  for (size_t k = 0; k < kernels.size(); ++k) {
    int64_t blocks = 0;
    for (const PlanStep* step : steps[k]) blocks += step->work.items;
    const bool is_large = blocks > kManyBlocks;
    auto batch = std::ranges::find_if(
        batches, [&](const Batch& b) { return b.Takes(kernels[k], is_large); });
    if (batch == batches.end()) {
      batch = batches.insert(
          batch, {.kernel = {.schedule = {.device = GpuSchedule()}}, .is_large = is_large});
      batch->kernel.schedule.gpu().block_threads = kernels[k].schedule.gpu().block_threads;
    }
    for (PlanStep* step : steps[k]) {
      step->kernel = static_cast<int>(batch - batches.begin());
      step->member = static_cast<int>(batch->kernel.members.size());
      ++batch->steps;
    }
    batch->kernel.members.push_back(std::move(kernels[k]));
  }

  kernels.clear();
  for (Batch& batch : batches) {
    const int fitting = (LaunchBlock::kMaxWords - LaunchBlock::kHeaderWords) /
                        LaunchBlock(batch.kernel).entry_words;
    // Few sizes of launch block, since each is another kernel.
    batch.kernel.schedule.gpu().max_steps =
        std::clamp(fitting, 1, batch.steps <= 4 ? 4 : kMaxSteps);
    kernels.push_back(std::move(batch.steps == 1 ? batch.kernel.members[0] : batch.kernel));
  }
}

std::vector<Launch> GroupIntoLaunches(std::span<const Kernel> kernels, const Plan& plan,
                                      const std::function<bool(const PlanStep&)>& runs_alone) {
  const auto is_sociable = [&](const PlanStep& step) { return !runs_alone || !runs_alone(step); };
  std::vector<Launch> launches;
  for (const Wave& wave : plan.waves) {
    const auto wave_start = std::ssize(launches);
    for (const PlanStep& step : wave) {
      const auto has_room = [&](const Launch& launch) {
        return launch.kernel == step.kernel && is_sociable(step) && is_sociable(*launch.steps[0]) &&
               std::ssize(launch.steps) < kernels[step.kernel].schedule.gpu().max_steps;
      };
      auto launch = std::find_if(launches.begin() + wave_start, launches.end(), has_room);
      if (launch == launches.end())
        launch =
            launches.insert(launch, {step.kernel, static_cast<int>(&wave - plan.waves.data())});
      launch->steps.push_back(&step);
      if (!plan.checks.empty() && MayOverwriteParameter(kernels[step.kernel], plan, step))
        launch->obeys_checks = true;
    }
  }
  return launches;
}

LaunchArguments BindLaunch(const Kernel& kernel, const Launch& launch, std::span<void* const> slots,
                           void* error_word) {
  const LaunchBlock layout(kernel);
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
    entry[LaunchBlock::kMember] = step->member;
    std::ranges::transform(step->buffers, entry + LaunchBlock::kFirstBuffer, address);
    std::ranges::copy(step->parameters,
                      entry + LaunchBlock::kFirstBuffer + std::ssize(step->buffers));
    arguments.blocks += step->work.items;
    entry += layout.entry_words;
  }
  return arguments;
}

}  // namespace frit::gpu
