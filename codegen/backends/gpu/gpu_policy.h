#pragma once

#include "codegen/plan/policy.h"

namespace frit {

const Policy& GpuPolicy();

}  // namespace frit
