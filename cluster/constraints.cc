#include "cluster/constraints.h"

#include <array>
#include <map>

#include "cluster/analysis/constant_operands.h"
#include "cluster/analysis/deadness.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/loop_sides.h"
#include "cluster/waiting.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

void AssignKinds(const Graph& graph, const GraphFacts& facts, const Refusals& refusals,
                 const ClusterOptions& options, std::vector<Constraints::Vertex>& vertices) {
  const std::vector<Predicate> live = AnalyzeDeadness(facts);
  const std::vector<Predicate> waits = AllowedWaits(graph, facts, refusals, options);
  const std::vector<LoopSide> sides = FindLoopSides(graph, facts, refusals, options);
  const std::vector<std::string> parts = FindParts(facts.order);
  std::map<std::array<int, 5>, std::vector<int>> kinds;
  for (const Node* node : facts.order) {
    const int id = node->id;
    if (!refusals[id].empty()) continue;
    const bool stays_apart = MustCompile(*node) && HasFlag(*node, kRetriedAttr);
    kinds[{facts.frames.runs_in[id], live[id], waits[id], static_cast<int>(sides[id]), stays_apart}]
        .push_back(id);
    vertices[id].placement = Placement::Of(*node, options);
    if (options.min_cluster_size > 1 && !RequestsCompilation(*node))
      vertices[id].placement.part = parts[id];
  }
  int kind = 0;
  for (const auto& [key, members] : kinds) {
    for (const int id : members) vertices[id].kind = kind;
    ++kind;
  }
}

void AddGraphEdges(const GraphFacts& facts, std::vector<Constraints::Vertex>& vertices) {
  for (const Node* node : facts.order) {
    const auto add_edge = [&](const Node& source) {
      if (ControlOpOf(source) == ControlOp::kNextIteration) return;
      vertices[source.id].successors.push_back(node->id);
    };
    if (vertices[node->id].kind == Constraints::kOutside) {
      ForEachSource(*node, add_edge);
      continue;
    }
    for (const Output& input : node->inputs) {
      if (!facts.IsLiteral(*input.node)) add_edge(*input.node);
    }
    for (const Node* control : facts.ControlsInCluster(*node)) add_edge(*control);
  }
}

// By way of the back edges, each Exit of a loop may depend on each Enter.
void AddLoopVertices(const GraphFacts& facts, std::vector<Constraints::Vertex>& vertices) {
  const int first = static_cast<int>(vertices.size());
  vertices.resize(first + facts.frames.frames.size());
  for (const Node* node : facts.order) {
    const ControlOp op = ControlOpOf(*node);
    if (op == ControlOp::kEnter) {
      vertices[node->id].successors.push_back(first + facts.frames.outputs_to[node->id]);
    } else if (op == ControlOp::kExit) {
      vertices[first + facts.frames.runs_in[node->id]].successors.push_back(node->id);
    }
  }
}

}  // namespace

absl::StatusOr<Constraints> Constraints::Build(const Graph& graph, const GraphFacts& facts,
                                               const Refusals& refusals,
                                               const ClusterOptions& options) {
  std::vector<Vertex> vertices(facts.order.size());
  AssignKinds(graph, facts, refusals, options, vertices);
  AddGraphEdges(facts, vertices);
  AddLoopVertices(facts, vertices);
  FRIT_ASSIGN_OR_RETURN(const std::vector<Separation> separations,
                        FindSeparations(graph, facts, refusals));
  for (const auto& [producer, consumer] : separations) {
    vertices[producer->id].successors.push_back(static_cast<int>(vertices.size()));
    vertices.push_back({.successors = {consumer->id}});
  }
  return Constraints{std::move(vertices)};
}

}  // namespace frit
