#include <gmock/gmock.h>

#include "codegen/backends/cpu/cpu_backend.h"
#include "runtime/device/cpu_device.h"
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
  runner.ExpectCompiledToAgree(GetParam(), *backend);
}

INSTANTIATE_TEST_SUITE_P(, RecordedTest, testing::ValuesIn(RecordedFiles()),
                         [](const auto& info) { return info.param.stem().string(); });

}  // namespace
}  // namespace frit
