#include "codegen/passes/quantize.h"

#include <gtest/gtest.h>

#include <cmath>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

using Mode = Quantization::Mode;
using Values = std::vector<Value>;

Function Layer(const Shape& inputs, const Shape& weights, Value (*body)(Value, Value) = MatMul) {
  return BuildFunction(
      {inputs, weights},
      [&](const Values& x) {
        x[0].function().SetOrigin(std::make_shared<const Origin>("layer", "MatMul"));
        return Values{body(x[0], x[1])};
      },
      /*first_stable=*/1);
}

double RelativeError(const Tensor& got, const Tensor& wanted) {
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < wanted.size(); ++i) {
    error += std::pow(got.DoubleAt(i) - wanted.DoubleAt(i), 2);
    norm += std::pow(wanted.DoubleAt(i), 2);
  }
  return std::sqrt(error / norm);
}

// Of the compiled code, which must also agree with the evaluator on the quantised function.
double ErrorOf(const Function& function, const Quantization& quantization) {
  CpuDevice device(2);
  const std::vector<Tensor> arguments = RandomArguments(function);
  Function quantized = function.Clone();
  Quantize(quantized, quantization);
  const std::vector<Tensor> results = *CompiledOn(**CreateCpuBackend(device))(quantized, arguments);
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(quantized, arguments), 1e-4));
  return RelativeError(results[0], Evaluate(function, arguments)->at(0));
}

// The bounds are a little above what rounding to so many levels must cost.
void ExpectQuantized(const Function& function, const Quantization& quantization, double most) {
  const double error = ErrorOf(function, quantization);
  EXPECT_GT(error, most / 8);
  EXPECT_LT(error, most);
}

Value OfHeads(Value x, Value w) { return Dot(x, w, {0, 1, 4}, {4, 2, 3}, 4); }
Value WeightsFirst(Value x, Value w) { return Dot(w, x, {0, 2}, {1, 2}, 2); }
Value Padded(Value x, Value w) { return SameConv(x, w); }

TEST(QuantizeTest, WeightsAloneAreRoundedForFewRows) {
  for (const int64_t rows : {1, 3}) {
    for (const auto& [mode, most] : {std::pair(Mode::kWeights8, 0.01), {Mode::kWeights4, 0.12}}) {
      ExpectQuantized(Layer({rows, 256}, {256, 300}), {mode}, most);
      ExpectQuantized(Layer({1, rows, 256}, {256, 6, 50}, OfHeads), {mode}, most);
    }
    ExpectQuantized(Layer({rows, 256}, {300, 256}, WeightsFirst), {Mode::kWeights8}, 0.01);
  }
}

TEST(QuantizeTest, BytesServeProductsAndPaddedConvolutions) {
  const Quantization fixed{Mode::kStatic8, {{"layer", {-2, 3}}}};
  for (const Quantization& quantization : {fixed, {Mode::kDynamic8}}) {
    ExpectQuantized(Layer({21, 70}, {70, 50}), quantization, 0.025);
    ExpectQuantized(Layer({2, 9, 64}, {64, 3, 20}, OfHeads), quantization, 0.025);
    ExpectQuantized(Layer({21, 70}, {50, 70}, WeightsFirst), quantization, 0.025);
    ExpectQuantized(Layer({2, 6, 7, 18}, {3, 3, 18, 48}, Padded), quantization, 0.025);
  }
}

TEST(QuantizeTest, AClampServesAsARange) {
  const auto clamped = [](Value x, Value w) {
    return MatMul(Round(Min(Max(x, -0.5), 1) * 170) / 170, w);
  };
  Function function = Layer({21, 70}, {70, 50}, clamped);
  ExpectQuantized(function, {Mode::kStatic8}, 0.025);
  Quantize(function, {Mode::kStatic8});
  for (const Instruction* op : function.instructions()) {
    if (op->opcode == Opcode::kReduce) EXPECT_EQ(op->operand(0).type.shape, (Shape{70, 50}));
  }
}

TEST(QuantizeTest, ZerosGiveZeros) {
  for (const Mode mode : {Mode::kWeights8, Mode::kWeights4, Mode::kDynamic8}) {
    Function function = Layer({1, 256}, {256, 256});
    ASSERT_TRUE(Quantize(function, {mode}));
    for (const int zeroed : {0, 1}) {
      std::vector<Tensor> arguments = RandomArguments(function);
      std::ranges::fill(arguments[zeroed].mutable_elements<float>(), 0.0F);
      EXPECT_EQ(std::ranges::count(Evaluate(function, arguments)->at(0).elements<float>(), 0.0F),
                256);
    }
  }
}

TEST(QuantizeTest, LeavesWhatChangesWhatIsKeptAndWhatWouldNotGain) {
  const auto changes = [](Function function, const Quantization& quantization) {
    return Quantize(function, quantization);
  };
  EXPECT_FALSE(changes(BuildFunction({{21, 70}, {70, 50}},
                                     [](const Values& x) { return Values{MatMul(x[0], x[1])}; }),
                       {Mode::kDynamic8}));
  EXPECT_FALSE(
      changes(Layer({21, 70}, {70, 50}), {.mode = Mode::kDynamic8, .kept_nodes = {"layer"}}));
  EXPECT_FALSE(changes(Layer({64, 256}, {256, 256}), {Mode::kWeights8}));
  EXPECT_FALSE(changes(Layer({4096, 64}, {64, 4}), {Mode::kDynamic8}));
}

TEST(QuantizeTest, FourBitWeightsStayInASixthOfTheMemory) {
  for (const int64_t rows : {1, 4}) {
    const Program program = *Compile({Layer({rows, 1024}, {1024, 512})}, *NamedCpuTarget("haswell"),
                                     {.quantization = {Mode::kWeights4}});
    int64_t bytes = 0;
    for (const Kernel& kernel : KernelsOfSteps(program)) {
      for (const KernelBuffer& buffer : kernel.buffers) {
        if (buffer.elements > rows * 1024) bytes += buffer.elements * ByteWidth(buffer.dtype);
      }
    }
    EXPECT_LT(bytes, 1024 * 512 * 4 / 6);
  }
}

}  // namespace
}  // namespace frit::ir
