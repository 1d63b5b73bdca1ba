#include <chrono>
#include <set>

#include "jit/session/sample_inputs.h"
#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"
#include "runtime/formats/graph_def.h"
#include "tests/fuzz/targets.h"
#include "tests/support/jit/random_graph.h"
#include "tests/support/jit/recorded_graphs.h"
#include "tests/support/jit/test_session.h"

namespace frit {
namespace {

// A graph may loop, or wait on a queue, for ever.
constexpr std::chrono::milliseconds kPatience(200);
constexpr size_t kMaxSinks = 4;

// The nodes that nothing reads, with "init" first.
std::vector<std::string> Sinks(const Graph& graph) {
  std::vector<bool> is_read(graph.size());
  for (const Node* node : graph.nodes()) {
    for (const Output& input : node->inputs) is_read[input.node->id] = true;
  }
  std::vector<std::string> sinks;
  if (graph.FindNode("init") != nullptr) sinks.emplace_back("init");
  for (const Node* node : graph.nodes()) {
    if (!is_read[node->id] && sinks.size() < kMaxSinks) sinks.push_back(node->name);
  }
  return sinks;
}

absl::Status Run(Session& session, CallSpec spec) {
  FRIT_ASSIGN_OR_RETURN(const NamedTensors feeds, SampleInputs(session.model(), spec, {}, 0));
  std::vector<const Tensor*> inputs;
  inputs.reserve(feeds.size());
  for (const auto& [name, value] : feeds) {
    spec.feeds.push_back(name);
    inputs.push_back(&value);
  }
  FRIT_ASSIGN_OR_RETURN(const Call* call, session.Prepare(spec));
  std::vector<Tensor> outputs(call->output_names().size());
  const Cancellation deadline(Cancellation::Clock::now() + kPatience);
  const RunContext context{&deadline};
  return call->Run(inputs, outputs, &context);
}

// So that made-up inputs fit the graph.
std::string WithShapesOf(const NamedTensors& feeds, Graph graph) {
  for (const auto& [name, value] : feeds) {
    Node* node = graph.FindNode(SplitTensorName(name).first);
    if (node->op == "Placeholder") node->attrs["shape"] = PartialShape{value.shape()};
  }
  return SerializeGraphDef(graph, Encoding::kBinary).value();
}

// One node of each op, on its recorded inputs. Small integers, such as axes, are constants.
std::string GraphOfCase(const RecordedCase& recorded) {
  Graph graph;
  std::vector<Output> inputs;
  inputs.reserve(recorded.inputs.size());
  for (const auto& input : recorded.inputs) {
    const Tensor& value = input.value;
    const std::string name = absl::StrCat("x", inputs.size());
    const bool is_fed = IsFloat(value.dtype()) && value.rank() > 0;
    const AttrMap attrs =
        is_fed ? AttrMap{{"dtype", value.dtype()}, {"shape", PartialShape{value.shape()}}}
               : AttrMap{{"dtype", value.dtype()}, {"value", value}};
    inputs.push_back({graph.AddNode(name, is_fed ? "Placeholder" : "Const", {}, attrs), 0});
  }
  graph.AddNode("y", recorded.op, std::move(inputs), recorded.attrs);
  return SerializeGraphDef(graph, Encoding::kBinary).value();
}

}  // namespace

absl::Status RunGraphDef(const std::string& bytes) {
  FRIT_ASSIGN_OR_RETURN(const Graph graph, ParseGraphDef(bytes, Encoding::kBinary));
  absl::Status outcome;
  for (const auto mode : {ClusterMode::kOff, ClusterMode::kOn}) {
    const SessionOptions options{
        .flags = {.clustering = {.mode = mode}, .threads = 1, .limits = CurrentLimits()}};
    FRIT_ASSIGN_OR_RETURN(const auto session, Session::Create({graph.Clone()}, options));
    for (const std::string& sink : Sinks(graph)) {
      // As at the API's boundary.
      outcome = CatchExceptions([&] { return Run(*session, {.fetches = {sink}}); });
      if (!outcome.ok() && !absl::IsInternal(outcome) && !absl::IsDeadlineExceeded(outcome)) {
        outcome = CatchExceptions([&] { return Run(*session, {.targets = {sink}}); });
      }
      if (absl::IsInternal(outcome)) return outcome;
    }
  }
  return outcome;
}

std::vector<std::string> GraphDefSeeds() {
  std::vector<std::string> seeds;
  for (const RecordedGraph& recorded : RecordedGraphs()) {
    seeds.push_back(WithShapesOf(recorded.runs.back().feeds, ModelFromText(recorded.text).graph));
  }
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const random_graphs::RandomGraph random = random_graphs::MakeRandomGraph(seed);
    seeds.push_back(WithShapesOf(random.steps[0], ModelFromText(random.text).graph));
  }
  std::set<std::string> ops;
  for (const std::filesystem::path& file : RecordedFiles()) {
    for (const RecordedCase& recorded : ReadRecordedCases(file)) {
      const bool takes_values = std::ranges::all_of(
          recorded.inputs, [](const auto& input) { return !input.is_variable; });
      if (takes_values && recorded.error == absl::StatusCode::kOk &&
          ops.insert(recorded.op).second) {
        seeds.push_back(GraphOfCase(recorded));
      }
    }
  }
  return seeds;
}

}  // namespace frit
