#pragma once

#include "codegen/plan/policy.h"

namespace frit {

const Policy& CpuPolicy();

}  // namespace frit
