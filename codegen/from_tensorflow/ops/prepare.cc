#include "codegen/from_tensorflow/ops/prepare.h"

#include <algorithm>

#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "runtime/ops/op_registry.h"

namespace frit {

void ops::UsePreparedOp(Node& node) {
  node.op = kPreparedPrefix + node.op;
  node.def = nullptr;
}

absl::Status PrepareForCompilation(Graph& graph, const OpRegistry& registry) {
  const bool has_frames = std::ranges::any_of(graph.nodes(), [](const Node* node) {
    return node->op == "Enter" || node->op == "RefEnter";
  });
  for (int id = 0, original_size = graph.size(); id < original_size; ++id) {
    Node& node = *graph.nodes()[id];
    if (node.def == nullptr || registry.Find(ops::kPreparedPrefix + node.op) == nullptr) continue;
    if (Node* handle = ops::ExposeRandomCounter(graph, node); handle == nullptr) {
      ops::TakeIndicesAtRunTime(node);
    } else if (has_frames) {
      // A node without inputs would be outside the loop that its user may be in.
      handle->control_inputs.push_back(node.inputs[0].node);
    }
  }
  return ResolveOps(graph, registry);
}

}  // namespace frit
