#include "jit/embed/prepared_ops.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/strip.h"
#include "codegen/from_tensorflow/lowering/tensorflow_limits.h"
#include "codegen/from_tensorflow/ops/prepare.h"
#include "codegen/from_tensorflow/ops/solvers.h"
#include "jit/embed/embedded_node.h"

namespace frit {

absl::Status PrepareForEmbedding(Graph& graph, const OpRegistry& registry) {
  for (Node* node : graph.nodes()) {
    if (node->def == nullptr) continue;
    if (node->def->lowering != nullptr && !node->inputs.empty())
      node->attrs[ops::kMayDeclineAttr] = true;
    if (registry.Find(ops::kPreparedPrefix + node->op) != nullptr) ops::TakeIndicesAtRunTime(*node);
  }
  return ResolveOps(graph, registry);
}

void RestoreStandardOp(std::string& op, AttrMap& attrs) {
  attrs.erase(ops::kMayDeclineAttr);
  attrs.erase(ops::kShapeHintAttr);
  if (op.starts_with(ops::kPreparedPrefix) && op != kLaunchOp && op != kAwaitOp &&
      op != kFinishOp) {
    op.erase(0, std::strlen(ops::kPreparedPrefix));
  }
}

}  // namespace frit
