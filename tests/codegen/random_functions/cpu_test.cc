#include <gtest/gtest.h>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/executable/backend.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

TEST(RandomFunctionsTest, CompiledForTheCpuAgreeWithTheEvaluator) {
  CpuDevice device(3);
  ASSERT_OK_AND_ASSIGN(const auto backend, CreateCpuBackend(device));
  ExpectAgreementOnRandomFunctions(200, CompiledOn(*backend));
}

}  // namespace
}  // namespace frit::ir
