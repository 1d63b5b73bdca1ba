#include "codegen/backends/cpu/passes/keep_four_bits.h"

#include <gtest/gtest.h>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/composites/arrays.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/base/origin.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

struct NibbleLayer {
  int64_t rows = 1;
  int64_t block = 128;
  int64_t first_term = 0;  // Of the first block, which is then short.
  double code_offset = 8;
  double step_unit = 0.013;

  Function Build() const {
    constexpr int64_t kDepth = 384;
    constexpr int64_t kColumns = 202;
    const Shape table = {kDepth / block, kColumns};
    const auto body = [&](const std::vector<Value>& x) {
      const Value bytes = Convert(x[1] * 60, DType::kInt8);
      const std::vector halves = {(bytes & 15) - code_offset, ((bytes >> 4) & 15) - code_offset};
      const Value codes = Convert(Reshape(Stack(halves, 2), {kDepth, kColumns}), DType::kFloat32);
      const Value groups =
          (Coordinates(x[0].function(), {kDepth}, 0) + static_cast<double>(first_term)) /
          static_cast<double>(block);
      const Value weights = (codes - Gather(Round(x[2] * 3), groups, 0)) *
                            Gather(Round(x[3] * 4) * step_unit, groups, 0);
      return std::vector{MatMul(x[0], weights)};
    };
    return BuildFunction({{rows, kDepth}, {kDepth, kColumns / 2}, table, table}, body, 1);
  }
};

TEST(KeepFourBitsTest, AgreesWithTheExpandedWeights) {
  CpuDevice device(2);
  for (const NibbleLayer& layer :
       {NibbleLayer{}, {.rows = 3, .block = 32}, {.rows = 4, .block = 384}}) {
    const Function function = layer.Build();
    Function narrow = function.Clone();
    ASSERT_TRUE(KeepFourBits(narrow));
    const std::vector<Tensor> arguments = RandomArguments(function);
    ASSERT_OK_AND_ASSIGN(const auto results,
                         CompiledOn (**CreateCpuBackend(device))(narrow, arguments));
    EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments), 2e-5));
  }
}

TEST(KeepFourBitsTest, ChecksWhatItAssumes) {
  for (const NibbleLayer& layer :
       {NibbleLayer{.first_term = 5}, {.code_offset = 7}, {.step_unit = 0.25}}) {
    Function function = layer.Build();
    ASSERT_TRUE(KeepFourBits(function));
    EXPECT_TRUE(IsBrokenAssumption(Evaluate(function, RandomArguments(function)).status()));
  }
}

TEST(KeepFourBitsTest, LeavesManyRowsAndShortBlocks) {
  for (const NibbleLayer& layer : {NibbleLayer{.rows = 64}, {.block = 16}}) {
    Function function = layer.Build();
    EXPECT_FALSE(KeepFourBits(function));
  }
}

}  // namespace
}  // namespace frit::ir
