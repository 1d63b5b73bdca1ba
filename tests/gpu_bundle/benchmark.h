#pragma once

#include <string>

#include "absl/status/status.h"

namespace frit {

struct GpuBenchmarkOptions {
  std::string filter;     // Only the workloads whose names contain it run.
  bool profiles = false;  // Whether to print each launch's time too.
  // Shrinks everything to what the driver double can run. That checks the benchmarks themselves.
  bool is_small = false;
};

// Prints a row for each workload, with its arguments on the device. Fails if any result differs
// from the CPU back end's.
absl::Status RunGpuBenchmarks(const GpuBenchmarkOptions& options);

}  // namespace frit
