#pragma once

#include "codegen/backends/gpu/gpu_backend.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/test_gpu.h"

namespace frit {

// The process's kernel cache outlives each test, so the device must too.
inline GpuDevice& SessionGpu() {
  static GpuDevice* const kGpu = OpenTestGpu().value().release();
  return *kGpu;
}

inline SessionOptions GpuSessionOptions() {
  return {.create_backend = [](CpuDevice&) { return CreateGpuBackend(SessionGpu()); }};
}

inline TestSession GpuSession(absl::string_view graph, absl::string_view flags = "") {
  return TestSession(graph, flags, GpuSessionOptions());
}

}  // namespace frit
