#include "jit/session/rewrite.h"

#include "cluster/cluster_graph.h"
#include "jit/session/model_note.h"
#include "runtime/base/status.h"
#include "runtime/transforms/inline_calls.h"
#include "runtime/transforms/prune.h"

namespace frit {
namespace {

using Names = std::vector<std::string>;

void AddNodeName(Names& names, const std::string& tensor) {
  names.emplace_back(SplitTensorName(tensor).first);
}

Names UnusedNodes(const Graph& graph) {
  std::vector<bool> used(graph.size());
  for (const Node* node : graph.nodes()) {
    for (const Output& input : node->inputs) used[input.node->id] = true;
    for (const Node* input : node->control_inputs) used[input->id] = true;
  }
  Names names;
  for (const Node* node : graph.nodes()) {
    if (!used[node->id]) names.push_back(node->name);
  }
  return names;
}

// The nodes that restoring, initialising and saving feed or run.
Names UpkeepNodes(const Model& model) {
  Names names;
  for (const SetupStep& step : model.setup) {
    AddNodeName(names, step.target);
    for (const auto& [tensor, value] : step.feeds) AddNodeName(names, tensor);
  }
  if (model.saver) {
    AddNodeName(names, model.saver->filename_tensor);
    AddNodeName(names, model.saver->save_tensor);
    AddNodeName(names, model.saver->restore_op);
  }
  std::erase_if(names, [&](const std::string& name) { return !model.graph.FindNode(name); });
  return names;
}

// Adds the names of `roots` and all that they need.
absl::Status AddWithAncestors(Names& names, const Graph& graph, const Names& roots) {
  Graph needed = graph.Clone();
  FRIT_RETURN_IF_ERROR(PruneToNames(needed, roots));
  for (const Node* node : needed.nodes()) names.push_back(node->name);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RewrittenModel> RewriteModel(const Model& model, CallSpec spec,
                                            const OpRegistry& registry, ClusterOptions options) {
  if (model.signatures.empty() && spec.fetches.empty() && spec.targets.empty()) {
    spec.targets = UnusedNodes(model.graph);
  }
  FRIT_ASSIGN_OR_RETURN(const BoundCall call, BindCall(model, spec));
  Model rewritten{model.graph.Clone(), {}, model.saver, model.assets, model.setup, model.file};
  if (call.signature != nullptr) {
    rewritten.signatures[call.signature_key] = *call.signature;
    for (const auto& [key, input] : call.signature->inputs) AddNodeName(options.keep, input.tensor);
  }
  for (const Feed& feed : call.request.feeds) AddNodeName(options.keep, feed.tensor);
  for (const std::string& fetch : call.request.fetches) AddNodeName(options.fetches, fetch);
  for (const std::string& target : call.request.targets) AddNodeName(options.fetches, target);

  const Names upkeep = UpkeepNodes(model);
  Names roots = upkeep;
  roots.insert(roots.end(), options.keep.begin(), options.keep.end());
  roots.insert(roots.end(), options.fetches.begin(), options.fetches.end());

  Graph& graph = rewritten.graph;
  FRIT_RETURN_IF_ERROR(PruneToNames(graph, roots));
  FRIT_RETURN_IF_ERROR(
      InlineCalls(graph, registry, {.keep = roots, .leave_calls_with_unknown_ops = true}));
  FRIT_RETURN_IF_ERROR(PruneToNames(graph, roots));
  // A cluster that spanned both would restore the variables on every step.
  FRIT_RETURN_IF_ERROR(AddWithAncestors(options.keep, graph, upkeep));
  FRIT_ASSIGN_OR_RETURN(ClusterReport report, ClusterGraph(graph, registry, options));
  AddModelNote(rewritten);
  return RewrittenModel{std::move(graph), std::move(report)};
}

}  // namespace frit
