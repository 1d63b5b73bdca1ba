#pragma once

#include "codegen/backends/cpu/cpu_policy.h"
#include "codegen/backends/gpu/gpu_policy.h"

namespace frit {

// That of the back end which serves a target.
inline const Policy& PolicyFor(const Target& target) {
  return target.kind == DeviceKind::kGpu ? GpuPolicy() : CpuPolicy();
}

}  // namespace frit
