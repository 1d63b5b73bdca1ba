#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/runtime/results_matcher.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;

constexpr absl::string_view kFunctions = R"(
  x = _Arg() {T: i32}
  three = Const() {value: i32[](3)}
  r = _Retval(y)
  func same(a: i32) -> (b: i32 = a) {
  }
  func twice(a: i32) -> (b: i32 = sum:z:0) {
    sum = AddV2(a, a)
  }
  func unknown(a: i32) -> (b: i32 = what:z:0) {
    what = Mystery(a)
  }
  func endless(a: i32) -> (b: i32 = again:output:0) {
    again = If(a, a) {Tcond: i32, Tin: [i32], Tout: [i32], then_branch: @endless, else_branch: @same}
  }
  func below(i: i32, n: i32) -> (b: bool = less:z:0) {
    less = Less(i, n)
  }
  func double_first(i: i32, n: i32) -> (j: i32 = sum:z:0, m: i32 = n) {
    sum = AddV2(i, i)
  }
)";

auto RunNode(absl::string_view node, int x) {
  return GraphRunner().Run(absl::StrCat(kFunctions, node), {absl::StrCat("i32[](", x, ")")});
}

TEST(FunctionalOpsTest, IfRunsOnlyTheTakenBranch) {
  const char* node = "y = If(x, three) {Tout: [i32], then_branch: @twice, else_branch: @unknown}";
  EXPECT_THAT(RunNode(node, 7), Gives("i32[](6)"));
  EXPECT_THAT(RunNode(node, 0), FailsWith(StatusCode::kUnimplemented, "Mystery"));
}

TEST(FunctionalOpsTest, CaseDefaultsToItsLastBranch) {
  const char* node = "y = StatelessCase(x, three) {Tout: [i32], branches: [@same, @twice]}";
  EXPECT_THAT(RunNode(node, 0), Gives("i32[](3)"));
  EXPECT_THAT(RunNode(node, -1), Gives("i32[](6)"));
  EXPECT_THAT(RunNode(node, 2), Gives("i32[](6)"));
}

TEST(FunctionalOpsTest, WhileRunsUntilItsConditionFails) {
  const char* node = "y = While(three, x) {cond: @below, body: @double_first}";
  EXPECT_THAT(RunNode(node, 0), Gives("i32[](3)"));
  EXPECT_THAT(RunNode(node, 100), Gives("i32[](192)"));
}

TEST(FunctionalOpsTest, BodiesSeeInvariantConstants) {
  GraphRunner runner;
  std::vector<std::string> lines;
  runner.environment().optimize_body = [&](Graph& body) {
    for (const std::string& line : NodeLines(body)) lines.push_back(line);
    return absl::OkStatus();
  };
  EXPECT_THAT(runner.Run(absl::StrCat(kFunctions,
                                      "y = While(x, three) {cond: @below, body: @double_first}"),
                         {"i32[](1)"}),
              Gives("i32[](4)"));
  EXPECT_THAT(lines, testing::IsSupersetOf({"i = _Arg()", "n = Const()"}));
}

TEST(FunctionalOpsTest, MisfitsAndEndlessRecursionAreErrors) {
  EXPECT_THAT(RunNode("y = While(x) {cond: @below, body: @twice}", 0),
              FailsWith(StatusCode::kInvalidArgument, "the function 'below'"));
  EXPECT_THAT(RunNode("y = If(x, x) {Tout: [i32], then_branch: @endless, else_branch: @same}", 1),
              FailsWith(StatusCode::kResourceExhausted, "deep"));
}

}  // namespace
}  // namespace frit
