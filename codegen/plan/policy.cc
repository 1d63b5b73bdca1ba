#include "codegen/plan/policy.h"

#include "codegen/cpu/chains.h"
#include "codegen/cpu/pack_operands.h"
#include "codegen/cpu/schedule.h"
#include "codegen/cpu/winograd.h"
#include "codegen/gpu/attention.h"
#include "codegen/gpu/launches.h"
#include "codegen/gpu/narrow_factors.h"
#include "codegen/gpu/schedule.h"
#include "codegen/gpu/split_scans.h"

namespace frit {

const Policy& PolicyFor(const Target& target) {
  static constexpr Policy kCpu{{},     UseWinograd, PackOperands, ScheduleForCpu, cpu::FormChains,
                               nullptr};
  static constexpr Policy kGpu{{.few_row_outputs = 256,
                                .few_column_outputs = 4096,
                                .least_block_elements = 1 << 13,
                                .most_blocks = 1024},
                               nullptr,
                               [](ir::Function& function, const Target&) {
                                 const bool has_split = gpu::SplitScans(function);
                                 return gpu::NarrowFactors(function) || has_split;
                               },
                               ScheduleForGpu,
                               nullptr,
                               gpu::BatchKernels,
                               gpu::FuseAttention};
  return target.kind == DeviceKind::kGpu ? kGpu : kCpu;
}

}  // namespace frit
