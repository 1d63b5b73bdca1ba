#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/evaluator/evaluator.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

// Applies `operation`, such as "concat axis=0", to constants written as in the IR's text.
testing::AssertionResult Gives(const std::string& operation,
                               const std::vector<std::string>& operands,
                               const std::string& expected, double tolerance = 0) {
  std::string text = "func() { %expected = constant " + expected;
  std::vector<std::string> names;
  for (const std::string& operand : operands) {
    names.push_back(absl::StrCat("%", names.size()));
    absl::StrAppend(&text, " ", names.back(), " = constant ", operand);
  }
  const size_t space = std::min(operation.find(' '), operation.size());
  absl::StrAppend(&text, " %actual = ", operation.substr(0, space), " ", absl::StrJoin(names, ","),
                  operation.substr(space), expected.substr(expected.find(':')),
                  " return %actual, %expected }");
  const std::vector<Tensor> results = Evaluate(ParseOrThrow(text), {}).value();
  return TensorsAgree(results[0], results[1], tolerance);
}

TEST(OpcodesTest, IntegerArithmeticWrapsAndNeverTraps) {
  const std::vector<std::string> operands = {"[-7,7,-2147483648,5]:i32[4]", "[2,-2,-1,0]:i32[4]"};
  EXPECT_TRUE(Gives("div", operands, "[-3,-3,-2147483648,0]:i32[4]"));
  EXPECT_TRUE(Gives("rem", operands, "[-1,1,0,0]:i32[4]"));
  EXPECT_TRUE(Gives("div", {"[254,255]:u8[2]", "[255,255]:u8[2]"}, "[0,1]:u8[2]"));
  EXPECT_TRUE(Gives("mul", {"65535:u16[]", "65535:u16[]"}, "1:u16[]"));
  EXPECT_TRUE(Gives("add", {"127:i8[]", "1:i8[]"}, "-128:i8[]"));
  EXPECT_TRUE(Gives("abs", {"[-128,-3,4]:i8[3]"}, "[-128,3,4]:i8[3]"));
  EXPECT_TRUE(Gives("neg", {"1:u32[]"}, "4294967295:u32[]"));
  EXPECT_TRUE(Gives("lt", {"1:u64[]", "18446744073709551615:u64[]"}, "true:bool[]"));
}

TEST(OpcodesTest, Bits) {
  EXPECT_TRUE(Gives("shift_left", {"[1,1,1]:i8[3]", "[7,8,-1]:i8[3]"}, "[-128,1,-128]:i8[3]"));
  EXPECT_TRUE(Gives("shift_right", {"[-8,-8]:i32[2]", "[1,34]:i32[2]"}, "[-4,-2]:i32[2]"));
  EXPECT_TRUE(Gives("shift_right", {"128:u8[]", "7:u8[]"}, "1:u8[]"));
  EXPECT_TRUE(Gives("pop_count", {"[-1,5]:i16[2]"}, "[16,2]:i16[2]"));
  EXPECT_TRUE(Gives("not", {"[true,false]:bool[2]"}, "[false,true]:bool[2]"));
  EXPECT_TRUE(Gives("not", {"1:i32[]"}, "-2:i32[]"));
  EXPECT_TRUE(Gives("bitcast", {"1:f32[]"}, "1065353216:i32[]"));
}

TEST(OpcodesTest, FloatsKeepTheirSpecialValues) {
  const std::vector<std::string> operands = {"[nan,1,-inf]:f32[3]", "[1,nan,2]:f32[3]"};
  EXPECT_TRUE(Gives("max", operands, "[nan,nan,2]:f32[3]"));
  EXPECT_TRUE(Gives("min", operands, "[nan,nan,-inf]:f32[3]"));
  EXPECT_TRUE(Gives("le", operands, "[false,false,true]:bool[3]"));
  EXPECT_TRUE(Gives("round", {"[0.5,1.5,-2.5]:f64[3]"}, "[0,2,-2]:f64[3]"));
  EXPECT_TRUE(Gives("rem", {"[-5.5,1]:f32[2]", "[2,0]:f32[2]"}, "[-1.5,nan]:f32[2]"));
  EXPECT_TRUE(Gives("pow", {"[nan,-2,-2]:f32[3]", "[0,3,0.5]:f32[3]"}, "[1,-8,nan]:f32[3]"));
  EXPECT_TRUE(Gives("logistic", {"[-inf,-200,0,inf,nan]:f32[5]"}, "[0,0,0.5,1,nan]:f32[5]"));
  EXPECT_TRUE(Gives("mul", {"1e-30:f32[]", "1e-10:f32[]"}, "0:f32[]"));
  EXPECT_TRUE(Gives("fma", {"4097:f32[]", "4097:f32[]", "-16785408:f32[]"}, "1:f32[]"));
  EXPECT_TRUE(Gives("add", {"[2048,65504]:f16[2]", "[1,16]:f16[2]"}, "[2048,inf]:f16[2]"));
}

TEST(OpcodesTest, EachFunctionIsTheOneThatItNames) {
  const std::pair<const char*, double> kAtQuarter[] = {
      {"sqrt", 0.5},      {"rsqrt", 2},        {"exp", 1.284025},      {"expm1", 0.284025},
      {"log", -1.386294}, {"log1p", 0.223144}, {"tanh", 0.244919},     {"erf", 0.276326},
      {"erfc", 0.723674}, {"sin", 0.247404},   {"cos", 0.968912},      {"tan", 0.255342},
      {"floor", 0},       {"ceil", 1},         {"logistic", 0.562177},
  };
  for (const auto& [name, value] : kAtQuarter) {
    for (const DType dtype :
         {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
      const std::string type = absl::StrCat(":", ShortDTypeName(dtype), "[]");
      EXPECT_TRUE(Gives(name, {"0.25" + type}, absl::StrCat(value, type), 5e-6 + Epsilon(dtype)))
          << name << type;
    }
  }
  EXPECT_TRUE(Gives("atan2", {"1:f32[]", "-1:f32[]"}, "2.3561945:f32[]"));
}

TEST(OpcodesTest, Conversions) {
  const std::string floats = "[-1.9,300.5,3e9,nan]:f32[4]";
  EXPECT_TRUE(Gives("convert", {floats}, "[-1,300,-2147483648,-2147483648]:i32[4]"));
  EXPECT_TRUE(Gives("convert", {floats}, "[255,44,0,0]:u8[4]"));
  EXPECT_TRUE(Gives("convert", {floats}, "[4294967295,300,3000000000,0]:u32[4]"));
  EXPECT_TRUE(Gives("convert", {floats}, "[-1,300,3000000000,-9223372036854775808]:i64[4]"));
  EXPECT_TRUE(Gives("convert", {"1e19:f64[]"}, "10000000000000000000:u64[]"));
  EXPECT_TRUE(Gives("convert", {"[0.1,-0,nan]:f16[3]"}, "[true,false,true]:bool[3]"));
  EXPECT_TRUE(Gives("convert", {"[256,1]:i32[2]"}, "[true,true]:bool[2]"));
  EXPECT_TRUE(Gives("convert", {"18446744073709551615:u64[]"}, "1.8446744e19:f32[]"));
  EXPECT_TRUE(Gives("convert", {"[257,259]:i32[2]"}, "[256,260]:bf16[2]"));
}

constexpr const char* kMatrix = "[1,2,3,4,5,6]:i32[2,3]";

TEST(OpcodesTest, StaticMovement) {
  EXPECT_TRUE(Gives("iota axis=0", {}, "[0,0,1,1,2,2]:f16[3,2]"));
  EXPECT_TRUE(Gives("broadcast axes=[1]", {"[1,2]:i8[2]"}, "[1,1,2,2,1,1,2,2]:i8[2,2,2]"));
  EXPECT_TRUE(Gives("transpose axes=[1,0]", {kMatrix}, "[1,4,2,5,3,6]:i32[3,2]"));
  EXPECT_TRUE(Gives("slice starts=[1,2] strides=[-1,-2]", {kMatrix}, "[6,4,3,1]:i32[2,2]"));
  EXPECT_TRUE(Gives("pad low=[1] high=[2] interior=[1]", {"[1,2]:f64[2]", "9:f64[]"},
                    "[9,1,9,2,9,9]:f64[6]"));
  EXPECT_TRUE(Gives("concat axis=1", {"[7,8]:i32[2,1]", "[]:i32[2,0]", kMatrix},
                    "[7,1,2,3,8,4,5,6]:i32[2,4]"));
}

TEST(OpcodesTest, IndicesOutOfRangeAreClampedOrSkipped) {
  const std::string huge = "18446744073709551615:u64[]";
  EXPECT_TRUE(Gives("dynamic_slice", {kMatrix, "-4:i8[]", huge}, "[2,3]:i32[1,2]"));
  EXPECT_TRUE(Gives("dynamic_update_slice", {kMatrix, "[8,9]:i32[1,2]", huge, "0:i32[]"},
                    "[1,2,3,8,9,6]:i32[2,3]"));
  EXPECT_TRUE(Gives("gather axis=1", {kMatrix, "[7,-1]:i64[2]"}, "[3,1,6,4]:i32[2,2]"));
  EXPECT_TRUE(
      Gives("gather axis=1 batch_axes=1", {kMatrix, "[2,0,1,1]:i32[2,2]"}, "[3,1,5,5]:i32[2,2]"));
  const std::vector<std::string> scattered = {"[10,20]:i32[2]", "[1,2,-1,1]:i32[4]",
                                              "[1,2,3,4]:i32[4]"};
  EXPECT_TRUE(Gives("scatter combine=sub", scattered, "[10,15]:i32[2]"));
  EXPECT_TRUE(Gives("scatter combine=copy", scattered, "[10,4]:i32[2]"));
}

TEST(OpcodesTest, Reductions) {
  EXPECT_TRUE(Gives("reduce combine=mul axes=[1]", {kMatrix}, "[6,120]:i32[2]"));
  EXPECT_TRUE(Gives("reduce axes=[0,2]", {"[1,2,3,4,5,6,7,8]:u8[2,2,2]"}, "[14,22]:u8[2]"));
  EXPECT_TRUE(Gives("reduce combine=max axes=[0]", {"[]:f32[0,2]"}, "[-inf,-inf]:f32[2]"));
  EXPECT_TRUE(Gives("reduce axes=[0]", {"[2048,1,1]:f16[3]"}, "2050:f16[]"));
  EXPECT_TRUE(Gives("scan axes=[1]", {kMatrix}, "[1,3,6,4,9,15]:i32[2,3]"));
  EXPECT_TRUE(
      Gives("reduce_window combine=max sizes=[2] strides=[2] dilations=[2] low=[1] high=[1]",
            {"[-1,-2,-3,-4,-5]:f32[5]"}, "[-2,-2,-4]:f32[3]"));
  EXPECT_TRUE(Gives("reduce_window sizes=[2,2] high=[0,1]", {kMatrix}, "[12,16,9]:i32[1,3]"));
}

TEST(OpcodesTest, ArgSortIsStableWithNanLast) {
  EXPECT_TRUE(Gives("arg_sort", {"[-nan,inf,0,-0,-1,nan]:f32[6]"}, "[4,2,3,1,0,5]:i32[6]"));
  EXPECT_TRUE(Gives("arg_sort", {"[18446744073709551615,1,2,3]:u64[2,2]"}, "[1,0,0,1]:i32[2,2]"));
}

TEST(OpcodesTest, Products) {
  EXPECT_TRUE(Gives("dot lhs=[1,2] rhs=[0,2]", {kMatrix, "[1,0,-1]:i32[1,3]"}, "[-2,-2]:i32[1,2]"));
  EXPECT_TRUE(Gives("dot lhs=[0,1] rhs=[0,1]", {kMatrix, kMatrix}, "[14,77]:i32[2]"));
  EXPECT_TRUE(Gives("dot lhs=[0,1] rhs=[1]", {"[]:f32[2,0]", "[]:f32[0]"}, "[0,0]:f32[2]"));
  EXPECT_TRUE(Gives("conv strides=[2] low=[1]", {"[1,2,3]:f32[1,3,1]", "[10,1]:f32[2,1,1]"},
                    "[1,23]:f32[1,2,1]"));
  EXPECT_TRUE(
      Gives("conv groups=2", {"[1,2]:f32[1,1,2]", "[1,2,3,4]:f32[1,1,4]"}, "[1,2,6,8]:f32[1,1,4]"));
}

}  // namespace
}  // namespace frit::ir
