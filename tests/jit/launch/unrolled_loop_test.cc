#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::ElementsAre;
using enum Counter;

// Running sums of the rows of `x`, which the loop also adds to the variable `total`.
constexpr absl::string_view kRunningSums = R"(
  func more(i: i32, n: i32, sum: f32, in: variant, out: variant, v: resource) -> (b: bool = less:z:0) {
    less = Less(i, n) {T: i32}
  }
  func step(i: i32, n: i32, sum: f32, in: variant, out: variant, v: resource) ->
      (a: i32 = next:z:0, b: i32 = n, c: f32 = added:z:0, d: variant = in, e: variant = set:l:0,
       f: resource = v, ^update) {
    one = Const() {value: i32[](1)}
    any = Const() {value: i32[](-1)}
    next = AddV2(i, one:output:0) {T: i32}
    row = TensorListGetItem(in, i, any:output:0) {element_dtype: f32}
    added = AddV2(sum, row:item:0) {T: f32}
    set = TensorListSetItem(out, i, added:z:0) {element_dtype: f32}
    update = AssignAddVariableOp(v, row:item:0) {dtype: f32}
  }
  x = Placeholder() {dtype: f32}
  like = Placeholder() {dtype: f32}
  total = VarHandleOp() {dtype: f32, shared_name: 'total', shape: shape[]}
  zero = Const() {value: i32[](0)}
  none = Const() {value: f32[](0)}
  scalar = Const() {value: i32[0]()}
  n = Size(like)
  in = TensorListFromTensor(x, scalar)
  out = TensorListReserve(scalar, n) {element_dtype: f32}
  loop = While(zero, n, none, in, out, total) {cond: @more, body: @step}
  sums = TensorListStack(loop:4, scalar) {element_dtype: f32}
)";

class UnrolledLoopTest : public testing::Test {
 protected:
  UnrolledLoopTest() { session_.Assign("total", "f32[](0)"); }

  static NamedTensors Feeds(absl::string_view x, absl::string_view like) {
    return {{"x", TensorFromText(x)}, {"like", TensorFromText(like)}};
  }

  TestSession session_{kRunningSums, "--compile=strict"};
};

TEST_F(UnrolledLoopTest, IsOneLaunchForAnyLength) {
  EXPECT_THAT(session_.Fetch("sums", Feeds("f32[3](1, 2, 4)", "f32[3](0)")), ElementsAre(1, 3, 7));
  EXPECT_THAT(session_.Fetch("sums", Feeds("f32[2](8, 1)", "f32[2](0)")), ElementsAre(8, 9));
  EXPECT_THAT(session_.Fetch("sums", Feeds("f32[0]()", "f32[0]()")), ElementsAre());
  EXPECT_THAT(session_.Read("total"), ElementsAre(16));
  EXPECT_EQ(session_.count(kLaunches), 3);
  EXPECT_EQ(session_.count(kFallbackRuns), 0);
}

TEST_F(UnrolledLoopTest, ALongLoopHasItsBodyCompiledInstead) {
  EXPECT_EQ(session_.Fetch("sums", Feeds("f32[600](1)", "f32[600](0)")).back(), 600);
  EXPECT_THAT(session_.Read("total"), ElementsAre(600));
  EXPECT_GT(session_.count(kLaunches), 600);
  EXPECT_EQ(session_.count(kFallbackRuns), 0);
}

TEST_F(UnrolledLoopTest, AnErrorKeepsTheTurnsBeforeIt) {
  EXPECT_THAT(session_.Run(Feeds("f32[2](1, 2)", "f32[3](0)"), {"sums"}),
              FailsWith(absl::StatusCode::kInvalidArgument, "there is no element 2"));
  EXPECT_THAT(session_.Read("total"), ElementsAre(3));
}

}  // namespace
}  // namespace frit
