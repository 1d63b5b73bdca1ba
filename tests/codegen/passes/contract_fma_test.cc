#include "codegen/passes/contract_fma.h"
#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

// Each sum goes into a tanh, so that its last bit does not matter.

TEST(ContractFmaTest, FusesAProductIntoASum) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %b
      %r = add %c, %p
      %y = tanh %r
      return %y
    })",
              RewritesTo(ContractFma, R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %r = fma %a, %b, %c
      %y = tanh %r
      return %y
    })"));
}

TEST(ContractFmaTest, NegatesForADifference) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %b
      %r = sub %c, %p
      %q = mul %a, %c
      %s = sub %q, %b
      %u = tanh %r
      %v = tanh %s
      return %u, %v
    })",
              RewritesTo(ContractFma, R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %na = neg %a
      %r = fma %na, %b, %c
      %nb = neg %b
      %s = fma %a, %c, %nb
      %u = tanh %r
      %v = tanh %s
      return %u, %v
    })"));
}

TEST(ContractFmaTest, KeepsASharedProduct) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %b
      %r = add %p, %c
      %u = tanh %r
      %v = tanh %p
      return %u, %v
    })",
              IsKeptBy(ContractFma));
}

TEST(ContractFmaTest, KeepsADifferenceOfProducts) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %b
      %q = mul %b, %a
      %r = sub %p, %q
      %y = tanh %r
      return %y
    })",
              IsKeptBy(ContractFma));
}

TEST(ContractFmaTest, KeepsASubtractedSquare) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %a
      %r = sub %c, %p
      %y = tanh %r
      return %y
    })",
              IsKeptBy(ContractFma));
}

TEST(ContractFmaTest, KeepsADifferenceWithAMaximum) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %b
      %q = mul %b, %a
      %m = reduce %q combine=max axes=[0]
      %top = broadcast %m : f32[9]
      %r = sub %p, %top
      %y = tanh %r
      return %y
    })",
              IsKeptBy(ContractFma));
}

TEST(ContractFmaTest, KeepsADifferenceUnderARoot) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %b
      %d = sub %c, %p
      %r = sqrt %d
      return %r
    })",
              IsKeptBy(ContractFma));
}

TEST(ContractFmaTest, KeepsASumThatIsRoundedToAnInteger) {
  EXPECT_THAT(R"(
    func(%a: f32[9], %b: f32[9], %c: f32[9]) {
      %p = mul %a, %b
      %s = add %p, %c
      %r = convert %s : i32[9]
      return %r
    })",
              IsKeptBy(ContractFma));
}

TEST(ContractFmaTest, KeepsHalves) {
  EXPECT_THAT(R"(
    func(%a: f16[9], %b: f16[9], %c: f16[9]) {
      %p = mul %a, %b
      %r = add %p, %c
      %y = tanh %r
      return %y
    })",
              IsKeptBy(ContractFma));
}

}  // namespace
}  // namespace frit::ir
