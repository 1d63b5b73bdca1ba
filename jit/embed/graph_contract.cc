#include "jit/embed/graph_contract.h"

#include <algorithm>
#include <climits>

#include "runtime/base/status.h"
#include "runtime/exec/control_flow.h"

namespace frit {
namespace {

// Of the ops that Frit does not know, any number.
int CountOutputs(const Node& node) {
  if (node.def != nullptr) return static_cast<int>(node.output_types.size());
  if (node.op == "NoOp") return 0;
  const auto* results = node.FindAttr<std::vector<DType>>("Tresults");
  return results != nullptr && node.op.starts_with("_Frit") ? static_cast<int>(results->size())
                                                            : INT_MAX;
}

bool HasDevice(const Node* node) {
  return node->device.starts_with("/job:") || node->op == "NoOp" || node->op == "Const";
}

}  // namespace

bool IsPlaced(const Graph& graph) { return std::ranges::all_of(graph.nodes(), HasDevice); }

GraphContract::GraphContract(const Graph& graph, const Names& fed, const Names& fetched,
                             const Names& run)
    : is_placed_(IsPlaced(graph)) {
  for (const Node* node : graph.nodes()) {
    const bool keeps_op = fed.contains(node->name) || node->op == kArgOp || node->op == kRetvalOp;
    if (keeps_op || fetched.contains(node->name)) {
      endpoints_[node->name] = {node->op, keeps_op, CountOutputs(*node)};
    } else if (run.contains(node->name)) {
      endpoints_[node->name] = {node->op};
    }
  }
}

absl::Status GraphContract::Check(const Graph& rewritten) const {
  for (const auto& [name, endpoint] : endpoints_) {
    const Node* node = rewritten.FindNode(name);
    if (node == nullptr) return Internal("the rewrite lost node '", name, "'");
    if (node->op != endpoint.op && (endpoint.keeps_op || CountOutputs(*node) < endpoint.outputs)) {
      return Internal("the rewrite turned a ", endpoint.op, " into ", node->Describe());
    }
  }
  for (const Node* node : rewritten.nodes()) {
    if (is_placed_ && !HasDevice(node))
      return Internal("the rewrite left ", node->Describe(), " without a device");
    for (const Output& input : node->inputs) {
      if (input.index < CountOutputs(*input.node)) continue;
      return Internal("the rewrite lost '", input.ToString(), "', which ", node->Describe(),
                      " takes");
    }
  }
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, rewritten.TopologicalOrder());
  return AnalyzeFrames(order).status();
}

}  // namespace frit
