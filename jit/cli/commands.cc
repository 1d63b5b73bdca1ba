#include "jit/cli/commands.h"

#include <algorithm>
#include <functional>
#include <map>

#include "jit/cli/cache_commands.h"
#include "jit/cli/report.h"
#include "jit/cli/workload.h"

namespace frit::cli {
namespace {

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

void Run(const CommandLine& line, Report& report) {
  const int64_t steps = line.PositiveInteger("steps", 1);
  Workload workload(line);
  std::vector<double> step_ms;
  for (int64_t step = 0; step < steps; ++step) {
    for (size_t set = 0; set < workload.input_sets(); ++set) step_ms.push_back(workload.Step(set));
  }
  const Tensors outputs = workload.outputs();
  if (line.Has("outputs")) WriteNpz(line.Text("outputs"), outputs);
  if (line.Has("save")) workload.session().Save(line.Text("save"));

  for (const auto& [name, value] : outputs) report.Line("%s: %s", name, Summarize(value));
  report.Line("load: %.1f ms; first result: %.1f ms", workload.load_ms(), step_ms.front());
  if (step_ms.size() > 1) {
    report.Line("later steps: %.3f ms (median)", Median({step_ms.begin() + 1, step_ms.end()}));
  }
  report.json["load_ms"] = workload.load_ms();
  report.json["first_result_ms"] = step_ms.front();
  report.json["step_ms"] = step_ms;
  report.AddStats(workload.session().stats());
}

// Steps through all the sets of inputs for `ms`, at least `least` times, and returns each time.
std::vector<double> Repeat(Workload& workload, double ms, size_t least) {
  constexpr size_t kMaxSteps = 10'000'000;
  std::vector<double> step_ms;
  const Stopwatch stopwatch;
  while (step_ms.size() < least || (stopwatch.ElapsedMs() < ms && step_ms.size() < kMaxSteps)) {
    double& total = step_ms.emplace_back();
    for (size_t set = 0; set < workload.input_sets(); ++set) total += workload.Step(set);
  }
  return step_ms;
}

void Profile(Workload& workload, double ms, Report& report) {
  TimeTable nodes("node", "op");
  TimeTable kernels("launch", "kernel");
  const RunOptions plain = workload.run_options();
  workload.run_options().on_node = std::bind_front(&TimeTable::Add, &nodes);
  workload.run_options().on_kernel = std::bind_front(&TimeTable::Add, &kernels);
  const size_t steps = Repeat(workload, ms, 1).size();
  workload.run_options() = plain;
  report.json["profile"] = {{"nodes", nodes.Print(steps, report)},
                            {"kernels", kernels.Print(steps, report)}};
}

void Bench(const CommandLine& line, Report& report) {
  const double ms = 1e3 * line.PositiveNumber("seconds", 1);
  Workload workload(line);
  // The first step compiles, and so does the one that finds that a variable keeps changing.
  Repeat(workload, 0, 1);
  Repeat(workload, ms / 10, 1);
  const std::vector<double> step_ms = Repeat(workload, ms, 3);

  const double median = Median(step_ms);
  const double least = std::ranges::min(step_ms);
  report.Line("step: %.4f ms (median), %.4f ms (least), over %d steps", median, least,
              step_ms.size());
  report.json["median_ms"] = median;
  report.json["min_ms"] = least;
  report.json["steps"] = step_ms.size();
  report.AddStats(workload.session().stats());
  if (line.Has("profile")) Profile(workload, ms / 2, report);
}

// What the command line names, or else the signature's inputs.
std::vector<std::string> FeedsFor(const CommandLine& line, const Session& session) {
  std::vector<std::string> feeds = line.All("feed");
  if (line.Has("inputs")) {
    for (const auto& [name, value] : ReadNpz(line.Text("inputs"))) feeds.push_back(name);
  }
  const std::map<std::string, Signature> signatures = session.signatures();
  const auto found =
      signatures.find(line.Has("signature") ? line.Text("signature") : "serving_default");
  if (feeds.empty() && found != signatures.end()) {
    for (const TensorInfo& input : found->second.inputs) feeds.push_back(input.key);
  }
  return feeds;
}

void Explain(const CommandLine& line, Report& report) {
  const Session session(line.model(), SessionOptionsFrom(line));
  CallSpec spec = CallSpecFrom(line);
  spec.feeds = FeedsFor(line, session);
  const Call call = session.Prepare(spec);
  report.AddStats(session.stats());

  Json& clusters = report.json["clusters"] = Json::array();
  for (const auto& [name, nodes, constants, arguments, variables, results] : call.clusters()) {
    report.Line(
        "  %s: %d nodes; takes %d constants, %d arguments and %d variables; gives %d results", name,
        nodes.size(), constants, arguments, variables, results);
    clusters.push_back({{"name", name},
                        {"nodes", nodes},
                        {"constants", constants},
                        {"arguments", arguments},
                        {"variables", variables},
                        {"results", results}});
  }
  Json& refusals = report.json["refusals"] = Json::array();
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> alike;
  for (const auto& [node, op, reason] : call.refusals()) {
    alike[{op, reason}].push_back(node);
    refusals.push_back({{"node", node}, {"op", op}, {"reason", reason}});
  }
  report.Line("outside: %d nodes", refusals.size());
  for (const auto& [kind, nodes] : alike) {
    report.Line("  %s '%s'%s: %s", kind.first, nodes[0],
                nodes.size() > 1 ? absl::StrFormat(" and %d more", nodes.size() - 1) : "",
                kind.second);
  }
}

void Compile(const CommandLine& line, Report& report) {
  Workload workload(line);
  for (size_t set = 0; set < workload.input_sets(); ++set) workload.Step(set);
  report.AddStats(workload.session().stats());
}

void RewriteModel(const CommandLine& line, Report& report) {
  if (!line.Has("output")) throw UsageError("expected -o GRAPH, the file to write");
  CallSpec spec = CallSpecFrom(line);
  spec.feeds = line.All("feed");
  Rewrite(line.model(), line.Text("output"), spec, SessionOptionsFrom(line));
  report.json["output"] = line.Text("output");
  report.AddStats(ProcessStats());
}

constexpr const char* kOpsPageHeading = R"(# Ops

A *compiled* op can join a cluster; outside one, it runs on the evaluator. A *host* op runs between
clusters. The last column gives what each type attribute may be. `frit ops --markdown` writes this page.

| Op | Runs | Types |
|---|---|---|
)";

void ListOps(const CommandLine& line, Report& report) {
  const bool markdown = line.Has("markdown");
  if (markdown) report.text = kOpsPageHeading;
  Json& ops = report.json["ops"];
  for (size_t i = 0; i < frit_op_count(); ++i) {
    const auto op = detail::Query<FritOpInfo>(frit_op_info, i);
    const char* runs = op.compiled != 0 ? "compiled" : "host";
    if (markdown) {
      report.Line("| `%s` | %s | %s |", op.name, runs, op.types);
    } else {
      report.Line("%-40s %-9s %s", op.name, runs, op.types);
    }
    ops.push_back({{"name", op.name},
                   {"compiled", op.compiled != 0},
                   {"stateful", op.stateful != 0},
                   {"types", op.types}});
  }
}

std::vector<Option> Join(std::initializer_list<std::vector<Option>> groups) {
  std::vector<Option> all;
  for (const std::vector<Option>& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::vector<Command> MakeCommands() {
  const std::vector<Option> selecting = {
      {"signature", "KEY", "A SavedModel's signature (default: serving_default)"},
      {"tags", "A,B", "Which graph of a SavedModel (default: serve)"},
      {"fetch", "TENSOR", "Fetch this tensor or signature output instead of all; repeatable"},
      {"target", "NODE", "Run this node for its effects; repeatable"}};
  const std::vector<Option> running = {
      {"inputs", "F.npz",
       "Arrays to feed, by signature key or tensor name. Given several files, each step goes "
       "through all of them in order"},
      {"init", "NODE", "Run this node once, first, as a GraphDef's initialiser; repeatable"},
      {"restore", "PREFIX", "Start from the variables in this checkpoint"},
      {"timeout", "SECONDS", "Fail if one run takes longer"}};
  return {
      {"run", "MODEL --inputs F.npz [--outputs F.npz] [--steps N]", "Run a model",
       Join({{{"outputs", "F.npz", "Write the last step's outputs here"},
              {"save", "PREFIX", "Afterwards, write the variables as a checkpoint"},
              {"steps", "N", "How many times to run (default: 1)"}},
             running,
             selecting}),
       true, Run},
      {"bench", "MODEL --inputs F.npz [--seconds S]", "Time a model's warm steps",
       Join({{{"seconds", "S", "How long to measure for (default: 1)"},
              {"profile", nullptr, "Add the time of each launch, kernel and host op"}},
             running,
             selecting}),
       true, Bench},
      {"compile", "MODEL --inputs F.npz [--device=gpu] --arch=NAME",
       "Compile a model for these inputs' shapes, for any machine", Join({running, selecting}),
       true, Compile},
      {"explain", "MODEL", "Show the clusters, and why each other node stayed out",
       Join({{{"inputs", "F.npz", "Feed the tensors that this file names"},
              {"feed", "TENSOR", "Feed this tensor (default: the signature's inputs); repeatable"}},
             selecting}),
       true, Explain},
      {"rewrite", "MODEL -o GRAPH", "Write the graph with a launch node for each cluster",
       Join({{{"output", "GRAPH", "The GraphDef to write; as text if it ends in .pbtxt", 'o'},
              {"feed", "TENSOR", "Keep this tensor outside clusters, to be fed; repeatable"}},
             selecting}),
       true, RewriteModel},
      CacheCommand(),
      {"ops",
       "[--markdown]",
       "List the supported ops, their types, and which are compiled",
       {{"markdown", nullptr, "Print a Markdown page"}},
       false,
       ListOps},
  };
}

}  // namespace

std::span<const Command> Commands() {
  static const std::vector<Command> kCommands = MakeCommands();
  return kCommands;
}

}  // namespace frit::cli
