#include "codegen/ir/builder.h"
#include "codegen/passes/simplify.h"
#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

TEST(SimplifyTest, FoldsSmallConstantsAndWritesSplatsAsBroadcasts) {
  EXPECT_THAT(R"(
    func() {
      %a = constant [1,2,3] : i32[3]
      %i = iota axis=0 : i32[3]
      %sum = add %a, %i
      %same = sub %a, %i
      return %sum, %same
    })",
              RewritesTo(Simplify, R"(
    func() {
      %sum = constant [1,3,5] : i32[3]
      %same0 = constant 1 : i32[]
      %same = broadcast %same0 : i32[3]
      return %sum, %same
    })"));
}

TEST(SimplifyTest, DoesNotExpandIotasOrPadsIntoConstants) {
  EXPECT_THAT(R"(
    func() {
      %i = iota axis=0 : f32[99]
      %e = exp %i
      %c = constant [1,2] : i8[2]
      %z = constant 0 : i8[]
      %p = pad %c, %z low=[99] high=[0]
      return %e, %p
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, LeavesWeightsAloneAndMergesThemByBuffer) {
  std::vector<float> values(2000, 1);
  values[7] = 2;
  const Tensor weights = Tensor::Of({2000}, values);
  Function f;
  for (const Tensor& tensor : {weights, weights, *weights.Clone()})
    f.AddResult(Exp(Constant(f, tensor)).get());
  EXPECT_TRUE(Simplify(f));
  EXPECT_EQ(f.results()[0]->opcode, Opcode::kExp);
  EXPECT_EQ(f.results()[0], f.results()[1]);
  EXPECT_NE(f.results()[0], f.results()[2]);
}

TEST(SimplifyTest, MergesEqualWork) {
  EXPECT_THAT(R"(
    func(%x: f32[5]) {
      %a = exp %x
      %b = exp %x
      %c = add %a, %b
      return %c
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[5]) {
      %a = exp %x
      %c = add %a, %a
      return %c
    })"));
}

TEST(SimplifyTest, NeverMergesOrFoldsCopies) {
  EXPECT_THAT(R"(
    func() {
      %c = constant [1,2] : f32[2]
      %a = copy %c
      %b = copy %c
      %d = add %a, %b
      return %d
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, AppliesIntegerIdentities) {
  EXPECT_THAT(R"(
    func(%x: i32[5]) {
      %zero0 = constant 0 : i32[]
      %zero = broadcast %zero0 : i32[5]
      %a = add %zero, %x
      %b = mul %x, %zero
      %c = sub %x, %x
      return %a, %b, %c
    })",
              RewritesTo(Simplify, R"(
    func(%x: i32[5]) {
      %zero0 = constant 0 : i32[]
      %zero = broadcast %zero0 : i32[5]
      return %x, %zero, %zero
    })"));
}

TEST(SimplifyTest, KeepsWhatNanInfinityOrNegativeZeroWouldShow) {
  EXPECT_THAT(R"(
    func(%x: f32[33], %y: f32[33]) {
      %zero0 = constant 0 : f32[]
      %zero = broadcast %zero0 : f32[33]
      %a = add %x, %zero
      %b = mul %x, %zero
      %c = sub %x, %x
      %d = eq %x, %x
      %less = lt %x, %y
      %e = not %less
      return %a, %b, %c, %d, %e
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, RemovesOnlyConversionsThatLoseNothing) {
  EXPECT_THAT(R"(
    func(%x: f32[9]) {
      %wide = convert %x : f64[9]
      %a = convert %wide : f32[9]
      %narrow = convert %x : f16[9]
      %b = convert %narrow : f32[9]
      return %a, %b
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[9]) {
      %narrow = convert %x : f16[9]
      %b = convert %narrow : f32[9]
      return %x, %b
    })"));
}

TEST(SimplifyTest, DividesByMultiplying) {
  EXPECT_THAT(R"(
    func(%x: f32[7]) {
      %c0 = constant 5 : f32[]
      %c = broadcast %c0 : f32[7]
      %q = div %x, %c
      %y = exp %q
      return %y
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[7]) {
      %c0 = constant 0.2 : f32[]
      %c = broadcast %c0 : f32[7]
      %q = mul %x, %c
      %y = exp %q
      return %y
    })"));
}

TEST(SimplifyTest, KeepsADivisionThatIsRoundedToAnInteger) {
  EXPECT_THAT(R"(
    func(%x: f64[]) {
      %c = constant 49 : f64[]
      %q = div %x, %c
      %n = neg %q
      %f = floor %n
      return %f
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, KeepsADivisionWhoseReciprocalUnderflows) {
  EXPECT_THAT(R"(
    func(%x: f32[]) {
      %c = constant 3e38 : f32[]
      %q = div %x, %c
      return %q
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, SmallPowersBecomeProductsAndRoots) {
  for (const std::string exponent : {"0", "1", "2", "3", "-2", "8", "0.5", "-0.5"}) {
    EXPECT_THAT(R"(func(%x: f32[9], %unknown: bool[]) {
      %special = constant [-inf,inf,nan,0,-0,-2,1e-15,1e15,3] : f32[9]
      %condition = broadcast %unknown : bool[9]
      %a = select %condition, %special, %x
      %b = select %condition, %x, %special
      %base = concat %a, %b axis=0
      %c = constant )" +
                    exponent + R"( : f32[]
      %e = broadcast %c : f32[18]
      %p = pow %base, %e
      return %p
    })",
                LosesOpcode(Simplify, Opcode::kPow))
        << exponent;
  }
}

TEST(SimplifyTest, ComputesBeforeBroadcasting) {
  EXPECT_THAT(R"(
    func(%x: f32[3], %y: f32[7]) {
      %a = broadcast %x axes=[0] : f32[3,5,7]
      %b = broadcast %y axes=[2] : f32[3,5,7]
      %e = exp %a
      %p = mul %e, %b
      return %p
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3], %y: f32[7]) {
      %e = exp %x
      %a = broadcast %e axes=[0] : f32[3,7]
      %b = broadcast %y axes=[1] : f32[3,7]
      %p = mul %a, %b
      %wide = broadcast %p axes=[0,2] : f32[3,5,7]
      return %wide
    })"));
}

TEST(SimplifyTest, CancelsTheReshapesAroundArithmeticOnKeptAxes) {
  EXPECT_THAT(R"(
    func(%x: f32[3]) {
      %kept = reshape %x : f32[3,1]
      %r = rsqrt %kept
      %b = broadcast %r axes=[0,1] : f32[3,1,5]
      return %b
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3]) {
      %r = rsqrt %x
      %b = broadcast %r axes=[0] : f32[3,1,5]
      return %b
    })"));
}

TEST(SimplifyTest, RemovesOnlyChecksThatCannotFail) {
  EXPECT_THAT(R"(
    func(%p: bool[3], %none: f32[0]) {
      %i = iota axis=0 : i32[99]
      %n0 = constant 99 : i32[]
      %n = broadcast %n0 : i32[99]
      %fits = lt %i, %n
      check %fits message="known"
      check %p, %none, %p message="[{1:3}] {2}"
      check %p message="repeated"
      return
    })",
              RewritesTo(Simplify, R"(
    func(%p: bool[3], %none: f32[0]) {
      check %p, %p message="[] {1}"
      return
    })"));
}

TEST(SimplifyTest, KeepsACheckThatAlwaysFails) {
  EXPECT_THAT(R"(
    func() {
      %no = constant false : bool[]
      check %no message="always"
      return
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, RemovesEmptyValues) {
  EXPECT_THAT(R"(
    func(%x: f32[3], %none: f32[0]) {
      %e = exp %none
      %c = concat %e, %x axis=0
      %m = reduce %e combine=max axes=[0]
      return %e, %c, %m
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3], %none: f32[0]) {
      %e = constant [] : f32[0]
      %m = constant -inf : f32[]
      return %e, %x, %m
    })"));
}

TEST(SimplifyTest, FoldsALongChainWithoutDeepRecursion) {
  Function f;
  Value x = Broadcast(Scalar(f, DType::kInt32, 0), {50}, {});
  for (int i = 0; i < 20000; ++i) x = x + 1;
  f.AddResult(x.get());
  Simplify(f);
  ASSERT_EQ(f.size(), 2);
  EXPECT_EQ(f.at(0).attrs<ConstantAttrs>().value().IntegerAt(0), 20000);
}

TEST(SimplifyTest, ProductsAbsorbNegations) {
  EXPECT_THAT(R"(
    func(%x: f32[], %y: f32[]) {
      %nx = neg %x
      %ny = neg %y
      %c = constant 3 : f32[]
      %a = mul %nx, %c
      %b = mul %nx, %ny
      return %a, %b
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[], %y: f32[]) {
      %c = constant -3 : f32[]
      %a = mul %x, %c
      %b = mul %x, %y
      return %a, %b
    })"));
}

TEST(SimplifyTest, CheckDetailsAreDroppedOnRequest) {
  const char* const text = R"(
    func(%ok: bool[3], %x: f32[3]) {
      %e = exp %x
      check %ok, %e code=INVALID_ARGUMENT message="{1} at {index} {{"
      return %x
    })";
  EXPECT_THAT(text, IsKeptBy(Simplify));
  EXPECT_THAT(text, RewritesTo([](Function& f) { return Simplify(f, CheckDetails::kDrop); }, R"(
    func(%ok: bool[3], %x: f32[3]) {
      check %ok code=INVALID_ARGUMENT message="? at ? {{"
      return %x
    })"));
}

}  // namespace
}  // namespace frit::ir
