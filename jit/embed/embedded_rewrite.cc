#include "jit/embed/embedded_rewrite.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/analysis/placement.h"
#include "cluster/cluster_graph.h"
#include "cluster/payoff.h"
#include "codegen/from_tensorflow/ops/solvers.h"
#include "jit/embed/embedded_node.h"
#include "jit/embed/graph_contract.h"
#include "jit/embed/launch_wiring.h"
#include "jit/embed/library_ops.h"
#include "jit/embed/prepared_ops.h"
#include "jit/embed/unfuse.h"
#include "jit/engine/reporting/dump.h"
#include "jit/explain/exit_report.h"
#include "jit/launch/cluster_adapter.h"
#include "runtime/base/status.h"
#include "runtime/exec/control_flow.h"
#include "runtime/formats/graph_def.h"
#include "runtime/functions/function_library.h"
#include "runtime/gpu/driver.h"

namespace frit {
namespace {

using Names = absl::flat_hash_set<std::string>;

bool IsFunction(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(), [](const Node* node) { return node->op == kArgOp || node->op == kRetvalOp; });
}

// A placed graph may be for other processes too, which know no launch unless they have Frit on.
// Only TF_CONFIG says which task this one is.
std::vector<std::string> TasksWithFrit(const Flags& flags) {
  using Json = nlohmann::json;
  std::vector<std::string> tasks = flags.tasks;
  tasks.emplace_back("/job:localhost");
  const char* text = std::getenv("TF_CONFIG");
  const Json config = Json::parse(text != nullptr ? text : "", nullptr, /*allow_exceptions=*/false);
  if (!config.contains("task") || !config["task"].contains("type")) return tasks;
  const auto word = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  const Json& task = config["task"];
  tasks.push_back(
      absl::StrCat("/job:", word(task["type"]), "/task:", word(task.value("index", Json(0)))));
  return tasks;
}

bool ServesGpu(const Graph& graph, const EmbeddedRewriteOptions& options) {
  return options.serves_gpu &&
         std::ranges::any_of(graph.nodes(), [](const Node* node) { return IsOnGpu(*node); });
}

Names NodesNamed(const Graph& graph, const std::vector<std::string>& tensors) {
  Names names;
  for (const std::string& tensor : tensors) {
    if (const Node* node = graph.FindNode(SplitTensorName(tensor).first)) names.insert(node->name);
  }
  return names;
}

// TensorFlow does not say which of a session's preserved nodes are fed. A fetched one may be too,
// which matters if another node takes its value.
Names FindFed(const Graph& graph, const Names& fetches, const Names& preserved) {
  Names fed;
  for (const Node* node : graph.nodes()) {
    if (preserved.contains(node->name) && !fetches.contains(node->name)) fed.insert(node->name);
    for (const Output& input : node->inputs) {
      if (preserved.contains(input.node->name)) fed.insert(input.node->name);
    }
  }
  return fed;
}

// By node id, whether `roots` depend on it other than through `cuts`.
std::vector<bool> FindAncestors(const Graph& graph, const Names& roots, const Names& cuts) {
  std::vector<bool> reached(graph.size());
  std::vector<const Node*> pending;
  const auto reach = [&](const Node* node) {
    if (!reached[node->id]) pending.push_back(node);
    reached[node->id] = true;
  };
  for (const std::string& root : roots) reach(graph.FindNode(root));
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (cuts.contains(node->name) && !roots.contains(node->name)) continue;
    for (const Output& input : node->inputs) reach(input.node);
    for (const Node* control : node->control_inputs) reach(control);
  }
  return reached;
}

// A lowered loop carries variables that nothing reads, such as its counter. The session would prune
// them, but until then they would keep the loop from being compiled whole.
absl::Status PruneLoops(Graph& graph, Names roots, const Names& preserved) {
  if (roots.empty()) return absl::OkStatus();
  roots.insert(preserved.begin(), preserved.end());
  const std::vector<bool> needed = FindAncestors(graph, roots, {});
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, graph.TopologicalOrder());
  std::vector<bool> follows_entry(graph.size());
  std::vector<bool> unused(graph.size());
  const auto follows = [&](const Node* node) {
    return follows_entry[node->id] || IsNextIteration(*node);
  };
  for (const Node* node : order) {
    follows_entry[node->id] = node->op == "Enter" ||
                              std::ranges::any_of(node->inputs, follows, &Output::node) ||
                              std::ranges::any_of(node->control_inputs, follows);
    unused[node->id] = follows(node) && !needed[node->id];
  }
  graph.RemoveNodes(unused);
  return absl::OkStatus();
}

// A session prunes what lies behind its feeds only after the rewrite. If such nodes shared a launch
// with others, they would run after all, or fail for want of a placeholder's value.
std::vector<std::string> FindUnneeded(const Graph& graph, std::span<Node* const> order,
                                      const Names& fetches, const Names& fed) {
  const std::vector<bool> needed =
      fetches.empty() ? std::vector<bool>(order.size(), true) : FindAncestors(graph, fetches, fed);
  std::vector<std::string> unneeded;
  std::vector<bool> starved(order.size());
  for (const Node* node : order) {
    const auto is_starved = [&](const Output& input) { return starved[input.node->id]; };
    starved[node->id] =
        !fed.empty() && !fed.contains(node->name) &&
        (node->op == "Placeholder" || std::ranges::any_of(node->inputs, is_starved));
    if (!needed[node->id] || starved[node->id]) unneeded.push_back(node->name);
  }
  return unneeded;
}

// These ops overwrite their first input, which must not be memory that a launch keeps or shares.
std::vector<std::string> FindOverwritten(const Graph& graph) {
  std::vector<const Node*> pending;
  for (const Node* node : graph.nodes()) {
    const bool overwrites = node->op.starts_with("Inplace") || node->op == "_ParallelConcatUpdate";
    if (overwrites && !node->inputs.empty()) pending.push_back(node->inputs[0].node);
  }
  Names names;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (!names.insert(node.name).second) continue;
    if (!SharesMemoryWithInput(node) && ControlOpOf(node) == ControlOp::kNone) continue;
    for (const Output& input : node.inputs) pending.push_back(input.node);
  }
  return {names.begin(), names.end()};
}

// TensorFlow keeps one kernel for each name of a stateful node in a session, across all the graphs
// that it prunes from it. So launches of different graphs need different names.
std::string SuffixFor(absl::string_view graph_def, const EmbeddedRewriteOptions& options) {
  const std::hash<std::string_view> hash;
  std::vector<std::string> preserved = options.preserved;
  std::ranges::sort(preserved);
  const std::string roles =
      absl::StrCat(absl::StrJoin(options.fetches, ","), ";", absl::StrJoin(preserved, ","),
                   options.may_run_in_parts ? ";" : "");
  const size_t mixed = (hash({graph_def.data(), graph_def.size()}) * 31) + hash(roles);
  return absl::StrCat("_", absl::Hex(mixed >> 16, absl::kZeroPad12));
}

// A function's preserved nodes are only run, so a NoOp that waits for their launch can stand in.
void AddStandIns(Graph& graph, const std::vector<std::string>& preserved,
                 const ClusterReport& report, const WiredLaunches& wired) {
  absl::flat_hash_map<absl::string_view, Node*> launch_of;
  for (const ClusterSummary& cluster : report.clusters) {
    Node* launch = wired.at(cluster.name);
    for (const std::string& member : cluster.nodes) launch_of[member] = launch;
  }
  for (const std::string& name : preserved) {
    if (graph.FindNode(name) != nullptr) continue;
    Node* stand_in = graph.AddNode(name, "NoOp");
    if (const auto found = launch_of.find(name); found != launch_of.end()) {
      stand_in->control_inputs = {found->second};
      stand_in->device = found->second->device;
    } else if (!report.clusters.empty()) {
      stand_in->device = wired.at(report.clusters[0].name)->device;
    }
  }
}

// TensorFlow shows a plugin no function's body. But it optimises twice, and in between writes out
// the loops that ask for it. Returns whether any now does. Turns may then overlap, so none has
// effects.
bool AskToLowerLoops(Graph& graph) {
  constexpr const char* kLowersAttr = "_lower_using_switch_merge";
  bool has_asked = false;
  for (Node* node : graph.nodes()) {
    if (!IsLoop(*node) || node->attrs.contains(kLowersAttr) || graph.library == nullptr) continue;
    const auto stub_of = [&](const char* attr) -> const FunctionDef* {
      const auto* reference = node->FindAttr<FunctionRef>(attr);
      const FunctionDef* function =
          reference != nullptr ? graph.library->Find(reference->name) : nullptr;
      return function != nullptr && function->nodes.empty() && !function->is_stateful ? function
                                                                                      : nullptr;
    };
    const FunctionDef* condition = stub_of("cond");
    if (condition == nullptr || stub_of("body") == nullptr || condition->outputs.size() != 1 ||
        condition->outputs[0].type != DType::kBool || !IsOnHost(*node)) {
      continue;
    }
    node->attrs[kLowersAttr] = true;
    has_asked = true;
  }
  return has_asked;
}

std::string Explain(const ClusterReport& report) {
  std::string text;
  for (const ClusterSummary& cluster : report.clusters) {
    absl::StrAppend(&text, cluster.name, ": ", cluster.nodes.size(), " nodes\n");
  }
  for (const Refusal& refusal : report.refusals) {
    absl::StrAppend(&text, refusal.node, " (", refusal.op, "): ", refusal.reason, "\n");
  }
  return text;
}

absl::StatusOr<ClusterReport> ClusterAndEmbed(Graph& graph, const Flags& flags,
                                              const EmbeddedRewriteOptions& options,
                                              std::string suffix) {
  const OpRegistry& registry = EmbeddedOps();
  const Names fetches = NodesNamed(graph, options.fetches);
  const Names preserved = NodesNamed(graph, options.preserved);
  const bool is_function = IsFunction(graph);
  if (!is_function) FRIT_RETURN_IF_ERROR(PruneLoops(graph, fetches, preserved));
  const WiringOptions wiring{is_function ? Names() : FindFed(graph, fetches, preserved), preserved,
                             std::move(suffix), options.defers_loops};
  const Names& fed = wiring.fed;

  ClusterOptions clustering = OptionsFor(flags.clustering);
  clustering.foreign_executor = true;
  clustering.never_waits = options.never_waits;
  if (options.placed_only) clustering.tasks = TasksWithFrit(flags);
  const bool on_gpu = clustering.on_foreign_gpu = ServesGpu(graph, options);
  Names with_library;
  for (const Node* node : graph.nodes()) {
    if (on_gpu && StaysWithLibrary(*node, options.shape_of)) with_library.insert(node->name);
  }
  Unfuse(graph, [&](const Node& node) {
    return (on_gpu ? IsOnGpu(node) && !with_library.contains(node.name) : IsOnHost(node)) &&
           IsInTasks(node, clustering.tasks) && !fed.contains(node.name);
  });
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  Names named = preserved;
  named.insert(fetches.begin(), fetches.end());
  const GraphContract contract(graph, fed, is_function ? Names() : fetches, named);

  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, graph.TopologicalOrder());
  const XlaCalls xla_calls = RevealXlaCalls(graph, options.find_function, registry);
  for (const auto& [name, types] : xla_calls) clustering.xla_calls.push_back(name);
  const VariableSurvey survey(order, xla_calls, options.values_only);
  // A counter is locked for the whole launch, which costs nothing more where variables are. A
  // session shares an op's counter among all the graphs that it prunes, which launches could not.
  clustering.keeps_counters =
      options.keeps_counters && !on_gpu && is_function && survey.has_writes();
  for (Node* node : order) {
    if (options.shape_of && ops::IsSolver(*node))
      node->attrs[ops::kShapeHintAttr] = options.shape_of(node->name);
  }
  clustering.fetches.assign(fetches.begin(), fetches.end());
  if (options.may_run_in_parts && fetches.size() > 1)
    clustering.late_feeds.assign(fed.begin(), fed.end());
  const auto keep = [&](const std::string& name, const char* reason) {
    clustering.keep.push_back(name);
    clustering.why_kept.emplace(name, reason);
  };
  for (const std::string& name : fed) keep(name, "it may be fed");
  for (const std::string& name : with_library) keep(name, "cuBLAS or cuDNN is quicker at its size");
  if (!on_gpu && clustering.min_cluster_size > 1) {
    for (const std::string& name : FindOpenResizes(graph, options.shape_of))
      keep(name, "TensorFlow is quicker at resizing images of any size");
  }
  for (const std::string& name : FindOverwritten(graph))
    keep(name, "another op overwrites its result");
  if (!is_function) {
    for (const std::string& name : FindUnneeded(graph, order, fetches, fed))
      keep(name, "this run may not need it");
  }
  for (const auto& [name, reason] : survey.refused()) keep(name, reason);

  FRIT_RETURN_IF_ERROR(PrepareForEmbedding(graph, registry));
  FRIT_ASSIGN_OR_RETURN(ClusterReport report, ClusterGraph(graph, registry, clustering));
  ReportGraph(graph, report, registry);
  FRIT_ASSIGN_OR_RETURN(const WiredLaunches wired, EmbedLaunches(graph, registry, survey, wiring));
  for (Node* node : graph.nodes()) RestoreStandardOp(node->op, node->attrs);

  std::vector<std::string> names(preserved.begin(), preserved.end());
  std::ranges::sort(names);
  AddStandIns(graph, names, report, wired);
  FRIT_RETURN_IF_ERROR(contract.Check(graph));
  return report;
}

}  // namespace

absl::StatusOr<std::optional<EmbeddedGraph>> RewriteEmbedded(
    Engine& engine, absl::string_view graph_def, const EmbeddedRewriteOptions& options) {
  const ScopedLimits limits(engine.flags().limits);
  FRIT_ASSIGN_OR_RETURN(Graph graph, ParseGraphDef(graph_def, Encoding::kBinary));
  const auto is_launch = [](const Node* node) { return node->op == kLaunchOp; };
  if (std::ranges::any_of(graph.nodes(), is_launch)) return std::nullopt;
  if (options.placed_only && !IsPlaced(graph)) return std::nullopt;

  if (options.placed_only && AskToLowerLoops(graph)) {
    FRIT_ASSIGN_OR_RETURN(std::string bytes, SerializeGraphDef(graph, Encoding::kBinary));
    return EmbeddedGraph{std::move(bytes), 0};
  }

  // A launch that cannot reach the GPU could not even fall back.
  if (ServesGpu(graph, options)) FRIT_RETURN_IF_ERROR(cuda::Driver::Load("").status());
  const DumpSink dump = OpenDump(engine.flags().dump_dir, "graph");
  DumpGraph(dump, "before_clustering.pbtxt", graph);
  FRIT_ASSIGN_OR_RETURN(const ClusterReport report, ClusterAndEmbed(graph, engine.flags(), options,
                                                                    SuffixFor(graph_def, options)));
  if (dump) dump("clusters.txt", Explain(report));
  if (report.clusters.empty()) return std::nullopt;

  DumpGraph(dump, "after_clustering.pbtxt", graph);
  FRIT_ASSIGN_OR_RETURN(std::string bytes, SerializeGraphDef(graph, Encoding::kBinary));
  CountClusters(report, engine.stats());
  return EmbeddedGraph{std::move(bytes), static_cast<int>(report.clusters.size())};
}

}  // namespace frit
