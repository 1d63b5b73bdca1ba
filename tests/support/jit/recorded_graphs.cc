#include "tests/support/jit/recorded_graphs.h"

#include <fstream>
#include <stdexcept>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/runtime/scratch_directory.h"

namespace frit {
namespace {

constexpr const char* kHeader = "frit-recorded-graphs 1";

// `blank` is what each run's outcome starts as.
void ReadField(RecordedGraph& graph, RecordedCase& blank, absl::string_view field) {
  const auto [key, rest] = SplitWord(field);
  const auto [name, value] = SplitWord(rest);
  if (key == "|") {
    absl::StrAppend(&graph.text, rest, "\n");
  } else if (key == "file") {
    graph.files.emplace_back(name, TensorFromText(value));
  } else if (key == "one_launch") {
    graph.is_one_launch = true;
  } else if (key == "run") {
    graph.runs.push_back({.outcome = blank});
  } else if (key == "tolerance" || graph.runs.empty()) {
    ReadRecordedField(blank, field);
  } else if (key == "feed") {
    graph.runs.back().feeds.emplace_back(name, TensorFromText(value));
  } else if (key == "target") {
    graph.runs.back().targets.push_back(name);
  } else if (key == "fetch") {
    graph.runs.back().fetches.push_back(name);
    ReadRecordedField(graph.runs.back().outcome, "output " + value);
  } else {
    ReadRecordedField(graph.runs.back().outcome, field);
  }
}

void ReadGraphs(const std::filesystem::path& file, std::vector<RecordedGraph>& graphs) {
  std::ifstream stream(file);
  std::string line;
  if (!std::getline(stream, line) || line != kHeader) {
    throw std::invalid_argument(absl::StrCat(file.string(), " does not start with ", kHeader));
  }
  RecordedCase blank;
  for (int number = 2; std::getline(stream, line); ++number) {
    blank.location = absl::StrCat(file.filename().string(), ":", number);
    if (absl::string_view field = line; absl::ConsumePrefix(&field, "  ") && number > 2) {
      ReadField(graphs.back(), blank, field);
    } else {
      graphs.push_back({absl::StrCat(file.stem().string(), "_", line)});
      blank = {.op = line};
    }
  }
}

std::vector<std::string> UnclusteredOps(const RecordedGraph::Run& run, TestSession& session) {
  CallSpec spec{.fetches = run.fetches, .targets = run.targets};
  for (const auto& [name, value] : run.feeds) spec.feeds.push_back(name);
  std::vector<std::string> ops;
  for (const Refusal& refusal : session->Prepare(spec).value()->report().refusals)
    ops.push_back(refusal.op);
  return ops;
}

}  // namespace

const std::vector<RecordedGraph>& RecordedGraphs() {
  static const auto* const kGraphs = [] {
    auto* graphs = new std::vector<RecordedGraph>;
    for (const std::filesystem::path& file : RecordedFiles("recorded_graphs"))
      ReadGraphs(file, *graphs);
    return graphs;
  }();
  return *kGraphs;
}

LastRun ReplayRecording(const RecordedGraph& recorded, TestSession& session) {
  const ScratchDirectory scratch;
  for (const auto& [name, contents] : recorded.files) {
    scratch.Write(name, contents.elements<std::string>()[0]);
  }
  int64_t earlier_launches = 0;
  for (const RecordedGraph::Run& run : recorded.runs) {
    NamedTensors feeds = run.feeds;
    if (absl::StrContains(recorded.text, "scratch = Placeholder")) {
      feeds.emplace_back("scratch", Tensor::Scalar(scratch.root()));
    }
    earlier_launches = session.count(Counter::kLaunches);
    const absl::StatusOr<std::vector<Tensor>> outputs =
        session.Run(feeds, run.fetches, run.targets);
    using Outcome = absl::StatusOr<RecordedCase::Outcome>;
    EXPECT_TRUE(AgreesWithRecording(
        outputs.ok() ? Outcome(RecordedCase::Outcome{*outputs}) : Outcome(outputs.status()),
        run.outcome));
  }
  if (!recorded.is_one_launch) return {session.count(Counter::kLaunches) - earlier_launches};
  return {session.count(Counter::kLaunches) - earlier_launches,
          UnclusteredOps(recorded.runs.back(), session)};
}

}  // namespace frit
