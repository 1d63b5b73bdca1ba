#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/ptxas.h"
#include "tests/codegen/gpu/gpu_fixture.h"
#include "tests/support/codegen/compiled_runner.h"

namespace frit::ir {
namespace {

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
Value FilterGradient(const Values& x) {
  return ConvFilterGrad(x[0], x[1], {3, 3, x[0].dim(3), x[1].dim(3)},
                        {{.low = {1, 1}, .high = {1, 1}}});
}
// Its indices must divide, since its axes cut across those of the array.
Value OfAView(const Values& x) {
  return MatMul(Reshape(Transpose(x[0], {1, 0, 2}), {21, 110}), x[1]);
}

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
    {"FilterGradient", 32, {{3, 5, 7, 16}, {3, 5, 7, 24}}, FilterGradient},
    {"FirstFilterGradient", 32, {{2, 6, 7, 3}, {2, 6, 7, 9}}, FilterGradient},
    {"View", 32, {{7, 30, 11}, {110, 24}}, OfAView},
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
  const std::vector<Tensor> arguments = SmallIntegersFor(function);
  const Runner run = CompiledOn(*backend);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, run(function, arguments));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments)));
}

TEST_P(TensorCoreTest, AssemblesToMatrixInstructionsWithoutSpills) {
  const Target target = *NamedGpuTarget("sm_90");
  ASSERT_OK_AND_ASSIGN(const Program program, Compile({Build(DType::kFloat16)}, target));
  const Kernel& kernel = *std::ranges::max_element(
      program.kernels, {}, [](const Kernel& k) { return k.schedule.tile_rows; });
  EXPECT_EQ(kernel.schedule.tile_rows, GetParam().side);
  ASSERT_OK_AND_ASSIGN(const std::string ptx, gpu::CompileKernel(kernel, target, {}));
  EXPECT_THAT(ptx, testing::HasSubstr("mma.sync"));
  const absl::StatusOr<Ptxas> ptxas = Ptxas::Find();
  if (!ptxas.ok()) GTEST_SKIP() << ptxas.status().message();
  ASSERT_OK_AND_ASSIGN(const Cubin cubin, ptxas->Assemble(ptx, target));
  EXPECT_EQ(cubin.spill_bytes + cubin.stack_bytes, 0);
}

TEST_F(GpuTest, OddWidthsOfLargeProductsArePaddedToVectors) {
  for (const std::vector<Shape>& shapes :
       {std::vector<Shape>{{130, 136}, {136, 131}}, {{136, 131}, {131, 136}}}) {
    const Function function =
        FunctionOf({{DType::kFloat16, shapes[0]}, {DType::kFloat16, shapes[1]}},
                   [](const Values& x) { return Values{Plain(x)}; });
    const Program program = ProgramFor(function.Clone());
    const auto product = std::ranges::find(program.kernels, Schedule::Style::kProduct,
                                           [](const Kernel& k) { return k.schedule.style; });
    ASSERT_NE(product, program.kernels.end());
    EXPECT_EQ(std::ranges::count(product->nodes, true, &KernelNode::aligned), 3)
        << KernelText(*product);
    EXPECT_TRUE(Agrees(function, SmallIntegersFor(function)));
  }
}

INSTANTIATE_TEST_SUITE_P(All, TensorCoreTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit::ir
