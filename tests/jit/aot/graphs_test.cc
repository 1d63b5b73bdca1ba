// Whole graphs, with variables, lists and control flow. A library may refuse one, but what it
// accepts must be right, and the tests count that it accepts enough.

#include <algorithm>
#include <iostream>

#include "absl/strings/match.h"
#include "tests/jit/aot/loaded_program.h"
#include "tests/support/codegen/fuzz_options.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/jit/random_graph.h"
#include "tests/support/jit/recorded_graphs.h"
#include "tests/support/status_matchers.h"

namespace frit::aot {
namespace {

bool IsRefusal(const absl::Status& status) {
  if (!status.ok() && FuzzOptions(0).verbose) std::cerr << status << "\n";
  return absl::IsUnimplemented(status) || absl::IsFailedPrecondition(status);
}

// Returns whether it was accepted.
bool CheckAgainstRecording(TestSession& session, const RecordedGraph::Run& run) {
  const auto program = LoadedProgram::Build(session, run.feeds, run.fetches, run.targets);
  if (IsRefusal(program.status())) return false;
  EXPECT_OK(program) << run.outcome.location;
  if (!program.ok()) return false;
  Instance instance = program->Instantiate();
  const auto outputs = program->Run(instance, run.feeds);
  using Outcome = absl::StatusOr<RecordedCase::Outcome>;
  EXPECT_TRUE(AgreesWithRecording(
      outputs.ok() ? Outcome(RecordedCase::Outcome{*outputs}) : Outcome(outputs.status()),
      run.outcome));
  return true;
}

TEST(GraphsTest, RecordedRunsAgreeWithTensorFlow) {
  int accepted = 0;
  for (const RecordedGraph& graph : RecordedGraphs()) {
    if (absl::StrContains(graph.text, "scratch = Placeholder")) continue;
    SCOPED_TRACE(graph.name);
    TestSession session(graph.text, "--compile=lazy");
    for (const RecordedGraph::Run& run : graph.runs) {
      const bool is_accepted =
          run.outcome.error == absl::StatusCode::kOk && CheckAgainstRecording(session, run);
      accepted += is_accepted ? 1 : 0;
      if (graph.is_one_launch && &run == &graph.runs.back()) {
        EXPECT_TRUE(is_accepted);
      }
      session.Run(run.feeds, run.fetches, run.targets).IgnoreError();
    }
  }
  EXPECT_GE(accepted, 20);
}

bool Fits(const NamedTensors& feeds, const Capture& capture) {
  return std::ranges::equal(feeds, capture.arguments, [](const auto& feed, const auto& port) {
    return port.parameter < 0 ? feed.second.IsIdenticalTo(port.value)
                              : feed.second.shape() == port.value.shape();
  });
}

// Each library takes every step that fits its shapes, twice over, carrying its variables along.
TEST(GraphsTest, RandomGraphsAgreeWithUncompiledRuns) {
  const FuzzOptions options(/*usual_cases=*/60);
  int accepted = 0;
  for (int64_t seed = options.first_seed; seed < options.end_seed && !HasFailure(); ++seed) {
    const random_graphs::RandomGraph graph = random_graphs::MakeRandomGraph(seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    TestSession on(graph.text);
    TestSession off(graph.text, "--auto_jit=off --threads=1");
    ASSERT_OK(on->RunOnce({}, "init"));
    ASSERT_OK(off->RunOnce({}, "init"));
    const auto program = LoadedProgram::Build(on, graph.steps[0], graph.fetches);
    if (IsRefusal(program.status())) continue;
    if (!program.ok()) {
      EXPECT_EQ(program.status().code(), off.Run(graph.steps[0], graph.fetches).status().code())
          << program.status();
      continue;
    }
    ++accepted;
    Instance instance = program->Instantiate();
    for (size_t step = 0; step < 2 * graph.steps.size(); ++step) {
      const NamedTensors& feeds = graph.steps[step % graph.steps.size()];
      if (!Fits(feeds, program->capture())) continue;
      const auto expected = off.Run(feeds, graph.fetches);
      const auto actual = program->Run(instance, feeds);
      ASSERT_EQ(actual.status().code(), expected.status().code()) << actual.status();
      if (!expected.ok()) break;
      ASSERT_TRUE(ir::TensorsAgree(*actual, *expected)) << "step " << step;
    }
  }
  EXPECT_GE(accepted, (options.end_seed - options.first_seed) / 4);
}

}  // namespace
}  // namespace frit::aot
