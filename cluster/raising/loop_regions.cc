// A lowered loop has, for each variable,
//
//   Enter → Merge → Switch(LoopCond) → Exit, or the body → NextIteration → Merge,
//
// and a constant Enter for each value that does not change. The nodes behind a Switch are the
// body. The others, its head, also run on the turn that is not taken.

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/raising/region.h"

namespace frit {
namespace {

using NodeSet = absl::flat_hash_set<const Node*>;

bool IsConstantEnter(const Node& node) {
  return ControlOpOf(node) == ControlOp::kEnter && HasFlag(node, "is_constant");
}

// Whether running it in both the condition and the body is as good as running it once.
bool MayRepeat(const Node& node) {
  return !node.def->is_stateful || node.inputs.empty() ||
         (!IsCall(node) && UseOf(node, 0) == InputUse::kReadsVariable);
}

class LoopMatcher {
 public:
  // `nodes` are the frame's and its Enters, in topological order.
  LoopMatcher(const GraphFacts& facts, std::span<Node* const> nodes)
      : facts_(facts), nodes_(nodes) {}

  std::optional<Region> Match(Deadness& deadness) && {
    if (!std::ranges::all_of(nodes_, [&](Node* node) { return node->def && Visit(*node); }) ||
        region_.key == nullptr || region_.exits.empty() || !CutFunctions()) {
      return std::nullopt;
    }
    const Node& exit = *region_.exits[0].node;
    for (Node* enter : nodes_) {
      if (ControlOpOf(*enter) != ControlOp::kEnter) continue;
      if (!deadness.Implies(exit, *enter)) return std::nullopt;
      region_.control_inputs.insert(region_.control_inputs.end(), enter->control_inputs.begin(),
                                    enter->control_inputs.end());
    }
    return std::move(region_);
  }

 private:
  // Returns whether the node fits the pattern.
  bool Visit(Node& node) {
    const ControlOp op = ControlOpOf(node);
    if (op != ControlOp::kExit) region_.members.push_back(&node);
    if (op != ControlOp::kNone && op != ControlOp::kEnter && node.op.starts_with("Ref")) {
      return false;
    }
    switch (op) {
      case ControlOp::kEnter:
        if (IsConstantEnter(node)) AddVariable({&node, 0}, node, {&node, 0});
        return true;
      case ControlOp::kMerge: return VisitMerge(node);
      case ControlOp::kSwitch: return VisitSwitch(node);
      case ControlOp::kExit: return VisitExit(node);
      case ControlOp::kLoopCond:
        return std::exchange(region_.key, &node) == nullptr && VisitUser(node) &&
               !in_body_.contains(&node);
      case ControlOp::kNextIteration: return VisitUser(node) && in_body_.contains(&node);
      case ControlOp::kNone: ordinary_.insert(&node); return VisitUser(node);
      case ControlOp::kControlTrigger: return false;
    }
    return false;
  }

  void AddVariable(Output value, const Node& enter, Output next) {
    parameters_[value] = static_cast<int>(region_.inputs.size());
    region_.inputs.push_back(enter.inputs[0]);
    region_.input_types.push_back(enter.output_types[0]);
    next_values_.push_back(next);
  }

  bool VisitMerge(Node& merge) {
    if (merge.inputs.size() != 2 || !merge.control_inputs.empty()) return false;
    const int back = IsNextIteration(*merge.inputs[0].node) ? 0 : 1;
    const Node& next = *merge.inputs[back].node;
    const Node& enter = *merge.inputs[1 - back].node;
    if (!IsNextIteration(next) || next.def == nullptr || ControlOpOf(enter) != ControlOp::kEnter ||
        IsConstantEnter(enter)) {
      return false;
    }
    AddVariable({&merge, 0}, enter, next.inputs[0]);
    return true;
  }

  bool VisitSwitch(Node& node) {
    const auto variable = parameters_.find(node.inputs[0]);
    if (node.op != "Switch" || node.inputs[1].node != region_.key ||
        variable == parameters_.end() || FollowsBody(node)) {
      return false;
    }
    const int index = variable->second;
    parameters_[{&node, 1}] = index;
    return true;
  }

  bool VisitExit(Node& node) {
    const auto [source, output] = node.inputs[0];
    if (ControlOpOf(*source) != ControlOp::kSwitch || output != 0 || FollowsBody(node))
      return false;
    region_.exits.push_back({&node, parameters_.at(Output{source, 1})});
    return true;
  }

  bool VisitUser(const Node& node) {
    if (FollowsBody(node)) in_body_.insert(&node);
    // Such an edge is live on the first turn only.
    const auto enters_once = [](const Node* control) {
      return ControlOpOf(*control) == ControlOp::kEnter && !IsConstantEnter(*control);
    };
    return std::ranges::none_of(node.control_inputs, enters_once) &&
           std::ranges::all_of(node.inputs, [&](Output input) {
             return parameters_.contains(input) || ordinary_.contains(input.node);
           });
  }

  bool FollowsBody(const Node& node) const {
    const auto is_in_body = [&](const Node* source) { return in_body_.contains(source); };
    return std::ranges::any_of(node.control_inputs, is_in_body) ||
           std::ranges::any_of(node.inputs, [&](Output input) {
             return is_in_body(input.node) ||
                    (ControlOpOf(*input.node) == ControlOp::kSwitch && input.index == 1);
           });
  }

  // `nodes`, with the ordinary nodes that they wait for on the same turn.
  NodeSet WithAncestors(NodeSet nodes) const {
    for (const Node* node : std::views::reverse(nodes_)) {
      if (!nodes.contains(node) || ControlOpOf(*node) == ControlOp::kMerge) continue;
      for (const Output& input : node->inputs) {
        if (ordinary_.contains(input.node)) nodes.insert(input.node);
      }
      for (const Node* control : node->control_inputs) {
        if (ordinary_.contains(control)) nodes.insert(control);
      }
    }
    return nodes;
  }

  bool CutFunctions() {
    const NodeSet body_nodes = WithAncestors(in_body_);
    NodeSet roots = {region_.key};
    for (const Node* node : nodes_) {
      if (ordinary_.contains(node) && !body_nodes.contains(node)) roots.insert(node);
    }
    const NodeSet condition_nodes = WithAncestors(std::move(roots));
    Outline condition{parameters_, {}, {region_.key->inputs[0]}};
    Outline body{parameters_, {}, next_values_};
    for (Node* node : nodes_) {
      if (condition_nodes.contains(node)) {
        // Another thread may end the loop by writing a reference variable.
        const auto is_reference = [&](Output x) { return facts_.references.IsReference(x); };
        if (std::ranges::any_of(node->inputs, is_reference)) return false;
      }
      if (!ordinary_.contains(node)) continue;
      if (condition_nodes.contains(node)) condition.nodes.push_back(node);
      if (!body_nodes.contains(node)) continue;
      if (!in_body_.contains(node) && !MayRepeat(*node)) return false;
      body.nodes.push_back(node);
    }
    region_.functions = {std::move(condition), std::move(body)};
    return true;
  }

  const GraphFacts& facts_;
  std::span<Node* const> nodes_;
  Region region_;
  absl::flat_hash_map<Output, int> parameters_;
  std::vector<Output> next_values_;
  NodeSet ordinary_;
  NodeSet in_body_;
};

}  // namespace

std::vector<Region> FindLoops(const GraphFacts& facts, Deadness& deadness) {
  const Frames& frames = facts.frames;
  std::vector<std::vector<Node*>> by_frame(frames.frames.size());
  for (Node* node : facts.order) {
    const bool enters = ControlOpOf(*node) == ControlOp::kEnter;
    by_frame[(enters ? frames.outputs_to : frames.runs_in)[node->id]].push_back(node);
  }
  by_frame[Frames::kRoot].clear();
  for (const Frames::Frame& frame : frames.frames) {
    if (frame.parent >= 0) by_frame[frame.parent].clear();
  }
  std::vector<Region> loops;
  for (const std::vector<Node*>& nodes : by_frame) {
    std::optional<Region> loop = LoopMatcher(facts, nodes).Match(deadness);
    if (loop) loops.push_back(*std::move(loop));
  }
  return loops;
}

}  // namespace frit
