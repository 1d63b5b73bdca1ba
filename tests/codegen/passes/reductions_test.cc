#include "absl/strings/substitute.h"
#include "codegen/passes/canonicalize_reductions.h"
#include "codegen/passes/split_reductions.h"
#include "codegen/passes/widen.h"
#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

TEST(CanonicalizeReductionsTest, ReducesTheLargestRunFirst) {
  EXPECT_THAT(R"(
    func(%x: f32[7,5,3,9]) {
      %r = reduce %x axes=[0,1,3]
      return %r
    })",
              RewritesTo(CanonicalizeReductions, R"(
    func(%x: f32[7,5,3,9]) {
      %a = reduce %x axes=[0,1]
      %r = reduce %a axes=[1]
      return %r
    })"));
}

TEST(CanonicalizeReductionsTest, ARunSpansUnitAxes) {
  EXPECT_THAT(R"(
    func(%x: f32[7,1,5]) {
      %r = reduce %x axes=[0,2]
      return %r
    })",
              RewritesTo(CanonicalizeReductions, R"(
    func(%x: f32[7,1,5]) {
      %a = reduce %x axes=[0,1,2]
      %r = reshape %a : f32[1]
      return %r
    })"));
}

TEST(CanonicalizeReductionsTest, AShortRunBecomesSlices) {
  EXPECT_THAT(R"(
    func(%x: f32[7,2]) {
      %r = reduce %x combine=max axes=[1]
      return %r
    })",
              RewritesTo(CanonicalizeReductions, R"(
    func(%x: f32[7,2]) {
      %a = slice %x starts=[0,0] : f32[7,1]
      %b = slice %x starts=[0,1] : f32[7,1]
      %m = max %a, %b
      %r = reshape %m : f32[7]
      return %r
    })"));
}

TEST(CanonicalizeReductionsTest, ManyBoolsAreReducedAsBytes) {
  EXPECT_THAT(R"(
    func(%x: bool[7,100]) {
      %r = reduce %x combine=and axes=[1]
      return %r
    })",
              RewritesTo(CanonicalizeReductions, R"(
    func(%x: bool[7,100]) {
      %bytes = convert %x : u8[7,100]
      %all = reduce %bytes combine=and axes=[1]
      %r = convert %all : bool[7]
      return %r
    })"));
}

TEST(CanonicalizeReductionsTest, KeepsOneLongRun) {
  EXPECT_THAT(R"(
    func(%x: f32[7,5,3,9]) {
      %r = reduce %x axes=[1,2]
      return %r
    })",
              IsKeptBy(CanonicalizeReductions));
}

bool SplitByDefault(Function& function) { return SplitReductions(function, {}); }

TEST(SplitReductionsTest, SplitsByADivisor) {
  EXPECT_THAT(R"(
    func(%x: i32[35000]) {
      %r = reduce %x axes=[0]
      return %r
    })",
              RewritesTo(SplitByDefault, R"(
    func(%x: i32[35000]) {
      %blocks = reshape %x : i32[10,3500]
      %partial = reduce %blocks axes=[1]
      %r = reduce %partial axes=[0]
      return %r
    })"));
}

TEST(SplitReductionsTest, PadsAnExtentThatNothingDivides) {
  EXPECT_THAT(R"(
    func(%x: i32[1009,33]) {
      %r = reduce %x axes=[0]
      return %r
    })",
              RewritesTo(SplitByDefault, R"(
    func(%x: i32[1009,33]) {
      %zero = constant 0 : i32[]
      %padded = pad %x, %zero low=[0,0] high=[1,0] interior=[0,0]
      %blocks = reshape %padded : i32[10,101,33]
      %partial = reduce %blocks axes=[1]
      %r = reduce %partial axes=[0]
      return %r
    })"));
}

TEST(SplitReductionsTest, UsesALeadingAxisAsItIs) {
  EXPECT_THAT(R"(
    func(%x: i32[3,11001]) {
      %r = reduce %x axes=[0,1]
      return %r
    })",
              RewritesTo(SplitByDefault, R"(
    func(%x: i32[3,11001]) {
      %partial = reduce %x axes=[1]
      %r = reduce %partial axes=[0]
      return %r
    })"));
}

TEST(SplitReductionsTest, KeepsShortRowsAndManyColumns) {
  EXPECT_THAT(R"(
    func(%x: i8[129,8193]) {
      %rows = reduce %x axes=[1]
      %columns = reduce %x axes=[0]
      return %rows, %columns
    })",
              IsKeptBy(SplitByDefault));
}

TEST(WidenTest, FactorsBecomeTheirAccumulator) {
  for (const auto& [narrow, wide] : {std::pair("f16", "f32"), std::pair("i8", "i32")}) {
    const auto typed = [&](const char* text) { return absl::Substitute(text, narrow, wide); };
    EXPECT_THAT(typed(R"(
      func(%a: $0[3,5], %b: $0[5]) {
        %d = dot %a, %b lhs=[0,1] rhs=[1] : $1[3]
        return %d
      })"),
                RewritesTo(WidenFactors, typed(R"(
      func(%a: $0[3,5], %b: $0[5]) {
        %wa = convert %a : $1[3,5]
        %wb = convert %b : $1[5]
        %d = dot %wa, %wb lhs=[0,1] rhs=[1] : $1[3]
        return %d
      })")));
  }
}

TEST(WidenTest, HalvesAreSummedBetweenConversions) {
  EXPECT_THAT(R"(
    func(%a: f16[3,5]) {
      %sum = reduce %a combine=add axes=[1]
      return %sum
    })",
              RewritesTo(WidenHalfReductions, R"(
    func(%a: f16[3,5]) {
      %wide = convert %a : f32[3,5]
      %total = reduce %wide combine=add axes=[1]
      %sum = convert %total : f16[3]
      return %sum
    })"));
}

TEST(WidenTest, KeepsElementwiseWorkAndSorts) {
  EXPECT_THAT(R"(
    func(%x: bf16[5]) {
      %e = exp %x
      %order = arg_sort %x axis=0
      return %e, %order
    })",
              IsKeptBy(WidenHalfReductions));
}

}  // namespace
}  // namespace frit::ir
