#include "codegen/ir/builder.h"

#include <gtest/gtest.h>

#include <cmath>

#include "codegen/evaluator/fold.h"
#include "codegen/ir/check_message.h"
#include "codegen/ir/rewrite.h"
#include "codegen/ir/text.h"

namespace frit::ir {
namespace {

TEST(BuilderTest, FormulasBroadcastAndTypeTheirNumbers) {
  Function f;
  const Value column = Parameter(f, {DType::kInt32, {2, 1}});
  const Value row = Parameter(f, {DType::kInt32, {3}});
  f.AddResult(((column + row) * 2).get());
  EXPECT_EQ(Print(f), R"(func(%0: i32[2,1], %1: i32[3]) {
  %2 = reshape %0 : i32[2]
  %3 = broadcast %2 axes=[0] : i32[2,3]
  %4 = broadcast %1 axes=[1] : i32[2,3]
  %5 = add %3, %4 : i32[2,3]
  %6 = constant 2 : i32[]
  %7 = broadcast %6 axes=[] : i32[2,3]
  %8 = mul %5, %7 : i32[2,3]
  return %8
}
)");
}

TEST(BuilderTest, CallsThatChangeNothingAppendNothing) {
  Function f;
  const Value x = Parameter(f, {DType::kFloat32, {1, 3}});
  for (const Value same :
       {Convert(x, x.dtype()), Reshape(x, {1, 3}), Transpose(x, {0, 1}), SliceAxis(x, 1, 0, 3),
        Reverse(x, {0}), Pad(x, 0.0, {0, 0}, {0, 0}), ReduceSum(x, {}), Concat({&x, 1}, 0)}) {
    EXPECT_EQ(same, x);
  }
  EXPECT_EQ(f.size(), 1);
}

TEST(BuilderTest, VeryManyPiecesAreJoinedInGroupsAndKeepTheirOrder) {
  Function f;
  std::vector<Value> pieces(2049);
  for (int64_t i = 0; i < std::ssize(pieces); ++i)
    pieces[i] = Constant(f, Tensor::Of<int64_t>({1}, {i}));
  const Value all = Concat(pieces, 0);
  EXPECT_EQ(all->operands.size(), 3);
  EXPECT_EQ(EvaluateConstant(*all.get())->ToDims(), AxisRange(0, 2049));
}

TEST(BuilderTest, MisfitsThrow) {
  Function f;
  Function other;
  const Value x = Parameter(f, {DType::kFloat32, {2, 3}});
  EXPECT_THROW(x + Parameter(f, {DType::kFloat32, {2}}), TypeError);
  EXPECT_THROW(x + Parameter(other, x.type()), TypeError);
  EXPECT_THROW(x.dim(-3), TypeError);
  EXPECT_THROW(SliceAxis(x, 2, 0, 1), TypeError);
  EXPECT_THROW(Concat({}, 0), TypeError);
  EXPECT_THROW(Constant(f, Tensor::Scalar<std::string>("text")), TypeError);
  EXPECT_THROW(Scalar(f, DType::kInt32, NAN), TypeError);
}

TEST(BuilderTest, IdentitiesAreTheLimitsOfTheirTypes) {
  EXPECT_EQ(IdentityOf(Opcode::kMax, DType::kInt8).IntegerAt(0), -128);
  EXPECT_EQ(IdentityOf(Opcode::kMin, DType::kInt64).IntegerAt(0), INT64_MAX);
  EXPECT_EQ(IdentityOf(Opcode::kMin, DType::kUInt16).IntegerAt(0), 65535);
  EXPECT_EQ(IdentityOf(Opcode::kAnd, DType::kUInt8).IntegerAt(0), 255);
  EXPECT_EQ(IdentityOf(Opcode::kAnd, DType::kBool).IntegerAt(0), 1);
  EXPECT_EQ(IdentityOf(Opcode::kMax, DType::kFloat16).DoubleAt(0), -INFINITY);
}

TEST(CheckMessageTest, EscapedTextHasNoPlaceholders) {
  const std::string message = EscapeCheckMessage("{1}") + " {index} {2:3}";
  const auto pieces = ParseCheckMessage(message);
  ASSERT_TRUE(pieces);
  EXPECT_EQ(pieces->front().text, "{");
  EXPECT_EQ(pieces->back().count, 3);
  EXPECT_EQ(JoinCheckMessage(*pieces), message);
}

TEST(RewriteTest, KeepsParametersChecksAndOriginsButNotDeadCode) {
  Function f;
  const Value x = Parameter(f, {DType::kFloat32, {}});
  Parameter(f, {DType::kBool, {}});
  Log(x);
  Check(Eq(x, x), absl::StatusCode::kInvalidArgument, "NaN");
  f.SetOrigin(std::make_shared<const Origin>(Origin{"node", "Op"}));
  f.AddResult(Exp(x).get());
  EXPECT_TRUE(Rewrite(f, [](Function&, const Instruction& old, std::span<const Value> operands) {
    return old.opcode == Opcode::kExp ? Tanh(operands[0]) : Value();
  }));
  EXPECT_EQ(Print(f, {.origins = true}), R"(func(%0: f32[], %1: bool[]) {
  %2 = eq %0, %0 : bool[]
  check %2 code=INVALID_ARGUMENT message="NaN"
  %4 = tanh %0 : f32[]  // node \'node\' (Op)
  return %4
}
)");
  EXPECT_FALSE(RemoveDeadCode(f));
  EXPECT_EQ(CountUses(f)[0], 3);
  EXPECT_EQ(CountUses(f), (std::vector{3, 0, 1, 0, 1}));
}

}  // namespace
}  // namespace frit::ir
