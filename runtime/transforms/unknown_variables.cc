#include "runtime/transforms/unknown_variables.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/base/status.h"
#include "runtime/formats/attr_proto.h"

namespace frit {
namespace {

constexpr int kSkipped = -1;

// Has a RestoreV2 read only the tensors that it can. Gives each output's new number.
std::vector<int> Narrow(Graph& graph, Node& restore) {
  wire::AttrValue listed;
  EncodeAttr(restore.attrs["dtypes"], listed);
  std::vector<int> numbers;
  std::vector<int64_t> kept;
  std::vector<DType> known;
  for (const int type : listed.list().type()) {
    const DType dtype = DecodeDType(type).value_or(DType::kVariant);
    numbers.push_back(dtype == DType::kVariant ? kSkipped : static_cast<int>(kept.size()));
    if (numbers.back() == kSkipped) continue;
    kept.push_back(std::ssize(numbers) - 1);
    known.push_back(dtype);
  }
  if (kept.size() == numbers.size()) return numbers;

  restore.attrs["dtypes"] = known;
  Node* positions =
      graph.AddNode(restore.name + "/known", "Const", {},
                    {{"dtype", DType::kInt64},
                     {"value", Tensor::FromIntegers(DType::kInt64, {std::ssize(kept)}, kept)}});
  for (Output& strings : std::span(restore.inputs).subspan(1)) {
    strings = {graph.AddNode(restore.name + "/of_known", "Gather", {strings, {positions, 0}},
                             {{"Tparams", DType::kString}, {"Tindices", DType::kInt64}}),
               0};
  }
  return numbers;
}

bool HasUnknownType(const Node& node) {
  return node.FindAttr<OpaqueAttr>("dtype") != nullptr || node.FindAttr<OpaqueAttr>("T") != nullptr;
}

}  // namespace

absl::Status SkipVariablesOfUnknownTypes(Graph& graph) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, graph.TopologicalOrder());
  absl::flat_hash_map<const Node*, std::vector<int>> renumbered;
  std::vector<bool> is_lost(graph.size());
  for (Node* node : order) {
    bool takes_skipped = false;
    for (Output& input : node->inputs) {
      takes_skipped |= is_lost[input.node->id];
      const auto found = renumbered.find(input.node);
      if (found == renumbered.end() || input.index >= std::ssize(found->second)) continue;
      const int number = found->second[input.index];
      takes_skipped |= number == kSkipped;
      input.index = number == kSkipped ? static_cast<int>(found->second.size()) : number;
    }
    std::erase_if(node->control_inputs, [&](const Node* source) { return is_lost[source->id]; });

    if (node->op == "RestoreV2" && node->inputs.size() == 3)
      renumbered[node] = Narrow(graph, *node);
    if (!takes_skipped && !HasUnknownType(*node)) continue;
    if (node->op == "AssignVariableOp" || node->op == "Assign") {
      node->Become("NoOp", {});
      node->inputs.clear();
    } else {
      is_lost[node->id] = node->op == "Identity";
    }
  }
  return absl::OkStatus();
}

}  // namespace frit
