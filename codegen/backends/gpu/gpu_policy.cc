#include "codegen/backends/gpu/attention.h"
#include "codegen/backends/gpu/gpu_backend.h"
#include "codegen/backends/gpu/launches.h"
#include "codegen/backends/gpu/schedule.h"
#include "codegen/backends/gpu/split_scans.h"
#include "codegen/plan/policy.h"

namespace frit {

const Policy& GpuPolicy() {
  static constexpr Pass kLast[] = {{"split_scans", OnAnyTarget<gpu::SplitScans>}};
  static constexpr Policy kPolicy{.last = kLast,
                                  .splits = {.few_row_outputs = 256,
                                             .few_column_outputs = 4096,
                                             .least_block_elements = 1 << 13,
                                             .most_blocks = 1024},
                                  .schedule = ScheduleForGpu,
                                  .batch = gpu::BatchKernels,
                                  .merge = gpu::FuseAttention};
  return kPolicy;
}

}  // namespace frit
