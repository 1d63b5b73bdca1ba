#include "codegen/passes/move_batches_last.h"

#include <gmock/gmock.h>

#include "codegen/ir/text.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

using ::testing::HasSubstr;

// Three turns of `turn`, which makes %next from %x.
std::string LoopOver(const std::string& type, const std::string& turn) {
  return "func(%first: " + type + ", %k: f32[37,3,2], %w: f32[3]) {" + R"(
    %yes = constant true : bool[]
    %zero = constant 0 : i32[]
    %done, %turns, %last = while %yes, %zero, %first (%go: bool[], %i: i32[], %x: )" +
         type + ") {" + turn + R"(
      %one = constant 1 : i32[]
      %three = constant 3 : i32[]
      %j = add %i, %one
      %again = lt %j, %three
      yield %again, %j, %next
    }
    return %last
  })";
}

void ExpectTurned(const std::string& turn) {
  Function function = ParseOrThrow(LoopOver("f32[37,2]", turn));
  EXPECT_EQ(FindDisagreement(function, RandomArguments(function), AfterPass(MoveBatchesLast)), "");
  EXPECT_TRUE(MoveBatchesLast(function));
  EXPECT_THAT(Print(function), HasSubstr(": f32[2,37]) {"));
}

TEST(MoveBatchesLastTest, TurnsStateThatIsSlicedPaddedAndJoined) {
  ExpectTurned(R"(
    %a = slice %x starts=[0,0] strides=[1,1] : f32[37,1]
    %b = slice %x starts=[0,1] strides=[1,1] : f32[37,1]
    %swapped = concat %b, %a axis=1
    %fill = constant 2 : f32[]
    %padded = pad %a, %fill low=[0,1] high=[0,0] interior=[0,0]
    %next = sub %swapped, %padded)");
}

TEST(MoveBatchesLastTest, TurnsReductionsBroadcastsAndSmallProducts) {
  ExpectTurned(R"(
    %mixed = dot %w, %k lhs=[2] rhs=[0,2,1] : f32[37,2]
    %each = reduce %x combine=max axes=[1]
    %all = reduce %x combine=min axes=[0]
    %rows = broadcast %each axes=[0] : f32[37,2]
    %columns = broadcast %all axes=[1] : f32[37,2]
    %both = add %rows, %columns
    %next = mul %both, %mixed)");
}

TEST(MoveBatchesLastTest, TurnsDynamicSlicesAndTransposes) {
  ExpectTurned(R"(
    %across = transpose %k axes=[0,2,1]
    %picked = dynamic_slice %across, %zero, %zero, %i : f32[37,2,1]
    %flat = reshape %picked : f32[37,2]
    %column = dynamic_slice %x, %zero, %i : f32[37,1]
    %next = dynamic_update_slice %flat, %column, %zero, %i)");
}

TEST(MoveBatchesLastTest, LeavesPlainElementwiseWork) {
  EXPECT_THAT(LoopOver("f32[37,2]", "%next = mul %x, %x"), IsKeptBy(MoveBatchesLast));
}

TEST(MoveBatchesLastTest, LeavesLongRows) {
  EXPECT_THAT(LoopOver("f32[37,16]", R"(
    %each = reduce %x combine=max axes=[1]
    %next = broadcast %each axes=[0] : f32[37,16])"),
              IsKeptBy(MoveBatchesLast));
}

TEST(MoveBatchesLastTest, LeavesWhatEachTurnWouldHaveToTranspose) {
  EXPECT_THAT(LoopOver("f32[37,2]", R"(
    %reversed = slice %x starts=[0,1] strides=[1,-1] : f32[37,2]
    %next = scan %reversed combine=add axes=[0])"),
              IsKeptBy(MoveBatchesLast));
}

}  // namespace
}  // namespace frit::ir
