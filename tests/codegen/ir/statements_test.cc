#include "codegen/ir/statements.h"

#include <gmock/gmock.h>

#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/builder.h"
#include "codegen/ir/text.h"
#include "codegen/ir/verifier.h"
#include "codegen/plan/program.h"
#include "codegen/plan/split.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using testing::ElementsAre;

// Doubles `x` while it is below `limit`, and lists the values on the way. The last is negated if
// `flag` is set.
constexpr const char* kDoubling = R"(func(%0: f32[], %1: f32[] stable, %2: bool[]) {
  %3 = constant 0 : i32[]
  %5 = new_list %3 count=1 max_size=-1 blank=error
  %6 = lt %0, %1 : bool[]
  %15, %16, %17 = while %6, %0, %5 (%7: bool[], %8: f32[], %9: list) {
    %11 = push %9, %8 row=f32[] count=1 max_size=-1 grows=true blank=error
    %12 = add %8, %8 : f32[]
    %13 = lt %12, %1 : bool[]
    yield %13, %12, %11
  }
  %20 = branch %2 {
    yield %16
  } {
    %18 = neg %16 : f32[]
    yield %18 over %16
  }
  %22 = stack %17 row=f32[] count=-1 max_size=-1 blank=zeros
  return %20 over %0, %22
}
)";

std::vector<Tensor> RunDoubling(const Function& function, float x, bool flag) {
  const std::array arguments = {Tensor::Scalar(x), Tensor::Scalar(20.0F), Tensor::Scalar(flag)};
  return Evaluate(function, arguments).value();
}

TEST(StatementsTest, PrintAsTheyParse) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseModule(kDoubling));
  EXPECT_EQ(Print(module), kDoubling);
  const Module clone{module.function.Clone(), module.updates};
  EXPECT_OK(Verify(clone.function));
  EXPECT_EQ(Print(clone), kDoubling);
}

TEST(StatementsTest, Evaluate) {
  ASSERT_OK_AND_ASSIGN(const Function function, Parse(kDoubling));
  const std::vector<Tensor> three_turns = RunDoubling(function, 3, /*flag=*/true);
  EXPECT_EQ(three_turns[0].DoubleAt(0), -24);
  EXPECT_THAT(three_turns[1].ToDims(), ElementsAre(3, 6, 12));
  const std::vector<Tensor> no_turn = RunDoubling(function, 21, /*flag=*/false);
  EXPECT_EQ(no_turn[0].DoubleAt(0), 21);
  EXPECT_EQ(no_turn[1].shape(), Shape{0});
}

TEST(StatementsTest, SplitIntoBlocksAndCommands) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseModule(R"(
    func(%x: f32[3], %w: f32[3] stable, %go: bool[]) {
      %scale = exp %w
      %done, %last = while %go, %x (%turn: bool[], %now: f32[3]) {
        %next = mul %now, %scale
        %again = not %turn
        yield %again, %next
      }
      return %last
    })"));
  const SplitModule split = Split(std::move(module));
  EXPECT_EQ(ScriptText(split.script), R"(0: r3, r4 = move r2! r0!
1: select r3 to 5, 2
2: r6, r5 = run block_0 r1 r3! r4!
3: r3, r4 = move r5! r6!
4: jump to 1
5: r7, r8 = move r3! r4!
return r8
)");
  ASSERT_EQ(split.blocks.size(), 1);
  // The work on the weight has moved beside its user, where it will be prepared.
  EXPECT_EQ(Print(split.blocks[0]), R"(func(%0: f32[3] stable, %1: bool[], %2: f32[3]) {
  %3 = exp %0 : f32[3]
  %4 = mul %2, %3 : f32[3]
  %5 = not %1 : bool[]
  return %4 over %2, %5 over %1
}
)");
}

TEST(StatementsTest, MistakesInTextAreNamed) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"%a = while %x (%y: f32[]) { yield %y } return", "while needs a bool scalar first"},
      {"%a, %b = while %p, %x (%q: bool[], %y: f32[]) { yield %q, %q } return", "takes and yields"},
      {"%a = while %p, %x (%q: bool[], %y: f32[]) { yield %q, %y } return", "gives 2 values"},
      {"%a = branch %x { yield %x } return", "one bool or i32 scalar"},
      {"%a = branch %p { yield %x } { yield %p } return", "yield the same types"},
      {"branch %p { %y = neg %x yield } return %y", "%y is not defined"},
      {"%l = new_list %n %y = neg %l return", "neg needs arrays"},
      {"%l = new_list %n %m = push %l, %p row=f32[] return", "push needs the operands list f32[]"},
      {"%l = new_list %n %y = read %l, %n return", "rows of a possible type"},
      {"%l = new_list %n return %l", "cannot be a result here"},
      {"%l = new_list %n %y = stack %l row=f32[] count=-1 %z = neg %y return", "extents are known"},
      {"%y = neg %x return %y over %p", "a parameter of its type"}};
  for (const auto& [body, complaint] : mistakes) {
    EXPECT_THAT(Parse(absl::StrCat("func(%p: bool[], %x: f32[], %n: i32[]) {", body, "}")),
                FailsWith(absl::StatusCode::kInvalidArgument, complaint));
  }
}

TEST(StatementsTest, AValueLeavesItsRegionOnlyAsAResult) {
  Function function;
  const Value flag = Parameter(function, {DType::kBool});
  function.OpenRegion();
  const Value inner = Not(flag);
  const Region region = function.CloseRegion();
  EXPECT_THAT(Verify(function), FailsWith(absl::StatusCode::kInvalidArgument, "has no statement"));
  Statement(Opcode::kBranch, std::array{flag}, RegionAttrs{{region}});
  EXPECT_OK(Verify(function));
  Not(inner);
  EXPECT_THAT(Verify(function), FailsWith(absl::StatusCode::kInvalidArgument, "not an earlier"));
}

}  // namespace
}  // namespace frit::ir
