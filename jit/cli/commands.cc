#include "jit/cli/commands.h"

#include <algorithm>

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
}

void RewriteModel(const CommandLine& line, Report& report) {
  if (!line.Has("output")) throw UsageError("expected -o GRAPH, the file to write");
  CallSpec spec = CallSpecFrom(line);
  spec.feeds = line.All("feed");
  Rewrite(line.model(), line.Text("output"), spec, SessionOptionsFrom(line));
  report.json["output"] = line.Text("output");
  report.AddStats(ProcessStats());
}

void ListOps(const CommandLine& line, Report& report) {
  const bool markdown = line.Has("markdown");
  if (markdown) report.Line("| Op | Runs | Types |\n|---|---|---|");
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
      {"timeout", "SECONDS", "Fail if one run takes longer"}};
  return {
      {"run", "MODEL --inputs F.npz [--outputs F.npz] [--steps N]", "Run a model",
       Join({{{"outputs", "F.npz", "Write the last step's outputs here"},
              {"steps", "N", "How many times to run (default: 1)"}},
             running,
             selecting}),
       true, Run},
      {"bench", "MODEL --inputs F.npz [--seconds S]", "Time a model's warm steps",
       Join({{{"seconds", "S", "How long to measure for (default: 1)"}}, running, selecting}), true,
       Bench},
      {"rewrite", "MODEL -o GRAPH", "Write the graph with a launch node for each cluster",
       Join({{{"output", "GRAPH", "The GraphDef to write; as text if it ends in .pbtxt", 'o'},
              {"feed", "TENSOR", "Keep this tensor outside clusters, to be fed; repeatable"}},
             selecting}),
       true, RewriteModel},
      {"ops",
       "[--markdown]",
       "List the supported ops, their types, and which are compiled",
       {{"markdown", nullptr, "Print a Markdown table"}},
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
