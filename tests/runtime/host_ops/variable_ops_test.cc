#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/results_matcher.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

TEST(VariableOpsTest, UpdatingAnUninitializedRefIsAFailedPrecondition) {
  EXPECT_THAT(GraphRunner().Run("v = VariableV2() {dtype: i32}\n one = Const() {value: i32[](1)}\n"
                                "add = AssignAdd(v, one)"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "'v' is uninitialized"));
}

TEST(VariableOpsTest, AssignValidatesTheShapeUnlessToldNotTo) {
  const std::string graph = R"(
    v = VariableV2() {dtype: i32}
    scalar = Const() {value: i32[](1)}
    pair = Const() {value: i32[2](2, 3)}
    first = Assign(v, scalar)
    r = _Retval(second)
    second = Assign(first, pair) )";
  EXPECT_THAT(GraphRunner().Run(graph),
              FailsWith(absl::StatusCode::kInvalidArgument, "cannot assign int32[2]"));
  EXPECT_THAT(GraphRunner().Run(graph + "{validate_shape: false}"), Gives("i32[2](2, 3)"));
}

}  // namespace
}  // namespace frit
