#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "absl/strings/substitute.h"
#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/cpu/passes/select_by_insertion.h"
#include "codegen/backends/cpu/passes/select_from_products.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

void ExpectCompiledToGive(const Function& compiled, const Function& reference,
                          const std::vector<Tensor>& arguments) {
  CpuDevice device(2);
  const auto backend = *CreateCpuBackend(device);
  ASSERT_OK_AND_ASSIGN(const auto results, CompiledOn (*backend)(compiled, arguments));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(reference, arguments), 0));
}

std::string SelectionOf(const char* dtype, int length, int count) {
  return absl::Substitute("func(%x: $0[3,$1]) { %r = largest %x : i32[3,$2] return %r }", dtype,
                          length, count);
}

TEST(SelectByInsertionTest, GivesTheEvaluatorsPositions) {
  for (const char* dtype : {"u8", "i32", "f16", "f32"}) {
    for (const auto& [length, count] : {std::pair(19, 9), {700, 52}, {515, 256}, {4099, 17}}) {
      const std::string text = SelectionOf(dtype, length, count);
      SCOPED_TRACE(text);
      EXPECT_THAT(text, LosesOpcode(SelectByInsertion, Opcode::kLargest));
      const Function function = ParseOrThrow(text);
      ExpectCompiledToGive(function, function, RandomArguments(function));
    }
  }
}

TEST(SelectByInsertionTest, TakesRowsThatAscendOrHoldNoNumber) {
  for (const int length : {333, 5001}) {
    const Function function = ParseOrThrow(SelectionOf("f32", length, 20));
    std::vector<Tensor> arguments = RandomArguments(function);
    auto* x = static_cast<float*>(arguments[0].mutable_data());
    for (int i = 0; i < length; ++i) {
      x[i] = std::floor(static_cast<float>(i) / 3);
      x[length + i] = i % 2 == 0 ? NAN : -INFINITY;
      x[(2 * length) + i] = i % 2 == 0 ? -0.0F : 0.0F;
    }
    ExpectCompiledToGive(function, function, arguments);
  }
}

TEST(SelectByInsertionTest, LeavesWhatOtherWaysDoSooner) {
  EXPECT_THAT(SelectionOf("f32", 700, 8), IsKeptBy(SelectByInsertion));
  EXPECT_THAT(SelectionOf("f32", 700, 257), IsKeptBy(SelectByInsertion));
  EXPECT_THAT(SelectionOf("f32", 40, 20), IsKeptBy(SelectByInsertion));
  EXPECT_THAT(SelectionOf("f64", 700, 20), IsKeptBy(SelectByInsertion));
}

// `items` gives that operand's shape and `labels` its labels.
std::string Retrieval(const char* items, const char* labels, int count, const char* more = "") {
  return absl::Substitute(R"(
    func(%q: f32[2,9,5], %items: f32[$0], %bias: f32[3001]) {
      %products = dot %q, %items lhs=[0,1,3] rhs=[$1] : f32[2,9,3001]
      %biases = broadcast %bias axes=[2] : f32[2,9,3001]
      %distances = sub %biases, %products
      %scores = neg %distances
      %best = largest %scores : i32[2,9,$2]
      %values = gather %distances, %best axis=2 batch_axes=2
      return %best, %values $3
    })",
                          items, labels, count, more);
}

bool HoldsScoresByQuery(const Function& function) {
  return std::ranges::any_of(function.instructions(), [](const Instruction* op) {
    return op->opcode == Opcode::kDot && op->type.shape.back() == 3001;
  });
}

TEST(SelectFromProductsTest, WholeNumbersGiveTheSameTiesAndValues) {
  for (const auto& [items, labels] : {std::pair("3001,5", "2,3"), {"5,3001", "3,2"}}) {
    for (const int count : {1, 4, 30}) {
      const std::string text = Retrieval(items, labels, count);
      SCOPED_TRACE(text);
      Function function = ParseOrThrow(text);
      std::vector<Tensor> arguments = RandomArguments(function);
      for (Tensor& argument : arguments) {
        for (float& x : std::span(static_cast<float*>(argument.mutable_data()), argument.size()))
          x = std::round(2 * x);
      }
      auto* biases = static_cast<float*>(arguments[2].mutable_data());
      biases[7] = NAN;
      biases[3000] = -100;  // The best lies in a partial block.
      ASSERT_TRUE(SelectFromProducts(function, {.l2_bytes = 1024}));
      EXPECT_FALSE(HoldsScoresByQuery(function));
      ExpectCompiledToGive(function, ParseOrThrow(text), arguments);
    }
  }
}

TEST(SelectFromProductsTest, LeavesScoresThatOthersReadOrOfWhichMostAreChosen) {
  for (const std::string& text :
       {Retrieval("3001,5", "2,3", 4, ", %scores"), Retrieval("3001,5", "2,3", 4, ", %products"),
        Retrieval("3001,5", "2,3", 100)}) {
    Function function = ParseOrThrow(text);
    SelectFromProducts(function, {.l2_bytes = 1024});
    EXPECT_TRUE(HoldsScoresByQuery(function)) << text;
  }
}

TEST(SelectFromProductsTest, TheProductRunsInStripesWithItsMaxima) {
  Function function = ParseOrThrow(R"(
    func(%q: f32[128,64], %items: f32[100001,64]) {
      %scores = dot %q, %items lhs=[0,2] rhs=[1,2] : f32[128,100001]
      %best = largest %scores : i32[128,10]
      return %best
    })");
  const Program program = *Compile({std::move(function)}, *NamedCpuTarget("haswell"));
  int chained = 0;
  for (const Wave& wave : MainPlan(program).waves) {
    for (const PlanStep& step : wave) {
      if (program.Describe(step).find("dot") != std::string::npos)
        chained += step.stripes.empty() ? 0 : 1;
    }
  }
  EXPECT_EQ(chained, 1);
}

}  // namespace
}  // namespace frit::ir
