#include "runtime/transforms/infer_shapes.h"

#include "runtime/base/status.h"
#include "runtime/transforms/subgraph.h"

namespace frit {
namespace {

std::vector<StaticValue> InferNode(const Node& node, const StaticValues& values) {
  std::vector<StaticValue> outputs = values[node.id];
  if (const auto* declared = node.FindAttr<PartialShape>(kArgShapeAttr);
      declared != nullptr && node.op == kArgOp) {
    outputs[0].shape = *declared;
    return outputs;
  }
  if (!node.def->infer_shapes) return outputs;

  const std::vector<DType> types = node.def->InputTypes(node);
  std::vector<StaticValue> inputs;
  for (const Output& input : node.inputs) {
    const std::vector<StaticValue>& known = values[input.node->id];
    inputs.push_back(input.index < std::ssize(known) ? known[input.index]
                                                     : StaticValue{types[inputs.size()]});
  }
  return node.def->infer_shapes(node, inputs, outputs).ok() ? outputs : values[node.id];
}

}  // namespace

absl::StatusOr<StaticValues> InferShapes(const Graph& graph) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, graph.TopologicalOrder());
  StaticValues values(graph.size());
  for (const Node* node : order) {
    for (const DType dtype : node->output_types) values[node->id].push_back({dtype});
  }
  for (const Node* node : order) {
    // A loop's back edge stays unknown, wherever the order puts it.
    if (node->def == nullptr || IsNextIteration(*node)) continue;
    values[node->id] = InferNode(*node, values);
  }
  return values;
}

}  // namespace frit
