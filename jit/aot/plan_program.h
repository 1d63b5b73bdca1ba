#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/kernel/kernel.h"
#include "jit/aot/capture.h"

namespace frit::aot {

// What an Instance runs.
struct PlannedProgram {
  std::string data;             // Weights and constants, and a Program that describes them.
  std::vector<Kernel> kernels;  // All different.
  int64_t workspace_bytes = 0;
};

// Uses up the capture's code.
absl::StatusOr<PlannedProgram> PlanProgram(Capture& capture, const Target& target,
                                           const DumpSink& dump = {});

}  // namespace frit::aot
