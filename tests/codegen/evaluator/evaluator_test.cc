#include "codegen/evaluator/evaluator.h"

#include "codegen/evaluator/fold.h"
#include "codegen/ir/builder.h"
#include "runtime/device/thread_pool.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

constexpr DType kF64 = DType::kFloat64;

std::vector<Tensor> ResultsOf(const Function& function) {
  return Evaluate(function, RandomArguments(function)).value();
}

// A convolution from its definition: for each tap and group, a slice times the filter's matrix.
Value ConvolveBySlices(Value x, Value filter, const ConvAttrs& conv, const Shape& shape) {
  const Window& w = conv.window;
  x = Pad(x, 0.0, {0, w.low[0], w.low[1], 0}, {0, w.high[0], w.high[1], 0});
  const int64_t channels = filter.dim(2);
  const int64_t features = filter.dim(3) / conv.groups;
  std::vector<Value> groups(conv.groups);
  for (int64_t g = 0; g < conv.groups; ++g) {
    for (int64_t i = 0; i < filter.dim(0); ++i) {
      for (int64_t j = 0; j < filter.dim(1); ++j) {
        const Value pixels =
            Slice(x, {0, i * w.dilations[0], j * w.dilations[1], g * channels},
                  {shape[0], shape[1], shape[2], channels}, {1, w.strides[0], w.strides[1], 1});
        const Value matrix = Slice(filter, {i, j, 0, g * features}, {1, 1, channels, features});
        const Value term =
            ReduceSum(Reshape(pixels, {shape[0], shape[1], shape[2], channels, 1}) * matrix, {3});
        groups[g] = groups[g] ? groups[g] + term : term;
      }
    }
  }
  return Concat(groups, 3);
}

TEST(EvaluatorTest, ConvolutionMatchesItsDefinitionAndItsGradientsAreItsAdjoints) {
  for (const int64_t groups : {1, 2, 6}) {
    const ConvAttrs conv{{.strides = {2, 1}, .dilations = {1, 2}, .low = {1, 2}, .high = {0, 3}},
                         groups};
    Function f;
    const Value x = Parameter(f, {kF64, {3, 13, 17, 6}});
    const Value filter = Parameter(f, {kF64, {3, 2, 6 / groups, 12}});
    const Value y = Conv(x, filter, conv);
    const Value dy = Parameter(f, y.type());
    const auto inner = [](Value a, Value b) { return ReduceSum(a * b, {0, 1, 2, 3}); };
    for (const Value result : {y, ConvolveBySlices(x, filter, conv, y.shape()), inner(y, dy),
                               inner(x, ConvInputGrad(dy, filter, x.shape(), conv)),
                               inner(filter, ConvFilterGrad(x, dy, filter.shape(), conv))}) {
      f.AddResult(result.get());
    }
    const std::vector<Tensor> results = ResultsOf(f);
    EXPECT_TRUE(TensorsAgree(results[0], results[1], 1e-13)) << groups;
    EXPECT_TRUE(TensorsAgree(results[3], results[2], 1e-11)) << groups;
    EXPECT_TRUE(TensorsAgree(results[4], results[2], 1e-11)) << groups;
  }
}

TEST(EvaluatorTest, DotOfSeveralTilesMatchesItsDefinition) {
  Function f;
  const Value a = Parameter(f, {kF64, {2, 259, 3}});
  const Value b = Parameter(f, {kF64, {2, 3, 261}});
  f.AddResult(ReduceSum(Reshape(a, {2, 259, 3, 1}) * Reshape(b, {2, 1, 3, 261}), {2}).get());
  f.AddResult(Dot(a, b, {0, 1, 3}, {0, 3, 2}, 3).get());
  f.AddResult(Dot(a, Transpose(b, {0, 2, 1}), {0, 1, 3}, {0, 2, 3}, 3).get());
  const std::vector<Tensor> results = ResultsOf(f);
  EXPECT_TRUE(TensorsAgree(results[1], results[0], 1e-14));
  EXPECT_TRUE(TensorsAgree(results[2], results[0], 1e-14));
}

TEST(EvaluatorTest, LongSumsStayAccurate) {
  Function f;
  const Value tenths = Broadcast(Scalar(f, DType::kFloat32, 0.1), {1000003}, {});
  f.AddResult(ReduceSum(tenths, {0}).get());
  f.AddResult(Dot(tenths, FullLike(tenths, 1), {0}, {0}, 0).get());
  const std::vector<Tensor> results = ResultsOf(f);
  EXPECT_NEAR(results[0].DoubleAt(0), 100000.3, 0.05);
  EXPECT_NEAR(results[1].DoubleAt(0), 100000.3, 1);
}

TEST(EvaluatorTest, ThreadsDoNotChangeAnyBit) {
  const Function f = ParseOrThrow(R"(
    func(%x: f32[4,40,41,24], %w: f32[3,3,24,24], %bias: f32[24]) {
      %y = conv %x, %w low=[1,1] high=[1,1]
      %b = broadcast %bias axes=[3] : f32[4,40,41,24]
      %z = add %y, %b
      %dx = conv_input_grad %z, %w low=[1,1] high=[1,1] : f32[4,40,41,24]
      %dw = conv_filter_grad %x, %z low=[1,1] high=[1,1] : f32[3,3,24,24]
      %t = transpose %z axes=[3,1,0,2]
      %sum = reduce %t axes=[0,1,2,3]
      %gram = dot %x, %z lhs=[4,5,0,1] rhs=[4,5,2,3] : f32[41,24,41,24]
      return %dx, %dw, %t, %sum, %gram
    })");
  const std::vector<Tensor> arguments = RandomArguments(f);
  ThreadPool pool(3);
  EXPECT_TRUE(TensorsAgree(Evaluate(f, arguments, &pool).value(), Evaluate(f, arguments).value()));
}

TEST(EvaluatorTest, FirstFailedCheckGivesItsOriginAndDetails) {
  Function f;
  const Value x = Constant(f, Tensor::Of<int32_t>({2, 3}, {1, 2, 3, 4, 9, 8}));
  const Value limit = Scalar(f, DType::kInt32, 5);
  Check(Lt(x, 10), absl::StatusCode::kInternal, "holds");
  f.SetOrigin(std::make_shared<const Origin>(Origin{"lookup", "Op"}));
  Check(Lt(x, limit), absl::StatusCode::kOutOfRange, "x[{index}] = {1} >= {2} in {{{1:3}}",
        std::vector{x, limit});
  Check(Lt(x, 0), absl::StatusCode::kInternal, "comes later");
  const absl::Status error = Evaluate(f, {}).status();
  EXPECT_EQ(error.code(), absl::StatusCode::kOutOfRange);
  EXPECT_EQ(error.message(), "node 'lookup' (Op): x[1,1] = 9 >= 5 in {1 2 3...}");
  EXPECT_EQ(BlamedNode(error), "lookup");
}

TEST(EvaluatorTest, WrongArgumentsAndImpossibleAllocationsAreErrors) {
  const Function f =
      ParseOrThrow("func(%x: f32[]) { %y = broadcast %x : f32[1000000,1000000,10000] return %y }");
  EXPECT_THAT(Evaluate(f, {}),
              FailsWith(absl::StatusCode::kInvalidArgument, "expected 1 arguments"));
  EXPECT_THAT(Evaluate(f, std::vector{Tensor::Scalar(1.0)}),
              FailsWith(absl::StatusCode::kInvalidArgument, "must be f32[], got f64[]"));
  EXPECT_THAT(Evaluate(f, std::vector{Tensor::Scalar(1.0F)}),
              FailsWith(absl::StatusCode::kResourceExhausted, "[1000000,1000000,10000]"));
}

TEST(EvaluatorTest, EvaluateConstantNeedsOnlyWhatTheValueDependsOn) {
  Function f;
  const Value x = Parameter(f, {DType::kInt32, {}});
  const Value known = ReduceSum(Iota(f, {DType::kInt32, {5}}, 0) * 2, {0});
  EXPECT_EQ(EvaluateConstant(*known.get())->IntegerAt(0), 20);
  EXPECT_THAT(EvaluateConstant(*(known + x).get()),
              FailsWith(absl::StatusCode::kFailedPrecondition, "parameter"));
}

}  // namespace
}  // namespace frit::ir
