// Attention, transposes, scatters, long scans and TF32: that each gets its own kind of kernel, and
// that this agrees with the evaluator and assembles.

#include <array>
#include <cmath>

#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/ptxas.h"
#include "tests/codegen/gpu/gpu_fixture.h"
#include "tests/support/codegen/compiled_runner.h"

namespace frit::ir {
namespace {

using enum DType;

struct TiledCase {
  const char* name;
  const char* mark;  // What the text of one of its kernels holds.
  std::vector<Shape> shapes;
  Value (*body)(const Values&);
  DType dtype = kFloat32;
  double tolerance = 0;

  Function Build() const {
    Function function;
    Values parameters;
    for (const Shape& shape : shapes) parameters.push_back(Parameter(function, {dtype, shape}));
    function.AddResult(body(parameters).get());
    return function;
  }
};

// As TensorFlow's op is lowered.
Value Probabilities(Value logits) {
  const Value x = Convert(logits, kFloat32);
  const Value weights = Exp(x - ReduceMax(x, {x.rank() - 1}, kKeepDims));
  return Convert(weights * (1 / ReduceSum(weights, {x.rank() - 1}, kKeepDims)), logits.dtype());
}

// These take [batch, length, width].
Value Scores(const Values& x) {
  return Convert(Dot(x[0], x[1], {0, 1, 3}, {0, 2, 3}, 3), x[0].dtype()) * 0.125;
}
Value Mix(Value weights, Value values) {
  return Convert(Dot(weights, values, {0, 1, 3}, {0, 3, 2}, 3), values.dtype());
}
Value Plain(const Values& x) { return Mix(Probabilities(Scores(x)), x[2]); }
Value Biased(const Values& x) { return Tanh(Mix(Probabilities(Scores(x) + x[3]), x[2]) + x[4]); }

// Early queries see no key in the first tiles, and the last sees none at all.
Value Masked(const Values& x) {
  const Value scores = Scores(x);
  const auto position = [&](int axis) {
    return Iota(scores.function(), {kInt32, scores.shape()}, axis);
  };
  return Mix(Probabilities(Select(Gt(position(2), position(1) * 4 + 33), scores, -INFINITY)), x[2]);
}

Value Dropout(const Values& x) {
  return Mix(Select(Gt(x[3], -1), Probabilities(Scores(x)) * 1.25, 0), x[2]);
}

Value WithoutMaximum(const Values& x) {
  const Value weights = Exp(Scores(x) * 1.5 - 1);
  return Mix(weights / ReduceSum(weights, {2}, kKeepDims), x[2]);
}

// [batch, length, heads, width], with two heads of queries to each of keys.
Value GroupedHeads(const Values& x) {
  const Value scores = Dot(x[0], x[1], {0, 3, 1, 2, 5}, {0, 4, 1, 5}, 5);
  return Dot(Probabilities(scores * 0.25), x[2], {0, 2, 3, 1, 5}, {0, 5, 2, 4}, 5);
}

Value TransposedKeys(const Values& x) {
  return Dot(Probabilities(Dot(x[0], x[1], {0, 1, 3}, {0, 3, 2}, 3) * 0.25), x[2], {0, 1, 3},
             {0, 2, 3}, 3);
}

// As JAX writes it.
Value QueriesLast(const Values& x) {
  return Transpose(Dot(x[2], Probabilities(Scores(x)), {0, 3, 1}, {0, 2, 3}, 3), {0, 2, 1});
}

Value Flip(const Values& x) { return Transpose(x[0], {0, 2, 1}); }
Value FlipAndAdd(const Values& x) { return Max(Flip(x) + x[1], Transpose(x[2], {0, 2, 1})) * x[3]; }

// A few indices are out of range. Sums of these floats depend on their order.
template <Opcode kCombine>
Value Scattered(const Values& x) {
  const Value rows = Convert((x[1] + 1.9) * (static_cast<double>(x[0].dim(0)) / 3.8), kInt32);
  return Scatter(x[0], rows, Abs(x[2]), kCombine);
}

Value RunningSum(const Values& x) { return Scan(Opcode::kAdd, Convert(x[0] * 99, kInt32), 1); }
Value RunningMaximum(const Values& x) { return Scan(Opcode::kMax, x[0], 1); }

constexpr const char* kAttention = "schedule attention";
constexpr const char* kTransposed = "transposed=1";
constexpr const char* kDealt = "blocks=[$";

const TiledCase kCases[] = {
    {"Attention", kAttention, {{2, 70, 24}, {2, 75, 24}, {2, 75, 20}}, Plain, kFloat32, 1e-5},
    {"WideHeads", kAttention, {{1, 37, 128}, {1, 21, 128}, {1, 21, 128}}, Plain, kFloat32, 1e-5},
    {"OddDepth", kAttention, {{3, 9, 7}, {3, 11, 7}, {3, 11, 6}}, Plain, kFloat32, 1e-5},
    {"Biased",
     kAttention,
     {{2, 19, 8}, {2, 37, 8}, {2, 37, 12}, {19, 37}, {12}},
     Biased,
     kFloat32,
     1e-5},
    {"Masked", kAttention, {{1, 13, 8}, {1, 81, 8}, {1, 81, 8}}, Masked, kFloat32, 1e-5},
    {"Dropout",
     kAttention,
     {{2, 9, 8}, {2, 35, 8}, {2, 35, 8}, {2, 9, 35}},
     Dropout,
     kFloat32,
     1e-5},
    {"GroupedHeads",
     kAttention,
     {{2, 11, 3, 2, 8}, {2, 13, 3, 8}, {2, 13, 3, 10}},
     GroupedHeads,
     kFloat32,
     1e-5},
    {"TransposedKeys",
     kAttention,
     {{2, 11, 12}, {2, 12, 35}, {2, 10, 35}},
     TransposedKeys,
     kFloat32,
     1e-5},
    {"QueriesLast", kAttention, {{2, 19, 8}, {2, 37, 8}, {2, 37, 12}}, QueriesLast, kFloat32, 1e-5},
    {"HalfAttention", kAttention, {{2, 70, 64}, {2, 139, 64}, {2, 139, 64}}, Plain, kFloat16, 2e-3},
    {"HalfWideHeads",
     kAttention,
     {{1, 37, 128}, {1, 45, 128}, {1, 45, 128}},
     Plain,
     kFloat16,
     2e-3},
    {"BFloatUnaligned",
     kAttention,
     {{2, 19, 21}, {2, 70, 21}, {2, 70, 18}, {70}, {18}},
     Biased,
     kBFloat16,
     2e-2},
    {"OtherNormalization",
     "schedule product",
     {{2, 19, 8}, {2, 37, 8}, {2, 37, 12}},
     WithoutMaximum,
     kFloat32,
     1e-5},
    {"Transpose", kTransposed, {{3, 37, 70}}, Flip},
    {"FewColumns", kTransposed, {{2, 3, 301}}, Flip, kFloat16},
    {"FewRows", kTransposed, {{2, 301, 9}}, Flip, kFloat64},
    {"Bools", kTransposed, {{1, 40, 33}}, Flip, kBool},
    {"TransposesWithWork", kTransposed, {{2, 35, 41}, {2, 41, 35}, {2, 35, 41}, {35}}, FlipAndAdd},
    {"ScatterAdd", kDealt, {{50, 37}, {203}, {203, 37}}, Scattered<Opcode::kAdd>},
    {"ScatterIntoFewRows", kDealt, {{3}, {333}, {333}}, Scattered<Opcode::kSub>},
    {"LastUpdateWins", kDealt, {{9, 5}, {130}, {130, 5}}, Scattered<Opcode::kCopy>, kFloat16},
    {"LongScan", "scan", {{2, 9001}}, RunningSum},
    {"LongColumnScan", "scan", {{1, 300, 3}}, RunningMaximum},
};

void ExpectNoSpills(const Program& program, const Target& target) {
  const absl::StatusOr<Ptxas> ptxas = Ptxas::Find();
  if (!ptxas.ok()) GTEST_SKIP() << ptxas.status().message();
  for (const Kernel& kernel : program.kernels) {
    ASSERT_OK_AND_ASSIGN(const std::string ptx, gpu::CompileKernel(kernel, target, {}));
    ASSERT_OK_AND_ASSIGN(const Cubin cubin, ptxas->Assemble(ptx, target));
    EXPECT_EQ(cubin.spill_bytes + cubin.stack_bytes, 0) << KernelText(kernel);
  }
}

class TiledKernelsTest : public testing::TestWithParam<TiledCase> {};

TEST_P(TiledKernelsTest, AgreesWithTheEvaluator) {
  ASSERT_OK_AND_ASSIGN(const auto device, OpenTestGpu());
  ASSERT_OK_AND_ASSIGN(const auto backend, CreateGpuBackend(*device));
  const Function function = GetParam().Build();
  const std::vector<Tensor> arguments = RandomArguments(function);
  const Runner run = CompiledOn(*backend);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, run(function, arguments));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments), GetParam().tolerance));
}

TEST_P(TiledKernelsTest, AssemblesItsKindOfKernel) {
  const Target target = *NamedGpuTarget("sm_80");
  const Program program = ProgramFor(GetParam().Build(), target);
  EXPECT_THAT(PlanText(program, MainPlan(program)), testing::HasSubstr(GetParam().mark));
  ExpectNoSpills(program, target);
}

INSTANTIATE_TEST_SUITE_P(All, TiledKernelsTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

TEST(FuseAttentionTest, ScoresNeedNoMemoryUnlessSomethingElseReadsThem) {
  const Target target = *NamedGpuTarget("sm_90");
  const std::vector<Shape> shapes(3, {12, 4096, 64});
  const Program fused =
      ProgramFor(BuildFunction(shapes, [](const Values& x) { return Values{Plain(x)}; }), target);
  EXPECT_EQ(fused.kernels.size(), 1);
  EXPECT_EQ(fused.script.arena_bytes, 0);
  const auto with_weights = [](const Values& x) {
    return Values{Plain(x), Probabilities(Scores(x))};
  };
  EXPECT_EQ(ProgramFor(BuildFunction(shapes, with_weights), target).kernels.size(), 3);
}

Function CausalAttention(DType dtype, double fill, bool is_masked = true) {
  return FunctionOf(std::vector<Type>(3, {dtype, {1, 320, 16}}), [&](const Values& x) {
    const Value scores = Scores(x);
    const auto position = [&](int axis) {
      return Iota(scores.function(), {kInt32, scores.shape()}, axis);
    };
    const Value is_seen = Le(position(2), position(1) + (is_masked ? 0 : 320));
    return Values{Mix(Probabilities(Select(is_seen, scores, fill)), x[2])};
  });
}

TEST_F(OnTheDoubleTest, AttentionSkipsTheTilesThatAMaskHides) {
  for (const auto& [dtype, fill, tolerance] :
       {std::tuple(kFloat32, -1e9, 1e-5), std::tuple(kFloat16, -HUGE_VAL, 2e-3)}) {
    const std::vector<Tensor> arguments = RandomArguments(CausalAttention(dtype, fill));
    EXPECT_LT(
        WorkOf(CausalAttention(dtype, fill), arguments, tolerance),
        0.8 * WorkOf(CausalAttention(dtype, fill, /*is_masked=*/false), arguments, tolerance));
  }
}

TEST_F(GpuTest, HiddenKeysCountWhereTheyWouldUnfused) {
  std::vector<Tensor> arguments = RandomArguments(CausalAttention(kFloat32, -3));
  EXPECT_TRUE(Agrees(CausalAttention(kFloat32, -3), arguments, 1e-5));
  arguments[2].mutable_elements<float>()[300 * 16 + 5] = INFINITY;
  EXPECT_TRUE(Agrees(CausalAttention(kFloat32, -1e9), arguments, 1e-5));
}

TEST(SplitScansTest, ManyThreadsShareALongScan) {
  const Program program = ProgramFor(
      BuildFunction({{1, 1 << 20}}, [](const Values& x) { return Values{RunningMaximum(x)}; }),
      *NamedGpuTarget("sm_90"));
  EXPECT_GE(MainPlan(program).waves[0][0].work.items, 128);
}

struct Tf32Case {
  Shape lhs;
  Shape rhs;
  bool is_transposed;
};

class Tf32Test : public testing::TestWithParam<Tf32Case> {};

// Each factor is a whole number, off by less than TF32 can hold, and in either direction.
TEST_P(Tf32Test, RoundsFactorsToNearestOnlyIfAllowed) {
  const auto multiply = [](const Values& x) {
    return GetParam().is_transposed ? Values{Dot(x[0], x[1], {0, 3, 1}, {0, 2, 3}, 3)}
                                    : Values{Mix(x[0], x[1])};
  };
  const auto build = [&] { return BuildFunction({GetParam().lhs, GetParam().rhs}, multiply); };
  Random random(1);
  std::vector<Tensor> whole;
  std::vector<Tensor> nearly;
  for (const Shape& shape : {GetParam().lhs, GetParam().rhs}) {
    std::vector<double> values(NumElements(shape));
    for (double& value : values) value = static_cast<double>(random.Between(-3, 3));
    whole.push_back(Tensor::FromDoubles(kFloat32, shape, values));
    for (double& value : values) value *= 1 + random.Uniform(-1e-4, 1e-4);
    nearly.push_back(Tensor::FromDoubles(kFloat32, shape, values));
  }
  ASSERT_OK_AND_ASSIGN(const auto device, OpenTestGpu());
  ASSERT_OK_AND_ASSIGN(const auto backend, CreateGpuBackend(*device));
  Target target = backend->target();
  EXPECT_FALSE(ProgramFor(build(), target).kernels[0].schedule.gpu().tensor_cores);
  target.allows_tf32 = true;
  ASSERT_OK_AND_ASSIGN(const auto executable, LoadProgram(ProgramFor(build(), target), *backend));
  const std::array<const Tensor, 2> factors = {*TransferTo(*device, nearly[0]),
                                               *TransferTo(*device, nearly[1])};
  Tensor product;
  ASSERT_OK(executable->Run(std::array{factors.data(), &factors[1]}, {&product, 1}));
  EXPECT_TRUE(TensorsAgree(*TransferToHost(product), Evaluate(build(), whole)->front()));
  ExpectNoSpills(ProgramFor(build(), target), target);
}

INSTANTIATE_TEST_SUITE_P(All, Tf32Test,
                         testing::Values(Tf32Case{{1, 13, 21}, {1, 21, 37}, false},
                                         Tf32Case{{1, 37, 100}, {1, 100, 40}, false},
                                         Tf32Case{{16, 52, 72}, {16, 76, 52}, true},
                                         Tf32Case{{16, 35, 70}, {16, 67, 35}, true},
                                         Tf32Case{{48, 133, 36}, {48, 36, 132}, false}));

}  // namespace
}  // namespace frit::ir
