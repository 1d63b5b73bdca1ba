#include <gtest/gtest.h>

#include <functional>

#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/passes/simplify.h"

namespace frit::ir {
namespace {

using Formula = std::function<Value(Value)>;

Value Same(Value x) { return x; }
Value Product(Value x) { return Dot(x, x, {0, 2}, {2, 1}, 2); }

// Whether the last bit of before(x) / 3 matters, if the result is `after` of it.
bool Matters(const Formula& before, const Formula& after) {
  Function function;
  const Value quotient = before(Parameter(function, {DType::kFloat32, {4, 4}})) / 3;
  function.AddResult(after(quotient).get());
  return RoundingSensitivity(function).Matters(*quotient.get());
}

TEST(RoundingSensitivityTest, WhatMayBeExactMattersIfAnythingCanTell) {
  EXPECT_TRUE(Matters(Same, Same));
  EXPECT_TRUE(Matters(Product, Product));
  EXPECT_TRUE(Matters(Same, [](Value x) { return Gt(Sin(x), 0); }));
  EXPECT_TRUE(Matters([](Value x) { return Floor(Exp(x)); }, Same));
  EXPECT_FALSE(Matters(Same, Tanh));
}

TEST(RoundingSensitivityTest, WhatIsApproximateMattersOnlyRightBeforeADecision) {
  EXPECT_FALSE(Matters(Tanh, Same));
  EXPECT_FALSE(Matters(Tanh, [](Value x) { return Floor(Product(x)); }));
  EXPECT_TRUE(Matters(Tanh, [](Value x) { return Eq(x + 1, 2); }));
  EXPECT_TRUE(Matters(Tanh, [](Value x) { return Convert(x, DType::kUInt8); }));
}

TEST(RoundingSensitivityTest, TheEdgeOfADomainCountsUnlessItCannotBeCrossed) {
  EXPECT_TRUE(Matters(Tanh, [](Value x) { return Sqrt(1 - x * x); }));
  EXPECT_TRUE(Matters(Tanh, [](Value x) { return Pow(1 - x, 2.2); }));
  EXPECT_TRUE(Matters(Tanh, [](Value x) { return 1 / (x - 1); }));
  EXPECT_FALSE(Matters(Tanh, [](Value x) { return Rsqrt(x * x + 1e-5); }));
  EXPECT_FALSE(Matters(Tanh, [](Value x) { return Pow(x, 3); }));
}

double Simplified(const Formula& formula, const Tensor& argument) {
  Function function;
  function.AddResult(formula(Parameter(function, {argument.dtype(), argument.shape()})).get());
  Simplify(function);
  return Evaluate(function, std::vector{argument}).value()[0].DoubleAt(0);
}

TEST(RoundingSensitivityTest, SimplifyingKeepsTheNearestResult) {
  EXPECT_EQ(Simplified([](Value x) { return x / 47; }, Tensor::Scalar(47.0F)), 1);
  EXPECT_EQ(Simplified([](Value x) { return Pow(x, -2); }, Tensor::Scalar(10.0F)), 0.01F);
  EXPECT_EQ(Simplified([](Value x) { return Pow(x, -2); }, Tensor::Scalar(10.0)), 0.01);
}

TEST(RoundingSensitivityTest, OnlyShortFractionsAreCoarse) {
  EXPECT_EQ(Simplified(IsCoarse, Tensor::Of<float>({3}, {0, -2, 0.0625})), 1);
  EXPECT_EQ(Simplified(IsCoarse, Tensor::Of<float>({3}, {0, -2, 0.1})), 0);
  EXPECT_EQ(Simplified(IsCoarse, Tensor::Of<float>({3}, {0, 0, 0})), 0);
}

}  // namespace
}  // namespace frit::ir
