// Groups come from a topological sort that takes every ready vertex outside clusters first, and
// then all that it can of one kind. Each group is then a stretch of a topological order, so they
// form no cycle, and where there is one kind no partition has fewer. Where there are several, the
// sort may turn to one too early, so a second step joins groups that nothing keeps apart.

#include "cluster/grouping.h"

#include <array>
#include <map>
#include <utility>

#include "runtime/base/check.h"
#include "runtime/base/contractible_dag.h"

namespace frit {
namespace {

using Group = Grouping::Group;

// Adds `other` to `group`, if the rules allow.
bool TryAbsorb(Group& group, const Group& other, int max_size) {
  if (group.kind != other.kind || other.size > max_size - group.size) return false;
  std::optional<Placement> placement = group.placement.Join(other.placement);
  if (!placement) return false;
  group.placement = *std::move(placement);
  group.size += other.size;
  return true;
}

class GreedySort {
 public:
  GreedySort(const Constraints& constraints, int max_size)
      : vertices_(constraints.vertices), max_size_(max_size), waiting_(vertices_.size()) {
    grouping_.group_of.resize(vertices_.size());
    for (const Constraints::Vertex& vertex : vertices_) {
      for (const int successor : vertex.successors) ++waiting_[successor];
    }
    for (int vertex = static_cast<int>(vertices_.size()) - 1; vertex >= 0; --vertex) {
      if (waiting_[vertex] == 0) MakeReady(vertex);
    }
  }

  std::optional<Grouping> Run() {
    while (!ready_.empty()) {
      const auto lowest = ready_.begin();
      Group& group = grouping_.groups.emplace_back(Group{lowest->first});
      const int limit = group.kind == Constraints::kOutside ? 1 : max_size_;
      while (TakeOne(lowest->second, group, limit)) {
      }
      if (lowest->second.empty()) ready_.erase(lowest);
    }
    if (taken_ < vertices_.size()) return std::nullopt;
    return std::move(grouping_);
  }

 private:
  using ByPlacement = std::map<Placement, std::vector<int>>;

  void MakeReady(int vertex) {
    ready_[vertices_[vertex].kind][vertices_[vertex].placement].push_back(vertex);
  }

  bool TakeOne(ByPlacement& ready, Group& group, int limit) {
    for (auto bucket = ready.begin(); bucket != ready.end(); ++bucket) {
      if (!TryAbsorb(group, {group.kind, bucket->first, 1}, limit)) continue;
      const int vertex = bucket->second.back();
      bucket->second.pop_back();
      if (bucket->second.empty()) ready.erase(bucket);
      grouping_.group_of[vertex] = static_cast<int>(grouping_.groups.size()) - 1;
      ++taken_;
      for (const int successor : vertices_[vertex].successors) {
        if (--waiting_[successor] == 0) MakeReady(successor);
      }
      return true;
    }
    return false;
  }

  const std::vector<Constraints::Vertex>& vertices_;
  const int max_size_;
  std::vector<int> waiting_;
  std::map<int, ByPlacement> ready_;  // By kind, so kOutside comes first.
  size_t taken_ = 0;
  Grouping grouping_;
};

// Offers each group to the previous one of its kind.
Grouping JoinGroups(const Constraints& constraints, Grouping grouping, int max_size) {
  std::vector<Group>& groups = grouping.groups;
  ContractibleDag dag(static_cast<int>(groups.size()));
  for (size_t vertex = 0; vertex < constraints.vertices.size(); ++vertex) {
    for (const int successor : constraints.vertices[vertex].successors) {
      dag.AddEdge(grouping.group_of[vertex], grouping.group_of[successor]);
    }
  }
  std::map<int, int> previous_of_kind;
  for (int index = 0; index < std::ssize(groups); ++index) {
    if (groups[index].kind == Constraints::kOutside) continue;
    const auto [previous, is_first] = previous_of_kind.try_emplace(groups[index].kind, index);
    if (is_first) continue;
    const int earlier = dag.Find(std::exchange(previous->second, index));
    Group joined = groups[earlier];
    if (!TryAbsorb(joined, groups[index], max_size)) continue;
    if (const auto merged = dag.Merge(std::array{earlier, index})) groups[*merged] = joined;
  }

  Grouping result;
  std::vector<int> position(groups.size());
  for (const int index : dag.TopologicalOrder()) {
    position[index] = static_cast<int>(result.groups.size());
    result.groups.push_back(std::move(groups[index]));
  }
  result.group_of = std::move(grouping.group_of);
  for (int& index : result.group_of) index = position[dag.Find(index)];
  return result;
}

}  // namespace

void Grouping::TryMove(const Constraints& constraints, int vertex, int group, int max_size) {
  const Constraints::Vertex& moved = constraints.vertices[vertex];
  if (!TryAbsorb(groups[group], {moved.kind, moved.placement, 1}, max_size)) return;
  --groups[group_of[vertex]].size;
  group_of[vertex] = group;
}

std::optional<Grouping> GroupVertices(const Constraints& constraints, int max_size) {
  FRIT_CHECK(max_size > 0);
  std::optional<Grouping> grouping = GreedySort(constraints, max_size).Run();
  if (!grouping) return std::nullopt;
  return JoinGroups(constraints, *std::move(grouping), max_size);
}

}  // namespace frit
