// Each node behind a Switch is coloured with the side that it is on, up to the next Merge. Nodes
// that edges connect then form one conditional. Constants and identities that merely mark a side
// connect nothing, since optimisers share them between conditionals; each gets its own copies.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "cluster/raising/region.h"

namespace frit {
namespace {

struct Side {
  int conditional = -1;  // Numbers selectors in topological order, so inner ones are higher.
  int port = 0;
  bool operator==(const Side&) const = default;
};

bool IsBranchSwitch(const Node& node) {
  return node.def != nullptr && ControlOpOf(node) == ControlOp::kSwitch &&
         ControlOpOf(*node.inputs[1].node) != ControlOp::kLoopCond;
}

// The edges into a node. A control edge has the index -1.
std::vector<Output> EdgesInto(const Node& node) {
  std::vector<Output> edges = node.inputs;
  for (Node* control : node.control_inputs) edges.push_back({control, -1});
  return edges;
}

class Colouring {
 public:
  explicit Colouring(const GraphFacts& facts)
      : facts_(facts),
        sides_(facts.order.size()),
        selector_of_(facts.order.size(), -1),
        is_marker_(facts.order.size()),
        is_broken_(facts.order.size()),
        parents_(facts.order.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (Node* node : facts.order) Visit(*node);
  }

  Side SideOf(Output edge) const {
    const int conditional = selector_of_[edge.node->id];
    if (conditional < 0) return sides_[edge.node->id];
    return edge.index < 0 ? Side() : Side{conditional, edge.index};
  }
  bool IsMarker(const Node& node) const { return is_marker_[node.id]; }

  // The nodes and Merges of each conditional that nothing else reaches into, in topological order.
  std::vector<std::vector<Node*>> Components() {
    std::vector<bool> broken(parents_.size());
    for (const Node* node : facts_.order) {
      if (is_broken_[node->id]) broken[Root(node->id)] = true;
    }
    std::vector<std::vector<Node*>> components(parents_.size());
    for (Node* node : facts_.order) {
      const bool belongs = IsMember(*node) || ControlOpOf(*node) == ControlOp::kMerge;
      if (belongs && !broken[Root(node->id)]) components[Root(node->id)].push_back(node);
    }
    std::erase_if(components, [](const std::vector<Node*>& nodes) { return nodes.empty(); });
    return components;
  }

 private:
  bool IsMember(const Node& node) const {
    return sides_[node.id].conditional >= 0 && !is_marker_[node.id];
  }

  int Root(int id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  void Visit(Node& node) {
    const std::vector<Output> edges = EdgesInto(node);
    Side side;
    for (const Output& edge : edges) {
      if (SideOf(edge).conditional > side.conditional) side = SideOf(edge);
    }
    const ControlOp op = ControlOpOf(node);
    const bool is_merge = op == ControlOp::kMerge;
    const bool is_ordinary = op == ControlOp::kNone && node.def != nullptr && node.op != kRetvalOp;
    if (is_ordinary) sides_[node.id] = side;
    if (is_merge) is_broken_[node.id] = node.op != "Merge" || !JoinsAllSides(node, side);
    if (IsBranchSwitch(node)) {
      selector_of_[node.id] = numbers_.try_emplace(Selector(node), numbers_.size()).first->second;
    }

    bool follows_only_markers = true;
    for (const Output& edge : edges) {
      const Side from = SideOf(edge);
      const bool continues =
          is_merge ? from.conditional == side.conditional : is_ordinary && from == side;
      if (is_ordinary && !continues && from.conditional == side.conditional) {
        is_broken_[node.id] = true;
      }
      follows_only_markers &= continues && !IsMember(*edge.node);
      if (!IsMember(*edge.node)) continue;
      if (continues) {
        parents_[Root(edge.node->id)] = Root(node.id);
      } else {
        is_broken_[edge.node->id] = true;
      }
    }
    is_marker_[node.id] = side.conditional >= 0 && follows_only_markers && !facts_.kept[node.id] &&
                          (node.op == "Const" || node.op == "Identity" || node.op == "NoOp");
  }

  bool JoinsAllSides(const Node& merge, Side side) const {
    std::vector<bool> seen(merge.inputs.size());
    for (const Output& input : merge.inputs) {
      const Side from = SideOf(input);
      if (from.conditional < 0 || from.conditional != side.conditional ||
          from.port >= std::ssize(seen) || seen[from.port]) {
        return false;
      }
      seen[from.port] = true;
    }
    return merge.def != nullptr && !seen.empty();
  }

  std::pair<Output, size_t> Selector(Node& node) const {
    return {SelectorOf(node, facts_), node.output_types.size()};
  }

  const GraphFacts& facts_;
  std::vector<Side> sides_;       // By node id, as are the rest.
  std::vector<int> selector_of_;  // For a Switch, its conditional.
  std::vector<bool> is_marker_;
  std::vector<bool> is_broken_;
  std::vector<int> parents_;
  absl::flat_hash_map<std::pair<Output, size_t>, int> numbers_;
};

// The position of `input` among the region's, to which it is added if it is new.
int AddInput(Region& region, Output input, DType type) {
  const auto [entry, is_new] = region.input_positions.try_emplace(input, region.inputs.size());
  if (is_new) {
    region.inputs.push_back(input);
    region.input_types.push_back(type);
  }
  return entry->second;
}

class BranchCutter {
 public:
  BranchCutter(const Colouring& colouring, Deadness& deadness)
      : colouring_(colouring), deadness_(deadness) {}

  std::optional<Region> Cut(std::span<Node* const> nodes) && {
    const auto first_merge = std::ranges::find(nodes, "Merge", &Node::op);
    if (first_merge == nodes.end()) return std::nullopt;
    Node& key = *(region_.key = *first_merge);
    conditional_ = colouring_.SideOf(key.inputs[0]).conditional;
    region_.functions.resize(key.inputs.size());
    std::vector<Output> ends(key.inputs.size());
    for (const Output& input : key.inputs) ends[colouring_.SideOf(input).port] = input;

    for (Node* node : nodes) {
      if (node->op == "Merge") {
        if (!AddMerge(*node)) return std::nullopt;
        continue;
      }
      const int port = colouring_.SideOf({node, 0}).port;
      if (port >= std::ssize(ends) || !deadness_.Coincide(*node, ends[port])) return std::nullopt;
      region_.members.push_back(node);
      AddNode(*node, region_.functions[port]);
    }
    const bool is_whole =
        region_.selector_of->output_types.size() == ends.size() &&
        std::ranges::all_of(region_.inputs,
                            [&](Output input) { return deadness_.Implies(key, input); }) &&
        std::ranges::all_of(region_.control_inputs,
                            [&](Node* control) { return deadness_.Implies(key, *control); });
    return is_whole ? std::optional(std::move(region_)) : std::nullopt;
  }

 private:
  bool AddMerge(Node& merge) {
    if (merge.inputs.size() != region_.functions.size() ||
        !deadness_.Coincide(merge, {region_.key, 0})) {
      return false;
    }
    region_.exits.push_back({&merge, static_cast<int>(region_.exits.size())});
    for (const Output& input : merge.inputs) {
      Outline& branch = region_.functions[colouring_.SideOf(input).port];
      Follow(input, merge.output_types[0], branch);
      branch.results.push_back(input);
    }
    for (Node* control : merge.control_inputs) {
      if (colouring_.SideOf({control, -1}).conditional != conditional_) {
        region_.control_inputs.push_back(control);
      } else if (colouring_.IsMarker(*control)) {
        Outline unused;
        AddMarker(*control, unused);
      }
    }
    return true;
  }

  void AddNode(Node& node, Outline& branch) {
    const std::vector<DType> types = node.def->InputTypes(node);
    for (size_t i = 0; i < types.size(); ++i) Follow(node.inputs[i], types[i], branch);
    for (Node* control : node.control_inputs) Follow({control, -1}, DType::kInvalid, branch);
    branch.nodes.push_back(&node);
  }

  void AddMarker(Node& marker, Outline& branch) {
    if (!branch.shared.insert(&marker).second) return;
    region_.shared.push_back(&marker);
    // A chain of markers may be too long for recursion, so the outermost call adds them all.
    pending_markers_.push_back(&marker);
    if (pending_markers_.size() > 1) return;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
    for (size_t i = 0; i < pending_markers_.size(); ++i) AddNode(*pending_markers_[i], branch);
    pending_markers_.clear();
  }

  // Makes the source of an edge available in the branch.
  void Follow(Output edge, DType type, Outline& branch) {
    Node& source = *edge.node;
    if (colouring_.SideOf(edge).conditional != conditional_) {
      if (edge.index < 0) {
        region_.control_inputs.push_back(&source);
      } else {
        branch.parameters[edge] = AddInput(region_, edge, type);
      }
    } else if (colouring_.IsMarker(source)) {
      AddMarker(source, branch);
    } else if (IsBranchSwitch(source)) {
      branch.parameters[edge] = AddInput(region_, source.inputs[0], type);
      AddSwitch(source);
    }
  }

  void AddSwitch(Node& node) {
    if (region_.selector_of == nullptr) region_.selector_of = &node;
    region_.shared.push_back(&node);
    std::vector<Node*>& controls = region_.control_inputs;
    controls.insert(controls.end(), node.control_inputs.begin(), node.control_inputs.end());
    if (node.inputs[1] != region_.selector_of->inputs[1]) controls.push_back(node.inputs[1].node);
  }

  const Colouring& colouring_;
  Deadness& deadness_;
  int conditional_ = -1;
  Region region_;
  std::vector<Node*> pending_markers_;
};

template <typename T>
void Append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

std::vector<Region> FindBranches(const GraphFacts& facts, Deadness& deadness) {
  // The call could not say which side a Merge took.
  std::vector<bool> tells_its_side(facts.order.size());
  for (const Node* node : facts.order) {
    for (const Output& input : node->inputs) {
      if (input.node->op == "Merge" && input.index == 1) tells_its_side[input.node->id] = true;
    }
  }
  Colouring colouring(facts);
  std::vector<Region> regions;
  for (const std::vector<Node*>& nodes : colouring.Components()) {
    if (std::ranges::any_of(nodes, [&](Node* node) { return tells_its_side[node->id]; })) continue;
    std::optional<Region> region = BranchCutter(colouring, deadness).Cut(nodes);
    if (region) regions.push_back(*std::move(region));
  }
  return regions;
}

void JoinBranches(Region& region, const Region& other) {
  for (size_t port = 0; port < region.functions.size(); ++port) {
    Outline& branch = region.functions[port];
    const Outline& more = other.functions[port];
    // In the order of the other's inputs, which a hash map would not keep.
    for (size_t i = 0; i < other.inputs.size(); ++i) {
      AddInput(region, other.inputs[i], other.input_types[i]);
    }
    for (const auto& [value, index] : more.parameters) {
      branch.parameters[value] = AddInput(region, other.inputs[index], other.input_types[index]);
    }
    for (Node* node : more.nodes) {
      if (!more.shared.contains(node) || branch.shared.insert(node).second)
        branch.nodes.push_back(node);
    }
    Append(branch.results, more.results);
  }
  for (const Region::Exit& exit : other.exits) {
    region.exits.push_back({exit.node, static_cast<int>(region.exits.size())});
  }
  Append(region.control_inputs, other.control_inputs);
  Append(region.members, other.members);
  Append(region.shared, other.shared);
}

}  // namespace frit
