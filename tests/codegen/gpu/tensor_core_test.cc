#include "codegen/evaluator/evaluator.h"
#include "codegen/gpu/gpu_compiler.h"
#include "codegen/gpu/gpu_target.h"
#include "codegen/gpu/narrow_factors.h"
#include "codegen/gpu/ptxas.h"
#include "codegen/plan/pipeline.h"
#include "codegen/plan/planner.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/runtime/test_gpu.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

TEST(NarrowFactorsTest, LooksThroughMovementAndExactConstants) {
  EXPECT_THAT(R"(
    func(%a: f16[3,2]) {
      %wide = convert %a : f32[3,2]
      %rows = transpose %wide axes=[1,0]
      %b = constant [0.5, -3, 1024] : f32[3]
      %y = dot %rows, %b lhs=[0,1] rhs=[1] : f32[2]
      return %y
    })",
              RewritesTo(gpu::NarrowFactors, R"(
    func(%a: f16[3,2]) {
      %rows = transpose %a axes=[1,0]
      %b = constant [0.5, -3, 1024] : f16[3]
      %y = dot %rows, %b lhs=[0,1] rhs=[1] : f32[2]
      return %y
    })"));
}

TEST(NarrowFactorsTest, KeepsFactorsThatWouldLoseDigits) {
  for (const char* other : {"constant [0.1, 1, 2]", "convert %c", "exp %wide"}) {
    EXPECT_THAT(absl::StrCat(R"(
      func(%a: f16[3], %c: bf16[3]) {
        %wide = convert %a : f32[3]
        %b = )",
                             other, R"( : f32[3]
        %y = dot %wide, %b lhs=[0] rhs=[0] : f32[]
        return %y
      })"),
                IsKeptBy(gpu::NarrowFactors));
  }
}

struct Case {
  const char* name;
  int side;  // Of the tiles that it is meant to reach.
  std::vector<Shape> shapes;
  Value (*body)(const Values&);
};

Value Plain(const Values& x) { return MatMul(x[0], x[1]); }
Value Dense(const Values& x) { return Max(MatMul(x[0], x[1]) + x[2], 0); }
Value Batched(const Values& x) { return Dot(x[0], x[1], {0, 1, 3}, {0, 3, 2}, 3); }
Value BatchedTransposed(const Values& x) { return Dot(x[0], x[1], {0, 3, 1}, {0, 2, 3}, 3); }
Value Convolution(const Values& x) { return SameConv(x[0], x[1], 2); }
Value WeightGradient(const Values& x) { return Dot(x[0], x[1], {2, 0}, {2, 1}, 2); }

const Case kCases[] = {
    {"Unaligned", 32, {{13, 21}, {21, 37}}, Plain},
    {"HalfAligned", 32, {{45, 40}, {40, 38}, {38}}, Dense},
    {"ManySlabs", 32, {{37, 328}, {328, 40}, {37, 40}}, Dense},
    {"MediumTiles", 64, {{16, 70, 200}, {16, 200, 72}}, Batched},
    {"MediumTransposed", 64, {{16, 200, 72}, {16, 76, 200}}, BatchedTransposed},
    {"MediumUnaligned", 64, {{16, 70, 99}, {16, 99, 67}}, Batched},
    {"LargeTiles", 128, {{48, 133, 104}, {48, 104, 136}}, Batched},
    {"LargeTransposed", 128, {{48, 104, 136}, {48, 130, 104}}, BatchedTransposed},
    {"Convolution", 32, {{2, 7, 9, 24}, {3, 3, 24, 16}}, Convolution},
    {"FirstLayer", 32, {{2, 7, 9, 3}, {3, 5, 3, 21}}, Convolution},
    {"WeightGradient", 32, {{2048, 24}, {2048, 40}}, WeightGradient},
};

class TensorCoreTest : public testing::TestWithParam<Case> {
 protected:
  static Function Build(DType dtype) {
    Function function;
    Values parameters;
    for (const Shape& shape : GetParam().shapes) {
      parameters.push_back(Parameter(function, {dtype, shape}, /*stable=*/!parameters.empty()));
    }
    function.AddResult(GetParam().body(parameters).get());
    return function;
  }
};

// The arguments are small integers, so every order of summation gives the same bits.
TEST_P(TensorCoreTest, AgreesExactlyWithTheEvaluator) {
  ASSERT_OK_AND_ASSIGN(const auto device, OpenTestGpu());
  ASSERT_OK_AND_ASSIGN(const auto backend, CreateGpuBackend(*device));
  const DType dtype = GetParam().shapes[0][1] % 2 == 0 ? DType::kFloat16 : DType::kBFloat16;
  const Function function = Build(dtype);
  Random random(1);
  std::vector<Tensor> arguments;
  for (const Shape& shape : GetParam().shapes) {
    std::vector<int64_t> values(NumElements(shape));
    for (int64_t& value : values) value = random.Between(-3, 3);
    arguments.push_back(Tensor::FromIntegers(dtype, shape, values));
  }
  const Runner run = CompiledOn(*backend);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, run(function, arguments));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments)));
}

TEST_P(TensorCoreTest, AssemblesToMatrixInstructionsWithoutSpills) {
  const Target target = *NamedGpuTarget("sm_90");
  Function function = Build(DType::kFloat16);
  Optimize(function, target);
  ASSERT_OK_AND_ASSIGN(const Plan plan, MakePlan(function, target));
  EXPECT_EQ(plan.kernels[0].schedule.tile_rows, GetParam().side);
  ASSERT_OK_AND_ASSIGN(const std::string ptx, gpu::CompileKernel(plan.kernels[0], target, {}));
  EXPECT_THAT(ptx, testing::HasSubstr("mma.sync"));
  const absl::StatusOr<Ptxas> ptxas = Ptxas::Find();
  if (!ptxas.ok()) GTEST_SKIP() << ptxas.status().message();
  ASSERT_OK_AND_ASSIGN(const Cubin cubin, ptxas->Assemble(ptx, target));
  EXPECT_EQ(cubin.spill_bytes + cubin.stack_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(All, TensorCoreTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit::ir
