#include "runtime/transforms/inline_calls.h"

#include "absl/strings/substitute.h"
#include "runtime/transforms/prune.h"
#include "tests/runtime/transforms/toy_ops.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using testing::Contains;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

// Pruned to the node `out`.
absl::StatusOr<Graph> Inline(const std::string& text, InlineOptions options = {}) {
  Graph graph = GraphFromText(text);
  options.keep = {"out"};
  FRIT_RETURN_IF_ERROR(InlineCalls(graph, ToyOps(), options));
  FRIT_RETURN_IF_ERROR(PruneToNames(graph, options.keep));
  return graph;
}

std::vector<std::string> InlinedLines(const std::string& text) {
  return NodeLines(Inline(text).value());
}

TEST(InlineCallsTest, NestedCallsAreNamedByTheirPath) {
  EXPECT_THAT(
      InlinedLines(R"(
      x = Source()  call = PartitionedCall(x) {f: @outer}  out = Use(call:0, call:1)
      func outer(a: f32) -> (r: f32 = in:r:0, same: f32 = a) { in = inner(a)  unused = Mystery() }
      func inner(a: f32) -> (r: f32 = p:y:0) { p = Pure(a) })"),
      UnorderedElementsAre("x = Source()", "call/in/p = Pure(x)", "out = Use(call/in/p, x)"));
}

TEST(InlineCallsTest, BodyWaitsForControlInputsOnlyWhereItStarts) {
  EXPECT_THAT(InlinedLines(R"(
      x = Source()  before = Effect()  call = f(x, ^before)  out = Use(call:0, call:1)
      func f(a: f32) -> (r: f32 = q:y:0, k: f32 = c:output:0) {
        p = Pure(a)  q = Pure(p:y:0)  c = Const() {value: f32[](1)}
      })"),
              IsSupersetOf({"call/p = Pure(x, ^before)", "call/q = Pure(call/p)",
                            "call/c = Const()", "call/k_RetVal = Identity(call/c, ^before)",
                            "out = Use(call/q, call/k_RetVal)"}));
}

TEST(InlineCallsTest, NestedBodyWaitsEvenIfItIgnoresItsArguments) {
  EXPECT_THAT(InlinedLines(R"(
      before = Effect()  call = f(^before)  out = Use(call)
      func f() -> (r: f32 = in:r:0) { e = Effect()  in = g(e:y:0) }
      func g(a: f32) -> (r: f32 = e:y:0) { e = Effect() })"),
              IsSupersetOf({"call/in/e = Effect(^before)", "call/e = Effect(^before)"}));
}

TEST(InlineCallsTest, UsingAResultRunsTheEffects) {
  EXPECT_THAT(
      InlinedLines(R"(
      x = Source()  call = StatefulPartitionedCall(x) {f: @f}  out = Use(call)
      func f(a: f32) -> (r: f32 = a, ^print) { print = Mystery()  e = Effect() })"),
      IsSupersetOf({"call = NoOp(^call/print, ^call/e)", "call/r_RetVal = Identity(x, ^call)"}));
}

TEST(InlineCallsTest, ResultThatFollowsTheEffectsGetsNoFurtherEdges) {
  EXPECT_THAT(
      InlinedLines(R"(
      call = StatefulPartitionedCall() {f: @f}  out = Use(call)
      func f() -> (r: f32 = p:y:0, ^e) { e = Effect()  p = Pure(e:y:0) })"),
      UnorderedElementsAre("call/e = Effect()", "call/p = Pure(call/e)", "out = Use(call/p)"));
}

TEST(InlineCallsTest, WaitingForACallDoesNotComputeItsResults) {
  EXPECT_THAT(
      InlinedLines(R"(
      call = StatefulPartitionedCall() {f: @f}  out = Use(^call)
      func f() -> (r: f32 = p:y:0) { e = Effect()  p = Pure(e:y:0) })"),
      UnorderedElementsAre("call/e = Effect()", "call = NoOp(^call/e)", "out = Use(^call)"));
}

TEST(InlineCallsTest, KeptCallStaysFetchable) {
  EXPECT_THAT(InlinedLines(R"(
      x = Source()  out = f(x)
      func f(a: f32) -> (r: i32 = p:b:0, s: f32 = a) { p = Pair(a)  e = Effect() })"),
              Contains("out = IdentityN(out/p:1, x, ^out/e)"));
}

TEST(InlineCallsTest, BodyUnderASwitchIsDeadWithItsArgument) {
  EXPECT_THAT(InlinedLines(R"(
      s = Switch()  call = f(s:1)  out = Use(call)
      func f(a: f32) -> (r: f32 = c:output:0) { c = Const() {value: f32[](1)} })"),
              IsSupersetOf({"call/a = Identity(s:1)", "call/c = Const(^call/a)"}));
}

TEST(InlineCallsTest, EachCallsLoopHasItsOwnFrame) {
  ASSERT_OK_AND_ASSIGN(const Graph graph, Inline(R"(
      x = Source()  a = f(x)  out = f(a)
      func f(v: f32) -> (r: f32 = e:output:0) { e = Enter(v) {frame_name: 'loop'} })"));
  EXPECT_EQ(graph.FindNode("a/e")->attr<std::string>("frame_name"), "a/loop");
  EXPECT_EQ(graph.FindNode("out/e")->attr<std::string>("frame_name"), "out/loop");
}

TEST(InlineCallsTest, BodyInheritsDeviceAndCompilationAttrs) {
  ASSERT_OK_AND_ASSIGN(const Graph graph, Inline(R"(
      out = PartitionedCall() {f: @f, _XlaMustCompile: true, _XlaScope: 'outer'} on '/gpu:0'
      func f() -> (^in) { in = g() {_XlaMustCompile: false} }
      func g() -> () { a = Effect()  b = Effect() {_XlaScope: 'own'} on '/cpu:0' })"));
  const Node& a = *graph.FindNode("out/in/a");
  const Node& b = *graph.FindNode("out/in/b");
  EXPECT_TRUE(a.attr<bool>("_XlaMustCompile"));
  EXPECT_EQ(a.attr<std::string>("_XlaScope") + a.device, "outer/gpu:0");
  EXPECT_EQ(b.attr<std::string>("_XlaScope") + b.device, "own/cpu:0");
}

TEST(InlineCallsTest, CanLeaveCallsWhoseWiringIsAGuess) {
  const std::string text = "out = f()  func f() -> (r: f32 = m:second:0) { m = Mystery() }";
  EXPECT_THAT(NodeLines(Inline(text, {.leave_calls_with_unknown_ops = true}).value()),
              UnorderedElementsAre("out = f()"));
}

TEST(InlineCallsTest, BadCallsAreErrors) {
  EXPECT_THAT(Inline("out = f()  func f() -> (^c) { c = g() }  func g() -> (^c) { c = f() }"),
              FailsWith(StatusCode::kInvalidArgument, "recursive: f calls g calls f"));
  EXPECT_THAT(Inline("out = f()  func f(a: f32) -> () {}"),
              FailsWith(StatusCode::kInvalidArgument, "which takes 1"));
  EXPECT_THAT(Inline("c = f()  out = Use(c:2)  func f() -> () {}"),
              FailsWith(StatusCode::kInvalidArgument, "reads 'c:2'"));
  EXPECT_THAT(Inline("out = PartitionedCall() {f: @gone}"),
              FailsWith(StatusCode::kNotFound, "'gone'"));
}

TEST(InlineCallsTest, ExponentialAndEndlessNestingAreErrors) {
  const auto chain = [](int depth, const char* function) {
    std::string text = absl::StrCat("out = f0()  func f", depth, "() -> () {}");
    for (int i = 0; i < depth; ++i) text += absl::Substitute(function, i, i + 1);
    return text;
  };
  EXPECT_THAT(Inline(chain(60, " func f$0() -> (^a, ^b) { a = f$1()  b = f$1() }")),
              FailsWith(StatusCode::kResourceExhausted, "--max_nodes raises it"));
  EXPECT_THAT(Inline(chain(1000, " func f$0() -> (^a) { a = f$1() }")),
              FailsWith(StatusCode::kResourceExhausted, "nested"));
}

TEST(InlineCallsTest, LongChainOfCallsCollapses) {
  constexpr int kCalls = 20000;
  std::string text =
      absl::StrCat("c0 = Source()  out = Use(c", kCalls, ") func f(a: f32) -> (r: f32 = a) {}");
  for (int i = kCalls; i > 0; --i) absl::StrAppend(&text, " c", i, " = f(c", i - 1, ")");
  EXPECT_THAT(InlinedLines(text), UnorderedElementsAre("c0 = Source()", "out = Use(c0)"));
}

TEST(PrepareFunctionTest, BodyIsReadyToRun) {
  const Graph graph = GraphFromText(R"(
      func f(a: f32, unused: i32) -> (r: f32 = in:r:0) { in = g(a)  e = Effect()  dead = Mystery() }
      func g(a: f32) -> (r: f32 = p:y:0) { p = Pure(a) })");
  ASSERT_OK_AND_ASSIGN(const FunctionBody body, PrepareFunction({"f"}, graph.library, ToyOps()));
  EXPECT_OK(RequireAllResolved(body.graph));
  EXPECT_THAT(NodeLines(body.graph),
              UnorderedElementsAre("a = _Arg()", "unused = _Arg()", "e = Effect()",
                                   "in/p = Pure(a)", "r_RetVal = _Retval(in/p)"));
}

}  // namespace
}  // namespace frit
