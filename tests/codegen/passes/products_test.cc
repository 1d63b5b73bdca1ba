// The passes that merge products, and that fold scales into them.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "codegen/backends/cpu/passes/fold_scales.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/passes/merge_sibling_products.h"
#include "codegen/passes/merge_summed_products.h"
#include "codegen/passes/simplify.h"
#include "runtime/base/origin.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

template <bool (*kPass)(Function&)>
bool AndSimplify(Function& function) {
  const bool changed = kPass(function);
  Simplify(function);
  return changed;
}

int64_t CountProductsAfterStacking(const char* text) {
  Function function = ParseOrThrow(text);
  EXPECT_EQ(FindDisagreement(function, RandomArguments(function), AfterPass(StackShortProducts)),
            "");
  StackShortProducts(function);
  return std::ranges::count_if(function.instructions(),
                               [](const auto& op) { return op->opcode == Opcode::kDot; });
}

TEST(StackShortProductsTest, StepsOfASequenceBecomeOneProductOfAView) {
  EXPECT_THAT(R"(
    func(%x: f32[3,2,33], %w: f32[33,35]) {
      %s0 = slice %x starts=[0,1,0] strides=[1,1,1] : f32[3,1,33]
      %x0 = reshape %s0 : f32[3,33]
      %y0 = dot %x0, %w lhs=[0,2] rhs=[2,1] : f32[3,35]
      %s1 = slice %x starts=[0,0,0] strides=[1,1,1] : f32[3,1,33]
      %x1 = reshape %s1 : f32[3,33]
      %y1 = dot %x1, %w lhs=[0,2] rhs=[2,1] : f32[3,35]
      return %y0, %y1
    })",
              RewritesTo(AndSimplify<StackShortProducts>, R"(
    func(%x: f32[3,2,33], %w: f32[33,35]) {
      %back = slice %x starts=[0,1,0] strides=[1,-1,1] : f32[3,2,33]
      %y = dot %back, %w lhs=[1,0,3] rhs=[3,2] : f32[2,3,35]
      %s0 = slice %y starts=[0,0,0] strides=[1,1,1] : f32[1,3,35]
      %y0 = reshape %s0 : f32[3,35]
      %s1 = slice %y starts=[1,0,0] strides=[1,1,1] : f32[1,3,35]
      %y1 = reshape %s1 : f32[3,35]
      return %y0, %y1
    })"));
}

TEST(StackShortProductsTest, OperandThatComesLaterIsConcatenated) {
  EXPECT_THAT(R"(
    func(%w: f32[35,33], %a: f32[33], %b: f32[33]) {
      %y0 = dot %w, %a lhs=[0,1] rhs=[1] : f32[35]
      %e = exp %b
      %y1 = dot %w, %e lhs=[0,1] rhs=[1] : f32[35]
      return %y0, %y1
    })",
              RewritesTo(StackShortProducts, R"(
    func(%w: f32[35,33], %a: f32[33], %b: f32[33]) {
      %e = exp %b
      %a1 = reshape %a : f32[1,33]
      %e1 = reshape %e : f32[1,33]
      %x = concat %a1, %e1 axis=0
      %y = dot %x, %w lhs=[0,2] rhs=[1,2] : f32[2,35]
      %s0 = slice %y starts=[0,0] strides=[1,1] : f32[1,35]
      %y0 = reshape %s0 : f32[35]
      %s1 = slice %y starts=[1,0] strides=[1,1] : f32[1,35]
      %y1 = reshape %s1 : f32[35]
      return %y0, %y1
    })"));
}

TEST(StackShortProductsTest, OutputProductsBetweenRecurrentOnesAreStacked) {
  const char* const text = R"(
    func(%h0: f32[3,33], %u: f32[33,33], %w: f32[33,35]) {
      %y0 = dot %h0, %w lhs=[0,2] rhs=[2,1] : f32[3,35]
      %h1 = dot %h0, %u lhs=[0,2] rhs=[2,1] : f32[3,33]
      %y1 = dot %h1, %w lhs=[0,2] rhs=[2,1] : f32[3,35]
      %h2 = dot %h1, %u lhs=[0,2] rhs=[2,1] : f32[3,33]
      %y2 = dot %h2, %w lhs=[0,2] rhs=[2,1] : f32[3,35]
      return %y0, %y1, %y2
    })";
  EXPECT_EQ(CountProductsAfterStacking(text), 3);
}

TEST(StackShortProductsTest, FamiliesThatNeedEachOtherComputeNothingTwice) {
  const char* const text = R"(
    func(%x: f32[3,33], %y: f32[3,33], %u: f32[33,33], %w: f32[33,33]) {
      %a = dot %x, %u lhs=[0,2] rhs=[2,1] : f32[3,33]
      %b = dot %y, %w lhs=[0,2] rhs=[2,1] : f32[3,33]
      %c = dot %a, %w lhs=[0,2] rhs=[2,1] : f32[3,33]
      %d = dot %b, %u lhs=[0,2] rhs=[2,1] : f32[3,33]
      return %c, %d
    })";
  EXPECT_EQ(CountProductsAfterStacking(text), 3);
}

TEST(StackShortProductsTest, RecurrentAndTallProductsStayApart) {
  EXPECT_THAT(R"(
    func(%h: f32[3,33], %a: f32[40,33], %b: f32[40,33], %w: f32[33,33]) {
      %y0 = dot %h, %w lhs=[0,2] rhs=[2,1] : f32[3,33]
      %h1 = tanh %y0
      %y1 = dot %h1, %w lhs=[0,2] rhs=[2,1] : f32[3,33]
      %c = dot %a, %w lhs=[0,2] rhs=[2,1] : f32[40,33]
      %d = dot %b, %w lhs=[0,2] rhs=[2,1] : f32[40,33]
      return %y1, %c, %d
    })",
              IsKeptBy(StackShortProducts));
}

TEST(JoinNarrowProductsTest, HeadsShareOneConvolution) {
  EXPECT_THAT(R"(
    func(%x: f32[1,5,7,9], %a: f32[3,3,9,4] stable, %b: f32[3,3,9,7] stable) {
      %boxes = conv %x, %a
      %classes = conv %x, %b
      return %boxes, %classes
    })",
              RewritesTo(JoinNarrowProducts, R"(
    func(%x: f32[1,5,7,9], %a: f32[3,3,9,4] stable, %b: f32[3,3,9,7] stable) {
      %w = concat %a, %b axis=3
      %y = conv %x, %w
      %boxes = slice %y starts=[0,0,0,0] strides=[1,1,1,1] : f32[1,3,5,4]
      %classes = slice %y starts=[0,0,0,4] strides=[1,1,1,1] : f32[1,3,5,7]
      return %boxes, %classes
    })"));
}

TEST(JoinNarrowProductsTest, TransposedWeightsJoinAlongTheirColumns) {
  EXPECT_THAT(R"(
    func(%x: f32[5,65], %a: f32[1,65] stable, %b: f32[3,65] stable) {
      %p = dot %x, %a lhs=[0,2] rhs=[1,2] : f32[5,1]
      %q = dot %x, %b lhs=[0,2] rhs=[1,2] : f32[5,3]
      return %p, %q
    })",
              RewritesTo(JoinNarrowProducts, R"(
    func(%x: f32[5,65], %a: f32[1,65] stable, %b: f32[3,65] stable) {
      %w = concat %a, %b axis=0
      %y = dot %x, %w lhs=[0,2] rhs=[1,2] : f32[5,4]
      %p = slice %y starts=[0,0] strides=[1,1] : f32[5,1]
      %q = slice %y starts=[0,1] strides=[1,1] : f32[5,3]
      return %p, %q
    })"));
}

TEST(JoinNarrowProductsTest, ChangingWeightsAndNearlyFullTilesStayApart) {
  EXPECT_THAT(R"(
    func(%x: f32[5,65], %a: f32[65,3], %b: f32[65,13] stable, %c: f32[65,15] stable) {
      %p = dot %x, %a lhs=[0,2] rhs=[2,1] : f32[5,3]
      %q = dot %x, %b lhs=[0,2] rhs=[2,1] : f32[5,13]
      %r = dot %x, %c lhs=[0,2] rhs=[2,1] : f32[5,15]
      return %p, %q, %r
    })",
              IsKeptBy(JoinNarrowProducts));
}

TEST(MergeSummedProductsTest, SumOverTheBatchJoinsTheProduct) {
  EXPECT_THAT(R"(
    func(%a: f32[3,7,2,5], %g: f32[3,7,9,2]) {
      %each = dot %a, %g lhs=[1,4,0,2] rhs=[1,4,3,0] : f32[2,3,5,9]
      %y = reduce %each axes=[1]
      return %y
    })",
              RewritesTo(MergeSummedProducts, R"(
    func(%a: f32[3,7,2,5], %g: f32[3,7,9,2]) {
      %y = dot %a, %g lhs=[3,4,0,1] rhs=[3,4,2,0] : f32[2,5,9]
      return %y
    })"));
}

TEST(MergeSummedProductsTest, SumOverOneFactorsAxisOrOfASharedProductIsKept) {
  EXPECT_THAT(R"(
    func(%a: f32[3,7,5], %g: f32[3,7,9]) {
      %p = dot %a, %g lhs=[0,3,1] rhs=[0,3,2] : f32[3,5,9]
      %over_rows = reduce %p axes=[1]
      %q = dot %g, %a lhs=[0,3,1] rhs=[0,3,2] : f32[3,9,5]
      %over_batch = reduce %q axes=[0]
      return %over_rows, %over_batch, %q
    })",
              IsKeptBy(MergeSummedProducts));
}

TEST(MergeSummedProductsTest, AccumulatedGradientBecomesOneProduct) {
  EXPECT_THAT(R"(
    func(%start: f32[5,7], %x: f32[6,5], %g0: f32[2,7], %g1: f32[2,7], %g2: f32[2,7]) {
      %x0 = slice %x starts=[0,0] strides=[1,1] : f32[2,5]
      %p0 = dot %x0, %g0 lhs=[2,0] rhs=[2,1] : f32[5,7]
      %s0 = add %start, %p0
      %x1 = slice %x starts=[2,0] strides=[1,1] : f32[2,5]
      %p1 = dot %x1, %g1 lhs=[2,0] rhs=[2,1] : f32[5,7]
      %s1 = add %s0, %p1
      %x2 = slice %x starts=[4,0] strides=[1,1] : f32[2,5]
      %p2 = dot %x2, %g2 lhs=[2,0] rhs=[2,1] : f32[5,7]
      %s2 = add %s1, %p2
      return %s2
    })",
              RewritesTo(AndSimplify<MergeSummedProducts>, R"(
    func(%start: f32[5,7], %x: f32[6,5], %g0: f32[2,7], %g1: f32[2,7], %g2: f32[2,7]) {
      %xs = reshape %x : f32[3,2,5]
      %r0 = reshape %g0 : f32[1,2,7]
      %r1 = reshape %g1 : f32[1,2,7]
      %r2 = reshape %g2 : f32[1,2,7]
      %gs = concat %r0, %r1, %r2 axis=0
      %p = dot %xs, %gs lhs=[2,3,0] rhs=[2,3,1] : f32[5,7]
      %y = add %start, %p
      return %y
    })"));
}

TEST(MergeSummedProductsTest, ProductsWithLargeOperandsAreNotStacked) {
  EXPECT_THAT(R"(
    func(%a: f32[3,9], %b: f32[3,9], %c: f32[3,9], %w: f32[9,5]) {
      %p = dot %a, %w lhs=[0,2] rhs=[2,1] : f32[3,5]
      %q = dot %b, %w lhs=[0,2] rhs=[2,1] : f32[3,5]
      %r = dot %c, %w lhs=[0,2] rhs=[2,1] : f32[3,5]
      %s = add %p, %q
      %y = add %s, %r
      return %y
    })",
              IsKeptBy(MergeSummedProducts));
}

constexpr const char* kNormalizedConv = R"(
    func(%x: f32[1,5,4,3], %w: f32[3,3,3,7] stable, %b: f32[7] stable, %s: f32[7] stable,
         %t: f32[7] stable) {
      %c = conv %x, %w
      %bs = broadcast %b axes=[3] : f32[1,3,2,7]
      %biased = add %c, %bs
      %ss = broadcast %s axes=[3] : f32[1,3,2,7]
      %scaled = mul %ss, %biased
      %ts = broadcast %t axes=[3] : f32[1,3,2,7]
      %y = add %scaled, %ts
      %z = tanh %y
      return %z
    })";

TEST(FoldScalesTest, NormalisationLeavesOneBias) {
  EXPECT_THAT(kNormalizedConv, RewritesTo(AndSimplify<FoldScales>, R"(
    func(%x: f32[1,5,4,3], %w: f32[3,3,3,7] stable, %b: f32[7] stable, %s: f32[7] stable,
         %t: f32[7] stable) {
      %ss = broadcast %s axes=[3] : f32[3,3,3,7]
      %scaled = mul %w, %ss
      %c = conv %x, %scaled
      %bs = mul %b, %s
      %bias = add %bs, %t
      %biases = broadcast %bias axes=[3] : f32[1,3,2,7]
      %y = add %c, %biases
      %z = tanh %y
      %size = abs %s
      %inf = constant inf : f32[]
      %infs = broadcast %inf axes=[] : f32[7]
      %infinite = eq %size, %infs
      %any = reduce %infinite combine=or axes=[0]
      %none = not %any
      check %none code=UNIMPLEMENTED message="compiled code assumes that no scale is infinite"
        is_assumption=true
      return %z
    })"));
}

TEST(FoldScalesTest, OnlyAnInfiniteScaleBreaksTheAssumption) {
  Function function = ParseOrThrow(kNormalizedConv);
  ASSERT_TRUE(FoldScales(function));
  std::vector<Tensor> arguments = RandomArguments(function);
  auto* scales = static_cast<float*>(arguments[3].mutable_data());
  scales[1] = 0;
  scales[2] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(Evaluate(function, arguments).ok());
  scales[6] = -std::numeric_limits<float>::infinity();
  EXPECT_TRUE(IsBrokenAssumption(Evaluate(function, arguments).status()));
}

TEST(FoldScalesTest, ChainPassesReshapesSubtractionsAndDivisions) {
  EXPECT_THAT(R"(
    func(%x: f32[6,5], %w: f32[7,5] stable, %mean: f32[7] stable, %t: f32[] stable) {
      %rows = dot %x, %w lhs=[0,2] rhs=[1,2] : f32[6,7]
      %p = reshape %rows : f32[2,3,7]
      %means = broadcast %mean axes=[2] : f32[2,3,7]
      %centred = sub %p, %means
      %c = constant [1,2,4,-1,-2,-4,8] : f32[7]
      %cs = broadcast %c axes=[2] : f32[2,3,7]
      %scaled = div %centred, %cs
      %ts = broadcast %t axes=[] : f32[2,3,7]
      %y = sub %ts, %scaled
      %z = tanh %y
      return %z
    })",
              LosesOpcode(AndSimplify<FoldScales>, Opcode::kDiv));
}

TEST(FoldScalesTest, AScaleOfWhatMayBeExactIsKept) {
  EXPECT_THAT(R"(
    func(%x: f32[6,5], %w: f32[5,7] stable, %s: f32[] stable) {
      %p = dot %x, %w lhs=[0,2] rhs=[2,1] : f32[6,7]
      %ss = broadcast %s axes=[] : f32[6,7]
      %y = div %p, %ss
      return %y
    })",
              IsKeptBy(FoldScales));
}

TEST(FoldScalesTest, SharedOrChangingValuesAreKept) {
  EXPECT_THAT(R"(
    func(%given: f32[7,5], %shared: f32[5,7] stable, %u: f32[5,7] stable, %v: f32[5,7] stable,
         %w: f32[5,7] stable, %s: f32[7] stable, %fed: f32[7]) {
      %x = tanh %given
      %ss = broadcast %s axes=[1] : f32[7,7]
      %p = dot %x, %shared lhs=[0,2] rhs=[2,1] : f32[7,7]
      %a = mul %p, %ss
      %q = dot %x, %u lhs=[0,2] rhs=[2,1] : f32[7,7]
      %b = mul %q, %ss
      %r = dot %x, %v lhs=[0,2] rhs=[2,1] : f32[7,7]
      %feds = broadcast %fed axes=[1] : f32[7,7]
      %c = mul %r, %feds
      %t = dot %x, %w lhs=[0,2] rhs=[2,1] : f32[7,7]
      %by_row = broadcast %s axes=[0] : f32[7,7]
      %d = mul %t, %by_row
      return %a, %shared, %b, %q, %c, %d
    })",
              IsKeptBy(FoldScales));
}

}  // namespace
}  // namespace frit::ir
