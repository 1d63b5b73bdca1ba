#include "jit/cli/commands.h"

#include <vector>

#include "jit/cli/ahead_of_time.h"
#include "jit/cli/cache_commands.h"
#include "jit/cli/compare.h"
#include "jit/cli/completion.h"
#include "jit/cli/diagnosis.h"
#include "jit/cli/doctor.h"
#include "jit/cli/quantization.h"
#include "jit/cli/report.h"
#include "jit/cli/service_commands.h"
#include "jit/cli/workload.h"

namespace frit::cli {
namespace {

void Run(const CommandLine& line, Report& report) {
  const int64_t steps = line.WholeNumber("steps", 1);
  Workload workload(line);
  workload.progress().Set("running");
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

void Compile(const CommandLine& line, Report& report) {
  if (IsAheadOfTime(line)) {
    CompileAheadOfTime(line, report);
    return;
  }
  Workload workload(line);
  workload.MakeUpMissingInputs(line, report);
  workload.progress().Set("compiling");
  for (size_t set = 0; set < workload.input_sets(); ++set) workload.Step(set);
  report.AddStats(workload.session().stats());
}

void RewriteModel(const CommandLine& line, Report& report) {
  if (!line.Has("output")) throw UsageError("expected -o GRAPH, the file to write");
  CallSpec spec = CallSpecFrom(line);
  spec.feeds = line.All("feed");
  const Progress progress("rewriting");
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

void PrintCompletion(const CommandLine& line, Report& report) {
  report.json["script"] = report.text = CompletionScript(line.operand());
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
       "Arrays to feed, by signature key or tensor name, or one .npy. Given several files, each "
       "step goes through all of them in order"},
      {"init", "NODE", "Run this node once, first, as a GraphDef's initialiser; repeatable"},
      {"restore", "PREFIX", "Start from the variables in this checkpoint"},
      {"timeout", "SECONDS", "Fail if one run takes longer"}};
  const std::vector<Option> sampling = {
      {"shape", "NAME=1,128",
       "Without --inputs, seeded ones are made: give this one this shape; repeatable"},
      {"seed", "N", "The seed of those inputs (default: 1)"}};
  return {
      {"run", "MODEL --inputs F.npz [--outputs F.npz] [--steps N]", "Run a model",
       Join({{{"outputs", "F.npz", "Write the last step's outputs here"},
              {"save", "PREFIX", "Afterwards, write the variables as a checkpoint"},
              {"steps", "N", "How many times to run (default: 1)"}},
             running,
             selecting}),
       true, Run},
      {"bench", "MODEL [--inputs F.npz] [--seconds S] [--profile]", "Time a model's warm steps",
       Join({{{"seconds", "S", "How long to measure for (default: 1)"},
              {"profile", nullptr,
               "Add the time of each node, and each kernel's time, rates and source nodes"},
              {"trace", "FILE", "Write a Chrome trace of some steps, for Perfetto"}},
             running,
             sampling,
             selecting}),
       true, Bench},
      {"compile", "MODEL --inputs F.npz [--device=gpu] [--arch=NAME] [--aot DIR]",
       "Compile a model for these inputs' shapes, for any machine",
       Join({AheadOfTimeOptions(), running, sampling, selecting}), true, Compile},
      {"explain", "MODEL [--html FILE]",
       "Show the clusters and their kernels, and why each other node stayed out",
       Join({{{"html", "FILE", "Also write a page that draws the graph"},
              {"no_run", nullptr, "Don't run the model, and so show no kernels"},
              {"feed", "TENSOR", "Suppose that this tensor is fed, and don't run; repeatable"}},
             running,
             sampling,
             selecting}),
       true, ExplainModel},
      {"check", "MODEL [--inputs F.npz] [--steps N]",
       "Compare compiled with uncompiled, and name the first node that differs",
       Join(
           {{{"steps", "N", "How many times to run (default: 1)"},
             {"tolerance", "T",
              "The difference allowed, relative to a tensor's largest element (default: what "
              "rounding explains)"},
             {"html", "FILE", "With --quantize, also write the report and every layer as a page"},
             {"max_error", "E",
              "With --quantize, find the nodes to keep in float for no output's error to pass E"},
             {"reproducer", "PREFIX",
              "Write a graph that differs to PREFIX.pb and PREFIX.npz (default: frit_reproducer)"}},
            running,
            sampling,
            selecting}),
       true, CheckModel},
      {"calibrate", "MODEL --inputs F.npz... -o RANGES.json",
       "Record the ranges that --quantize=static8 needs",
       Join({{{"output", "RANGES.json", "The file to write", 'o'}}, running, selecting}), true,
       Calibrate},
      {"rewrite", "MODEL -o GRAPH", "Write the graph with a launch node for each cluster",
       Join({{{"output", "GRAPH", "The GraphDef to write; as text if it ends in .pbtxt", 'o'},
              {"feed", "TENSOR", "Keep this tensor outside clusters, to be fed; repeatable"}},
             selecting}),
       true, RewriteModel},
      DoctorCommand(),
      CompareCommand(),
      CacheCommand(),
      ServeCommand(),
      KeygenCommand(),
      {"ops",
       "[--markdown]",
       "List the supported ops, their types, and which are compiled",
       {{"markdown", nullptr, "Print a Markdown page"}},
       false,
       ListOps},
      {.name = "completion",
       .usage = "bash|zsh|fish",
       .summary = "Print a script that makes a shell complete frit's words",
       .run = PrintCompletion,
       .operand = "bash|zsh|fish"},
  };
}

}  // namespace

std::span<const Command> Commands() {
  static const std::vector<Command> kCommands = MakeCommands();
  return kCommands;
}

}  // namespace frit::cli
