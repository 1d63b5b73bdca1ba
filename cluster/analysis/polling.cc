#include "cluster/analysis/polling.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "cluster/analysis/input_uses.h"

namespace frit {
namespace {

constexpr absl::string_view kReductions[] = {"ArgMax", "ArgMin", "Max",    "Mean",  "Min",
                                             "Prod",   "Sum",    "L2Loss", "TopKV2"};

bool MixesElements(const Node& node) {
  return IsProductOrConvolution(node.op) || std::ranges::count(kReductions, node.op) > 0;
}

// By id, the nodes that take in some value of the loop's, and not only variables and constants.
std::vector<bool> FindUsersOfValues(const Graph& body) {
  std::vector<bool> uses(body.size());
  for (const Node* node : body.TopologicalOrder().value_or(std::vector<Node*>())) {
    uses[node->id] = node->op == kArgOp
                         ? node->output_types[0] != DType::kResource
                         : std::ranges::any_of(node->inputs, [&](const Output& input) -> bool {
                             return uses[input.node->id];
                           });
  }
  return uses;
}

bool ReadsUnwritten(const Node& node, std::span<const InputUse> uses) {
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (!IsVariableInput(node, i)) continue;
    const Node& origin = *OriginOfHandle(node.inputs[i]).node;
    if (origin.op == kArgOp && uses[origin.attr<int64_t>("index")] == InputUse::kReadsVariable) {
      return true;
    }
  }
  return false;
}

}  // namespace

const Node* FindPollingNode(const FunctionBody& condition, const FunctionBody& body,
                            std::span<const InputUse> uses) {
  // A tensor, whether it is in the body, and whether its elements are mixed on their way from it.
  using Step = std::tuple<Output, bool, bool>;
  absl::flat_hash_set<Step> seen;
  const std::array uses_values = {FindUsersOfValues(condition.graph),
                                  FindUsersOfValues(body.graph)};
  for (std::vector<Step> pending = {{condition.results[0]->inputs[0], false, false}};
       !pending.empty();) {
    const auto [value, in_body, is_mixed] = pending.back();
    pending.pop_back();
    if (!seen.insert({value, in_body, is_mixed}).second) continue;
    const Node& node = *value.node;
    if (node.op == kArgOp) {
      pending.emplace_back(body.results[node.attr<int64_t>("index")]->inputs[0], true, is_mixed);
      continue;
    }
    const bool is_weight = in_body && is_mixed && IsFloat(node.output_types[value.index]);
    if (!is_weight && node.op != "VariableShape" && ReadsUnwritten(node, uses)) return &node;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (UseOf(node, i) > InputUse::kConstant || (node.op == "IdentityN" && i != value.index))
        continue;
      pending.emplace_back(node.inputs[i], in_body,
                           is_mixed || (MixesElements(node) && uses_values[in_body][node.id]));
    }
  }
  return nullptr;
}

}  // namespace frit
