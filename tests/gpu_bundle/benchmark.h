#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace frit {

// Prints a row for each workload whose name contains `filter`, with its arguments on the device,
// and each launch's time too if `profiles`. Fails if any result differs from the CPU back end's.
absl::Status RunGpuBenchmarks(absl::string_view filter, bool profiles);

}  // namespace frit
