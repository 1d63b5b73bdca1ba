#include "codegen/ir/text.h"

#include "codegen/ir/builder.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/codegen/random_function.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

auto IsRejected(const std::string& text) {
  return FailsWith(absl::StatusCode::kInvalidArgument, text);
}

TEST(TextTest, PrintsImpliedTypesAndDefaultAttributes) {
  EXPECT_EQ(Print(ParseOrThrow(R"(
    func(%x: f32[1,5,3], %w: f32[2,3,7] stable) {
      // A comment.
      %y = conv %x, %w strides=[2]
      %ok = eq %y, %y
      check %ok, %y code=OUT_OF_RANGE message="a \"{1}\"\n"
      return %y, %x
    })")),
            R"(func(%0: f32[1,5,3], %1: f32[2,3,7] stable) {
  %2 = conv %0, %1 groups=1 sizes=[2] strides=[2] dilations=[1] low=[0] high=[0] : f32[1,2,7]
  %3 = eq %2, %2 : bool[1,2,7]
  check %3, %2 code=OUT_OF_RANGE message="a \"{1}\"\n"
  return %2, %0
}
)");
}

TEST(TextTest, ConstantsKeepEveryBit) {
  const std::string text = R"(func() {
  %0 = constant [0.1,-0,inf,-inf,nan,1.1754944e-38] : f32[2,3]
  %1 = constant 0.30000000000000004 : f64[]
  %2 = constant [18446744073709551615,0] : u64[2]
  %3 = constant [-128,127] : i8[2]
  %4 = constant [true,false] : bool[2]
  %5 = constant [65504,0.33325195] : f16[2]
  %6 = constant [] : i32[0,3]
  return
}
)";
  EXPECT_EQ(Print(ParseOrThrow(text)), text);
}

TEST(TextTest, RandomFunctionsRoundTrip) {
  for (int seed = 0; seed < 200; ++seed) {
    const std::string text = Print(RandomFunction(seed));
    ASSERT_EQ(Print(ParseOrThrow(text)), text);
  }
}

TEST(TextTest, OptionsElideConstantsAndShowOrigins) {
  Function function;
  function.SetOrigin(std::make_shared<const Origin>(Origin{"dense/bias", "Op"}));
  Constant(function, Tensor::Of<float>({3}, {1, 2, 3}));
  EXPECT_THAT(Print(function, {.max_constant_elements = 2, .origins = true}),
              testing::HasSubstr("%0 = constant ... : f32[3]  // node \\'dense/bias\\' (Op)\n"));
}

TEST(TextTest, ErrorsGiveThePlaceAndTheCause) {
  const auto parse = [](const std::string& line) {
    return Parse("func(%x: f32[2]) {\n  " + line + "\n  return\n}").status();
  };
  EXPECT_THAT(parse("%y = neg %z"), IsRejected("line 2, column 12: %z is not defined"));
  EXPECT_THAT(parse("%y = nag %x"), IsRejected("column 8: expected an opcode, got 'nag'"));
  EXPECT_THAT(parse("%x = neg %x"), IsRejected("%x is defined twice"));
  EXPECT_THAT(parse("%y = neg %x axis=0"), IsRejected("neg has no attribute 'axis'"));
  EXPECT_THAT(parse("%y = reshape %x"), IsRejected("reshape needs a type"));
  EXPECT_THAT(parse("%y = neg %x : f32[3]"), IsRejected("neg gives f32[2], not f32[3]"));
  EXPECT_THAT(parse("%y = constant [1] : i8[2]"), IsRejected("i8[2] has 2 elements, got 1"));
  EXPECT_THAT(parse("%y = constant 300 : i8[]"), IsRejected("a number of type i8, got '300'"));
  EXPECT_THAT(parse("%y = iota axis=0 : string[2]"), IsRejected("expected an element type"));
  EXPECT_THAT(parse("%y = iota axis=0 : f32[-2]"), IsRejected("no value has the type f32[-2]"));
}

TEST(TextTest, EveryTruncationIsAnError) {
  const std::string text =
      R"(func(%x: bool[2]) { %c = constant [1,2] : i8[2] check %x, %c message="\"" return %c })";
  ASSERT_OK(Parse(text));
  for (size_t length = 0; length < text.size(); ++length) {
    EXPECT_THAT(Parse(text.substr(0, length)).status(), IsRejected("line 1")) << length;
  }
}

}  // namespace
}  // namespace frit::ir
