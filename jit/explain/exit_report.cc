#include "jit/explain/exit_report.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/backends/cpu/code_name.h"
#include "codegen/plan/program.h"
#include "jit/engine/reporting/stats.h"
#include "jit/explain/explanation.h"
#include "jit/explain/json.h"
#include "runtime/base/warning.h"

namespace frit {
namespace {

// A program that keeps tracing new functions must not keep growing.
constexpr size_t kMaxGraphs = 1000;

// TensorFlow does not tell a plugin a function's name, so this gives what its author will know it
// by: its parameters, and the scope that most of its nodes are in. As in " (x, y) in encoder".
std::string Landmarks(const Graph& graph, const ClusterReport& report) {
  constexpr size_t kParametersShown = 4;
  std::vector<std::string> parameters;
  for (const Node* node : graph.nodes()) {
    const auto* name = node->FindAttr<std::string>("_user_specified_name");
    const DType* type = node->FindAttr<DType>("T");
    if (node->op == kArgOp && name != nullptr && type != nullptr && *type != DType::kResource)
      parameters.push_back(*name);
  }
  std::map<std::string, int> scopes;
  for (const ClusterSummary& cluster : report.clusters) {
    for (const std::string& node : cluster.nodes) {
      const std::string name = WithoutCallScopes(node);
      const size_t slash = name.find('/');
      if (slash != std::string::npos && !name.starts_with("gradient"))
        ++scopes[name.substr(0, slash)];
    }
  }
  const auto commonest =
      std::ranges::max_element(scopes, {}, [](const auto& scope) { return scope.second; });
  return absl::StrCat(
      parameters.empty() ? "" : absl::StrCat(" (", JoinSome(parameters, kParametersShown), ")"),
      scopes.empty() ? "" : " in " + commonest->first);
}

class ExitReport {
 public:
  // Never destroyed, since other threads may still be compiling at exit.
  static ExitReport& Get() {
    static ExitReport& report = *new ExitReport;
    return report;
  }

  bool is_wanted() const { return is_wanted_.load(std::memory_order_relaxed); }

  void AddDestination(const std::string& file) {
    std::error_code error;
    // The program may change its directory before it exits.
    const std::string path = std::filesystem::absolute(file, error).string();
    const std::scoped_lock lock(mutex_);
    files_.insert(error ? file : path);
    if (!is_wanted_.exchange(true)) std::atexit([] { Get().Write(); });
  }

  // False for a graph that has come before, and for those past the limit.
  bool Admit(const ClusterReport& report) {
    size_t hash = 0;
    for (const ClusterSummary& cluster : report.clusters) {
      hash = absl::HashOf(hash, cluster.name, cluster.nodes);
    }
    for (const Refusal& refusal : report.refusals) hash = absl::HashOf(hash, refusal.node);
    const std::scoped_lock lock(mutex_);
    return seen_.size() < kMaxGraphs && seen_.insert(hash).second;
  }

  void Add(Explanation graph) {
    const std::scoped_lock lock(mutex_);
    graph.title = absl::StrCat("graph ", graphs_.size() + 1, graph.title);
    for (const Explanation::ClusterDetail& cluster : graph.clusters) plans_[cluster.key];
    graphs_.push_back(std::move(graph));
  }

  void Add(size_t cluster_key, std::vector<KernelSummary> kernels) {
    const std::scoped_lock lock(mutex_);
    const auto found = plans_.find(cluster_key);
    if (found == plans_.end()) return;
    ++found->second.count;
    found->second.last = std::move(kernels);
  }

  std::shared_ptr<TimeSpent> TimeOf(size_t cluster_key) {
    const std::scoped_lock lock(mutex_);
    const auto found = plans_.find(cluster_key);
    return found == plans_.end() ? nullptr : found->second.time;
  }

 private:
  struct Plans {
    int64_t count = 0;
    std::vector<KernelSummary> last;
    std::shared_ptr<TimeSpent> time = std::make_shared<TimeSpent>();
  };

  std::string Text() const {
    std::string text;
    for (const Explanation& graph : graphs_) {
      absl::StrAppend(&text, "frit: ", graph.title, "\n", ExplanationText(graph), "\n");
    }
    return text + Stats::Process().ToText();
  }

  void Write() {
    // A forked child would overwrite its parent's report.
    if (getpid() != process_) return;
    const std::scoped_lock lock(mutex_);
    for (Explanation& graph : graphs_) {
      for (Explanation::ClusterDetail& cluster : graph.clusters) {
        const Plans& plans = plans_[cluster.key];
        cluster.plans = plans.count;
        cluster.kernels = plans.last;
        cluster.launches = plans.time->launches;
        cluster.running_ms = static_cast<double>(plans.time->running_ns) / 1e6;
        cluster.compiling_ms = static_cast<double>(plans.time->compiling_ns) / 1e6;
      }
    }
    for (const std::string& file : files_) {
      if (file.empty()) {
        std::fputs(Text().c_str(), stderr);
      } else if (!(std::ofstream(file)
                   << (absl::EndsWith(file, ".html") ? ExplanationHtml(graphs_)
                                                     : ReportJson(Stats::Process(), graphs_))
                   << std::flush)) {
        Warn(absl::StrCat("--report: cannot write '", file, "'"));
      }
    }
  }

  const pid_t process_ = getpid();
  std::atomic<bool> is_wanted_ = false;
  std::mutex mutex_;
  std::set<std::string> files_;  // Empty for standard error.
  absl::flat_hash_set<size_t> seen_;
  std::vector<Explanation> graphs_;
  absl::flat_hash_map<size_t, Plans> plans_;  // By cluster.
};

// Those that run on every launch, which the ones that prepare weights do not.
void AddKernels(const Program& program, const Block& block, std::vector<KernelSummary>& kernels) {
  for (const Wave& wave : program.script.plans[block.plan].waves) {
    for (const PlanStep& step : wave) {
      const PlanStep* const alone = &step;
      kernels.push_back(SummarizeKernel(program, {&alone, 1}));
    }
  }
}

}  // namespace

void StartDiagnostics(const Flags& flags) {
  if (flags.report) ExitReport::Get().AddDestination(*flags.report);
  if (flags.perf_map) EnablePerfMap();
}

void ReportGraph(const Graph& graph, const ClusterReport& report, const OpRegistry& registry) {
  ExitReport& exit_report = ExitReport::Get();
  if (!exit_report.is_wanted() || !exit_report.Admit(report)) return;
  absl::StatusOr<Explanation> explanation =
      Explain(Landmarks(graph, report), graph, report, registry);
  if (explanation.ok()) {
    exit_report.Add(*std::move(explanation));
  } else {
    Warn(absl::StrCat("--report leaves a graph out: ", explanation.status().message()));
  }
}

void ReportProgram(const Cluster& cluster, const Program& program) {
  if (ExitReport::Get().is_wanted()) ReportProgramByKey(ClusterKey(cluster), program);
}

std::shared_ptr<TimeSpent> ReportedTimeOf(const Cluster& cluster) {
  return ExitReport::Get().is_wanted() ? ExitReport::Get().TimeOf(ClusterKey(cluster)) : nullptr;
}

void ReportExplanation(absl::FunctionRef<Explanation()> explain) {
  ExitReport& exit_report = ExitReport::Get();
  if (!exit_report.is_wanted()) return;
  Explanation explanation = explain();
  if (exit_report.Admit(explanation.report)) exit_report.Add(std::move(explanation));
}

void ReportProgramByKey(size_t key, const Program& program) {
  if (!ExitReport::Get().is_wanted()) return;
  std::vector<KernelSummary> kernels;
  for (const Block& block : program.script.blocks) AddKernels(program, block, kernels);
  ExitReport::Get().Add(key, std::move(kernels));
}

std::shared_ptr<TimeSpent> ReportedTimeByKey(size_t key) { return ExitReport::Get().TimeOf(key); }

}  // namespace frit
