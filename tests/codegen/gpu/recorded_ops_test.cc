#include "codegen/backends/gpu/gpu_backend.h"
#include "tests/support/codegen/recorded_cases.h"
#include "tests/support/runtime/test_gpu.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

class RecordedOnGpuTest : public testing::TestWithParam<std::filesystem::path> {};

TEST_P(RecordedOnGpuTest, AgreesWithTensorFlow) {
  ASSERT_OK_AND_ASSIGN(const auto device, OpenTestGpu());
  ASSERT_OK_AND_ASSIGN(const auto backend, CreateGpuBackend(*device));
  RecordedCaseRunner runner;
  runner.ExpectCompiledToAgree(GetParam(), *backend);
}

INSTANTIATE_TEST_SUITE_P(, RecordedOnGpuTest, testing::ValuesIn(RecordedFiles()),
                         [](const auto& info) { return info.param.stem().string(); });

}  // namespace
}  // namespace frit
