#include "cluster/marking.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "cluster/analysis/input_uses.h"
#include "cluster/constraints.h"
#include "cluster/grouping.h"
#include "cluster/list_groups.h"
#include "cluster/payoff.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace {

// The executor runs these by passing a buffer on, so alone they do not repay a launch.
bool DoesNoArithmetic(const Node& node) {
  return IsIdentity(node) || node.op == "NoOp" || node.op == "ReadVariableOp" ||
         node.op == "AssignVariableOp";
}

class Refiner {
 public:
  Refiner(const GraphFacts& facts, const Constraints& constraints, const ClusterOptions& options,
          Grouping grouping, Refusals refusals)
      : facts_(facts),
        constraints_(constraints),
        options_(options),
        grouping_(std::move(grouping)),
        refusals_(std::move(refusals)) {
    if (options.foreign_executor && options.min_cluster_size > 1) payoff_.emplace(facts);
  }

  Marking Run() && {
    SinkWeights();
    EvictPassThroughs();
    std::vector<std::vector<Node*>> groups(grouping_.groups.size());
    for (Node* node : facts_.order) {
      if (IsMember(*node)) groups[GroupOf(*node)].push_back(node);
    }
    std::erase_if(groups, [&](const auto& members) { return !RepaysLaunch(members); });
    return {std::move(groups), std::move(refusals_)};
  }

 private:
  bool IsMember(const Node& node) const { return refusals_[node.id].empty(); }
  int GroupOf(const Node& node) const { return grouping_.group_of[node.id]; }

  // What is computed from variables, literals and shapes alone is ready from the start, and so
  // lands in the first cluster. It belongs with its first user, which can prepare or fuse it.
  void SinkWeights() {
    std::vector<bool> is_weight(facts_.order.size());
    for (Node* node : facts_.order) {
      bool qualifies = IsMember(*node);
      for (int i = 0; qualifies && i < std::ssize(node->inputs); ++i) {
        const Output input = node->inputs[i];
        qualifies = is_weight[input.node->id] || facts_.IsLiteral(*input.node) ||
                    facts_.references.IsReference(input) || IsVariableInput(*node, i) ||
                    UseOf(*node, i) == InputUse::kConstant ||
                    (IsIdentity(*node) && !IsMember(*input.node));
      }
      // So does a new list, which has to be in the cluster of its loop.
      const bool makes_list = IsMember(*node) && !IsCall(*node) &&
                              (GivesList(*node) || node->op == "TensorArrayScatterV3" ||
                               node->op == "TensorArrayWriteV3");
      is_weight[node->id] = qualifies || makes_list;
    }
    for (Node* node : std::views::reverse(facts_.order)) {
      const int id = node->id;
      const std::vector<int>& users = constraints_.vertices[id].successors;
      if (!is_weight[id] || users.empty()) continue;
      const auto group_of = [&](int vertex) { return grouping_.group_of[vertex]; };
      const int first = group_of(std::ranges::min(users, {}, group_of));
      if (first != group_of(id)) {
        grouping_.TryMove(constraints_, id, first, options_.max_cluster_size);
      }
    }
  }

  // A launch might copy a tensor that it only passes on, which also hides from later launches
  // that it is the same weight as last time.
  void EvictPassThroughs() {
    std::vector<bool> passes(facts_.order.size());
    for (const Node* node : facts_.order) {
      if (!IsMember(*node)) continue;
      const auto is_passed = [&](const Output& input) {
        return passes[input.node->id] || GroupOf(*input.node) != GroupOf(*node);
      };
      // A launch would copy a slice too. Its shape operands are no matter.
      const bool is_view = payoff_ && IsUsuallyView(*node) && !node->inputs.empty();
      passes[node->id] = node->op == "ReadVariableOp" ||
                         (IsIdentity(*node) ? std::ranges::all_of(node->inputs, is_passed)
                                            : is_view && is_passed(node->inputs[0]));
    }
    for (Node* node : std::views::reverse(facts_.order)) {
      const int id = node->id;
      const auto is_fellow_member = [&](int user) {
        return grouping_.group_of[user] == grouping_.group_of[id] && refusals_[user].empty();
      };
      if (passes[id] &&
          std::ranges::none_of(constraints_.vertices[id].successors, is_fellow_member)) {
        refusals_[id] = "it would only pass a value through a cluster";
      }
    }
  }

  bool RepaysLaunch(const std::vector<Node*>& members) {
    const auto size =
        std::ranges::count_if(members, [](const Node* node) { return !DoesNoArithmetic(*node); });
    const bool waives_minimum = std::ranges::any_of(
        members, [](const Node* node) { return RequestsCompilation(*node) || IsCall(*node); });
    if (size > 0 && waives_minimum) return true;
    if (size > 0 && size >= options_.min_cluster_size) {
      if (!payoff_ ||
          (options_.on_foreign_gpu ? RepaysGpuLaunch(members) : payoff_->RepaysLaunch(members)))
        return true;
      for (const Node* node : members)
        refusals_[node->id] = "its cluster would do too little to repay a launch";
      return false;
    }
    for (const Node* node : members) {
      refusals_[node->id] =
          size == 0 ? "its cluster would compute nothing"
                    : absl::StrCat("its cluster would have ", size,
                                   " ops, and --min_cluster_size is ", options_.min_cluster_size);
    }
    return false;
  }

  const GraphFacts& facts_;
  const Constraints& constraints_;
  const ClusterOptions& options_;
  Grouping grouping_;
  Refusals refusals_;
  std::optional<Payoff> payoff_;
};

absl::StatusOr<Marking> GroupCandidates(const Graph& graph, const GraphFacts& facts,
                                        const ClusterOptions& options, Refusals refusals) {
  if (std::ranges::none_of(refusals, &std::string::empty)) return Marking{{}, std::move(refusals)};
  FRIT_ASSIGN_OR_RETURN(const Constraints constraints,
                        Constraints::Build(graph, facts, refusals, options));
  std::optional<Grouping> grouping = GroupVertices(constraints, options.max_cluster_size);
  if (grouping) {
    return Refiner(facts, constraints, options, *std::move(grouping), std::move(refusals)).Run();
  }
  for (std::string& reason : refusals) {
    if (reason.empty()) reason = "a loop's result feeds that same loop, so no cluster is safe";
  }
  return Marking{{}, std::move(refusals)};
}

}  // namespace

absl::StatusOr<Marking> MarkClusters(const Graph& graph, const GraphFacts& facts,
                                     const OpRegistry& registry, const ClusterOptions& options) {
  if (options.max_cluster_size < 1) {
    return InvalidArgument("--max_cluster_size must be positive, got ", options.max_cluster_size);
  }
  FRIT_ASSIGN_OR_RETURN(Refusals refusals, FindCandidates(graph, facts, registry, options));
  std::vector<int> cluster_of;
  for (const std::string& reason : refusals) cluster_of.push_back(reason.empty() ? 0 : -1);
  RefuseSplitLists(facts, cluster_of, refusals);
  while (true) {
    FRIT_ASSIGN_OR_RETURN(Marking marking, GroupCandidates(graph, facts, options, refusals));
    std::ranges::fill(cluster_of, -1);
    for (int i = 0; i < std::ssize(marking.clusters); ++i) {
      for (const Node* member : marking.clusters[i]) cluster_of[member->id] = i;
    }
    if (!RefuseSplitLists(facts, cluster_of, refusals)) return marking;
  }
}

}  // namespace frit
