#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/strings/match.h"
#include "runtime/formats/graph_def.h"
#include "tests/support/codegen/fuzz_options.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/jit/gpu_session.h"
#include "tests/support/jit/random_graph.h"
#include "tests/support/status_matchers.h"

namespace frit::random_graphs {
namespace {

using Outcome = absl::StatusOr<std::vector<Tensor>>;

// Stops at the first error, since the graph leaves open which variables a failed step has written.
std::vector<Outcome> RunSteps(TestSession& session, const RandomGraph& graph) {
  EXPECT_OK(session->RunOnce({}, "init"));
  std::vector<Outcome> outcomes;
  for (const NamedTensors& feeds : graph.steps) {
    outcomes.push_back(session.Run(feeds, graph.fetches));
    if (!outcomes.back().ok()) break;
  }
  return outcomes;
}

void ExpectSameOutcomes(const std::vector<Outcome>& compiled,
                        const std::vector<Outcome>& uncompiled) {
  for (size_t step = 0; step < uncompiled.size(); ++step) {
    ASSERT_EQ(compiled[step].status().code(), uncompiled[step].status().code())
        << "step " << step << ": " << compiled[step].status() << " against "
        << uncompiled[step].status();
    if (uncompiled[step].ok()) {
      ASSERT_TRUE(ir::TensorsAgree(*compiled[step], *uncompiled[step])) << "step " << step;
    } else {
      ASSERT_THAT(uncompiled[step].status(),
                  FailsWith(absl::StatusCode::kInvalidArgument, "assertion failed"));
    }
  }
}

// For tests/tensorflow/random_graphs_test.py. A step that failed has feeds but no outputs.
void Export(const std::filesystem::path& directory, const RandomGraph& graph,
            const std::vector<Outcome>& outcomes) {
  std::filesystem::create_directories(directory);
  ASSERT_OK(WriteGraphDef(ModelFromText(graph.text).graph, directory / "graph.pb"));
  for (size_t step = 0; step < outcomes.size(); ++step) {
    NamedTensors tensors = graph.steps[step];
    for (size_t i = 0; outcomes[step].ok() && i < graph.fetches.size(); ++i) {
      tensors.emplace_back(graph.fetches[i], (*outcomes[step])[i]);
    }
    ASSERT_OK(WriteNpz(tensors, directory / absl::StrCat("step", step, ".npz")));
  }
}

void ExpectAgreementWithUncompiled(const FuzzOptions& options, const SessionOptions& compiling) {
  const char* export_directory = std::getenv("FRIT_FUZZ_EXPORT_DIR");
  int64_t launches = 0;
  for (int64_t seed = options.first_seed; seed < options.end_seed && !testing::Test::HasFailure();
       ++seed) {
    const RandomGraph graph = MakeRandomGraph(seed);
    const std::string description = absl::StrCat("// seed ", seed, " ", graph.flags, graph.text);
    if (options.verbose) std::cerr << description;
    SCOPED_TRACE(description);
    TestSession off(graph.text, "--auto_jit=off --threads=1");
    TestSession on(graph.text, graph.flags, compiling);
    const std::vector<Outcome> compiled = RunSteps(on, graph);
    ExpectSameOutcomes(compiled, RunSteps(off, graph));
    EXPECT_TRUE(graph.changes_shapes || on.count(Counter::kCompileFailures) == 0);
    // Running uncompiled after a compiled run has failed would hide that run's mistakes.
    if (compiled.back().ok() && absl::StrContains(graph.flags, "--compile=strict")) {
      EXPECT_EQ(on.count(Counter::kFallbackRuns), 0);
    }
    launches += on.count(Counter::kLaunches);
    if (export_directory != nullptr)
      Export(std::filesystem::path(export_directory) / std::to_string(seed), graph, compiled);
  }
  if (options.end_seed - options.first_seed >= 10) {
    EXPECT_GT(launches, 0);
  }
}

TEST(RandomGraphsTest, CompiledAgreesWithUncompiled) {
  ExpectAgreementWithUncompiled(FuzzOptions(/*usual_cases=*/60), {});
}

TEST(RandomGraphsOnTheGpuTest, CompiledAgreesWithUncompiled) {
  ExpectAgreementWithUncompiled(FuzzOptions(/*usual_cases=*/20), GpuSessionOptions());
}

}  // namespace
}  // namespace frit::random_graphs
