#include "codegen/plan/policy.h"

#include "codegen/cpu/pack_operands.h"
#include "codegen/cpu/schedule.h"

namespace frit {

const Policy& PolicyFor(const Target& /*target*/) {
  static constexpr Policy kCpu{{}, PackOperands, ScheduleForCpu};
  return kCpu;
}

}  // namespace frit
