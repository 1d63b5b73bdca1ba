#include <gmock/gmock.h>

#include <set>

#include "absl/strings/match.h"
#include "runtime/device/cpu_device.h"
#include "runtime/ops/op_registry.h"
#include "tests/support/codegen/recorded_cases.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

class RecordedTest : public testing::TestWithParam<std::filesystem::path> {};

TEST_P(RecordedTest, Uncompiled) {
  const RecordedCaseRunner runner;
  for (const RecordedCase& recorded : ReadRecordedCases(GetParam())) {
    EXPECT_TRUE(AgreesWithRecording(runner.RunUncompiled(recorded), recorded));
  }
}

TEST_P(RecordedTest, Compiled) {
  CpuDevice device(2);
  ASSERT_OK_AND_ASSIGN(const std::unique_ptr<Backend> backend, CreateCpuBackend(device));
  RecordedCaseRunner runner;  // Its kernels must not outlive the back end.
  for (const RecordedCase& recorded : ReadRecordedCases(GetParam())) {
    if (!runner.CanCompile(recorded)) continue;
    EXPECT_TRUE(AgreesWithRecording(runner.RunCompiled(recorded, *backend), recorded));
  }
}

INSTANTIATE_TEST_SUITE_P(, RecordedTest, testing::ValuesIn(RecordedFiles()),
                         [](const auto& info) { return info.param.stem().string(); });

TEST(RecordedCoverageTest, EveryLoweredOpHasACaseThatSucceeds) {
  std::set<std::string> covered;
  for (const std::filesystem::path& file : RecordedFiles()) {
    for (const RecordedCase& recorded : ReadRecordedCases(file)) {
      if (recorded.error == absl::StatusCode::kOk) covered.insert(recorded.op);
    }
  }
  const RecordedCaseRunner runner;
  std::vector<std::string> missing;
  for (const auto& [name, def] : runner.registry().ops()) {
    // Frit's own ops are unknown to TensorFlow, and serve ops that it knows.
    if (def.lowering != nullptr && !covered.contains(name) && !absl::StartsWith(name, "_Frit")) {
      missing.push_back(name);
    }
  }
  EXPECT_THAT(missing, testing::IsEmpty());
}

}  // namespace
}  // namespace frit
