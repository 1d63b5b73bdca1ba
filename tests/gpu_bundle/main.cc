#include <gmock/gmock.h>

#include <iostream>

#include "absl/strings/strip.h"
#include "tests/gpu_bundle/benchmark.h"

// Runs the tests, or with --benchmark[=NAME] [--profile|--small] the workloads whose names contain
// NAME.
int main(int argc, char** argv) {
  absl::string_view filter = argc > 1 ? argv[1] : "";
  if (!absl::ConsumePrefix(&filter, "--benchmark")) {
    testing::InitGoogleMock(&argc, argv);
    return RUN_ALL_TESTS();
  }
  absl::ConsumePrefix(&filter, "=");
  const absl::string_view mode = argc > 2 ? argv[2] : "";
  const absl::Status status =
      frit::RunGpuBenchmarks({std::string(filter), mode == "--profile", mode == "--small"});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
