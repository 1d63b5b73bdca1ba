#include "codegen/backends/gpu/attention.h"
#include "codegen/backends/gpu/gpu_backend.h"
#include "codegen/backends/gpu/launches.h"
#include "codegen/backends/gpu/pad_factors.h"
#include "codegen/backends/gpu/recompute_scores.h"
#include "codegen/backends/gpu/scatters.h"
#include "codegen/backends/gpu/schedule.h"
#include "codegen/backends/gpu/scores.h"
#include "codegen/backends/gpu/sorts.h"
#include "codegen/backends/gpu/split_scans.h"
#include "codegen/plan/policy.h"

namespace frit {

const Policy& GpuPolicy() {
  static constexpr Pass kFirst[] = {{"select_in_blocks", OnAnyTarget<gpu::SelectInBlocks>}};
  static constexpr Pass kBeforeExpanding[] = {{"group_scatters", OnAnyTarget<gpu::GroupScatters>},
                                              {"sort_in_blocks", OnAnyTarget<gpu::SortInBlocks>}};
  static constexpr Pass kBeforeSplitting[] = {
      {"turn_weighted_sums", OnAnyTarget<gpu::TurnWeightedSums>}};
  static constexpr Pass kLast[] = {{"split_scans", OnAnyTarget<gpu::SplitScans>},
                                   {"pad_factors", OnAnyTarget<gpu::PadFactors>},
                                   {"recompute_scores", gpu::RecomputeScores}};
  static constexpr Policy kPolicy{.first = kFirst,
                                  .before_expanding = kBeforeExpanding,
                                  .before_splitting = kBeforeSplitting,
                                  .last = kLast,
                                  .splits = {.few_row_outputs = 256,
                                             .few_column_outputs = 4096,
                                             .least_block_elements = 1 << 13,
                                             .most_blocks = 1024,
                                             .most_partial_products = 1 << 23},
                                  .schedule = ScheduleForGpu,
                                  .batch = gpu::BatchKernels,
                                  .merge = gpu::FuseAttention};
  return kPolicy;
}

}  // namespace frit
