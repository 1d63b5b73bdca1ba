#include "runtime/graph/graph.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "runtime/base/origin.h"
#include "runtime/base/status.h"
#include "runtime/base/suggest.h"

namespace frit {
namespace {

// The nodes that must come before `node`, with repeats.
template <typename Visitor>
void ForEachPredecessor(const Node& node, const Visitor& visit) {
  ForEachSource(node, [&](const Node& source) {
    if (!IsNextIteration(source)) visit(&source);
  });
}

// Every node that is still waiting waits for another such node, so walking back ends on a cycle.
const Node* FindNodeOnCycle(const std::vector<Node*>& nodes, const std::vector<int>& waiting) {
  const Node* node = *std::ranges::find_if(nodes, [&](Node* n) { return waiting[n->id] > 0; });
  std::vector<bool> seen(nodes.size());
  while (!seen[node->id]) {
    seen[node->id] = true;
    const Node* next = nullptr;
    ForEachPredecessor(*node, [&](const Node* source) {
      if (waiting[source->id] > 0) next = source;
    });
    node = next;
  }
  return node;
}

}  // namespace

std::string Output::ToString() const { return absl::StrCat(node->name, ":", index); }

void Node::Become(std::string new_op, AttrMap new_attrs) {
  op = std::move(new_op);
  attrs = std::move(new_attrs);
  other_fields.clear();
  def = nullptr;
  output_types.clear();
  unresolved_reason.clear();
}

std::string Node::Describe() const { return Origin{name, op}.ToString(); }

bool IsNextIteration(const Node& node) {
  return node.op == "NextIteration" || node.op == "RefNextIteration";
}

std::pair<absl::string_view, int> SplitTensorName(absl::string_view name) {
  const size_t colon = name.rfind(':');
  if (colon == absl::string_view::npos) return {name, 0};
  const absl::string_view digits = name.substr(colon + 1);
  int index = 0;
  if (!std::ranges::all_of(digits, absl::ascii_isdigit) || !absl::SimpleAtoi(digits, &index)) {
    return {name, 0};
  }
  return {name.substr(0, colon), index};
}

Graph Graph::Clone() const { return ClonePart(std::vector<bool>(nodes_.size(), true)); }

Graph Graph::ClonePart(const std::vector<bool>& copied) const {
  Graph clone;
  clone.library = library;
  clone.producer_version = producer_version;
  clone.other_fields = other_fields;
  std::vector<Node*> counterpart = nodes_;
  clone.by_name_.reserve(std::ranges::count(copied, true));
  for (const Node* node : nodes_) {
    if (copied[node->id]) counterpart[node->id] = clone.Adopt(std::make_unique<Node>(*node));
  }
  for (Node* node : clone.nodes_) {
    for (Output& input : node->inputs) input.node = counterpart[input.node->id];
    for (Node*& input : node->control_inputs) input = counterpart[input->id];
  }
  return clone;
}

Node* Graph::AddNode(std::string name, std::string op, std::vector<Output> inputs, AttrMap attrs) {
  if (by_name_.contains(name)) {
    const std::string stem = name;
    int& suffix = last_suffix_[stem];
    while (by_name_.contains(name)) name = absl::StrCat(stem, "_", ++suffix);
  }
  auto node = std::make_unique<Node>();
  node->name = std::move(name);
  node->op = std::move(op);
  node->inputs = std::move(inputs);
  node->attrs = std::move(attrs);
  return Adopt(std::move(node));
}

Node* Graph::Adopt(std::unique_ptr<Node> node) {
  Node* adopted = owned_.emplace_back(std::move(node)).get();
  adopted->id = size();
  nodes_.push_back(adopted);
  by_name_.emplace(adopted->name, adopted);
  return adopted;
}

void Graph::RemoveNodes(const std::vector<bool>& removed) {
  FRIT_CHECK(removed.size() == nodes_.size());
  for (std::unique_ptr<Node>& node : owned_) {
    if (!removed[node->id]) continue;
    by_name_.erase(node->name);
    node.reset();
  }
  std::erase(owned_, nullptr);
  nodes_.clear();
  for (const std::unique_ptr<Node>& node : owned_) {
    node->id = size();
    nodes_.push_back(node.get());
  }
}

Node* Graph::FindNode(absl::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

absl::StatusOr<Node*> Graph::RequireNode(absl::string_view name) const {
  const absl::string_view node_name = SplitTensorName(name).first;
  if (Node* node = FindNode(node_name)) return node;
  NameSuggester suggester(node_name);
  for (const Node* candidate : nodes_) suggester.Consider(candidate->name);
  return NotFound("the graph has no node named '", node_name, "'", suggester.Hint());
}

absl::StatusOr<Output> Graph::FindOutput(absl::string_view name) const {
  FRIT_ASSIGN_OR_RETURN(Node* const node, RequireNode(name));
  const int index = SplitTensorName(name).second;
  if (node->def != nullptr && index >= std::ssize(node->output_types)) {
    return InvalidArgument("there is no tensor '", name, "': ", node->Describe(), " has ",
                           node->output_types.size(), " output(s)");
  }
  return Output{node, index};
}

absl::StatusOr<std::vector<Node*>> Graph::TopologicalOrder() const {
  std::vector<int> waiting(nodes_.size());
  std::vector<absl::InlinedVector<int, 4>> successors(nodes_.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (const Node* node : nodes_) {
    ForEachPredecessor(*node, [&](const Node* source) {
      successors[source->id].push_back(node->id);
      ++waiting[node->id];
    });
    if (waiting[node->id] == 0) ready.push(node->id);
  }

  std::vector<Node*> order;
  order.reserve(nodes_.size());
  while (!ready.empty()) {
    const int id = ready.top();
    ready.pop();
    order.push_back(nodes_[id]);
    for (const int successor : successors[id]) {
      if (--waiting[successor] == 0) ready.push(successor);
    }
  }
  if (order.size() == nodes_.size()) return order;
  return InvalidArgument("the graph has a cycle through ",
                         FindNodeOnCycle(nodes_, waiting)->Describe());
}

}  // namespace frit
