#include "codegen/passes/split_products.h"

#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

TEST(SplitProductsTest, LongSumBecomesABatchOfShortOnes) {
  EXPECT_THAT(R"(
    func(%a: f32[2100,3], %b: f32[5,2100]) {
      %y = dot %a, %b lhs=[2,0] rhs=[1,2] : f32[3,5]
      return %y
    })",
              RewritesTo(SplitProducts, R"(
    func(%a: f32[2100,3], %b: f32[5,2100]) {
      %a4 = reshape %a : f32[4,525,3]
      %b4 = reshape %b : f32[5,4,525]
      %parts = dot %a4, %b4 lhs=[0,3,1] rhs=[2,0,3] : f32[4,3,5]
      %y = reduce %parts axes=[0]
      return %y
    })"));
}

TEST(SplitProductsTest, DepthWithNoDivisorIsKept) {
  EXPECT_THAT(R"(
    func(%a: f32[3,2053], %b: f32[2053,5]) {
      %y = dot %a, %b lhs=[0,2] rhs=[2,1] : f32[3,5]
      return %y
    })",
              IsKeptBy(SplitProducts));
}

TEST(SplitProductsTest, VectorTimesALargeMatrixIsKept) {
  EXPECT_THAT(R"(
    func(%a: f32[1,2048], %b: f32[2048,300]) {
      %y = dot %a, %b lhs=[0,2] rhs=[2,1] : f32[1,300]
      return %y
    })",
              IsKeptBy(SplitProducts));
}

}  // namespace
}  // namespace frit::ir
