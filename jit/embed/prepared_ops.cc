#include "jit/embed/prepared_ops.h"

#include <cstring>

#include "cluster/launch_node.h"
#include "codegen/ops/prepare.h"

namespace frit {

absl::Status PrepareSlices(Graph& graph, const OpRegistry& registry) {
  for (Node* node : graph.nodes()) {
    if (node->def != nullptr && registry.Find(ops::kPreparedPrefix + node->op) != nullptr) {
      ops::TakeIndicesAtRunTime(*node);
    }
  }
  return ResolveOps(graph, registry);
}

void RestoreStandardOp(std::string& op) {
  if (op.starts_with(ops::kPreparedPrefix) && op != kLaunchOp) {
    op.erase(0, std::strlen(ops::kPreparedPrefix));
  }
}

}  // namespace frit
