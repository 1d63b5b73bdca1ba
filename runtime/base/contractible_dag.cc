#include "runtime/base/contractible_dag.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace frit {

ContractibleDag::ContractibleDag(int size)
    : parent_(size), rank_(size), successors_(size), predecessors_(size), visited_(size) {
  std::iota(parent_.begin(), parent_.end(), 0);
  std::iota(rank_.begin(), rank_.end(), 0);
}

int ContractibleDag::Find(int vertex) const {
  while (parent_[vertex] != vertex) {
    parent_[vertex] = parent_[parent_[vertex]];
    vertex = parent_[vertex];
  }
  return vertex;
}

std::vector<int> ContractibleDag::Search(std::span<const int> starts, const Adjacency& edges,
                                         int low, int high, size_t effort) const {
  std::vector<int> found(starts.begin(), starts.end());
  for (const int start : starts) visited_[start] = true;
  for (size_t next = 0; next < found.size() && found.size() - starts.size() <= effort; ++next) {
    for (const int neighbour : edges[found[next]]) {
      if (visited_[neighbour] || rank_[neighbour] < low || rank_[neighbour] > high) continue;
      visited_[neighbour] = true;
      found.push_back(neighbour);
    }
  }
  for (const int vertex : found) visited_[vertex] = false;
  found.erase(found.begin(), found.begin() + std::ssize(starts));
  return found;
}

void ContractibleDag::Reorder(std::vector<int> earlier, std::span<const int> middle,
                              std::vector<int> later) {
  const auto by_rank = [&](int a, int b) { return rank_[a] < rank_[b]; };
  std::sort(earlier.begin(), earlier.end(), by_rank);
  std::sort(later.begin(), later.end(), by_rank);
  earlier.insert(earlier.end(), middle.begin(), middle.end());
  earlier.insert(earlier.end(), later.begin(), later.end());
  std::vector<int> ranks(earlier.size());
  for (size_t i = 0; i < earlier.size(); ++i) ranks[i] = rank_[earlier[i]];
  std::sort(ranks.begin(), ranks.end());
  for (size_t i = 0; i < earlier.size(); ++i) rank_[earlier[i]] = ranks[i];
}

bool ContractibleDag::AddEdge(int from, int to) {
  from = Find(from);
  to = Find(to);
  if (from == to) return true;
  if (rank_[from] > rank_[to]) {
    if (Reaches(to, from)) return false;
    Reorder(Search(std::array{from}, predecessors_, rank_[to], rank_[from]), std::array{from, to},
            Search(std::array{to}, successors_, rank_[to], rank_[from]));
  }
  successors_[from].insert(to);
  predecessors_[to].insert(from);
  return true;
}

bool ContractibleDag::Reaches(int from, int to) const {
  from = Find(from);
  to = Find(to);
  if (from == to) return true;
  const std::vector<int> reached = Search(std::array{from}, successors_, rank_[from], rank_[to]);
  return std::find(reached.begin(), reached.end(), to) != reached.end();
}

// In ascending rank, without repeats.
std::vector<int> ContractibleDag::Representatives(std::span<const int> vertices) const {
  std::vector<int> set(vertices.size());
  for (size_t i = 0; i < set.size(); ++i) set[i] = Find(vertices[i]);
  std::sort(set.begin(), set.end(), [&](int a, int b) { return rank_[a] < rank_[b]; });
  set.erase(std::unique(set.begin(), set.end()), set.end());
  return set;
}

bool ContractibleDag::LeadsInto(std::span<const int> outside, std::span<const int> set) const {
  return std::ranges::any_of(outside, [&](int vertex) {
    return std::ranges::any_of(set,
                               [&](int member) { return successors_[vertex].contains(member); });
  });
}

bool ContractibleDag::CanMerge(std::span<const int> vertices, size_t effort) const {
  const std::vector<int> set = Representatives(vertices);
  const std::vector<int> later =
      Search(set, successors_, rank_[set.front()], rank_[set.back()], effort);
  return later.size() <= effort && !LeadsInto(later, set);
}

std::optional<int> ContractibleDag::Merge(std::span<const int> vertices) {
  const std::vector<int> set = Representatives(vertices);
  const int low = rank_[set.front()];
  const int high = rank_[set.back()];
  std::vector<int> later = Search(set, successors_, low, high);
  if (LeadsInto(later, set)) return std::nullopt;

  // The vertex with the most edges survives, so that each edge moves few times.
  const auto degree = [&](int v) { return successors_[v].size() + predecessors_[v].size(); };
  const int kept = *std::max_element(set.begin(), set.end(),
                                     [&](int a, int b) { return degree(a) < degree(b); });
  if (later.empty()) {
    // The last member's place suits them all, and nothing else has to move.
    std::swap(rank_[kept], rank_[set.back()]);
  } else {
    Reorder(Search(set, predecessors_, low, high), set, std::move(later));
  }
  const auto move_edges = [kept](int gone, Adjacency& forward, Adjacency& backward) {
    for (const int neighbour : forward[gone]) {
      backward[neighbour].erase(gone);
      if (neighbour == kept) continue;
      backward[neighbour].insert(kept);
      forward[kept].insert(neighbour);
    }
    forward[gone].clear();
  };
  for (const int gone : set) {
    if (gone == kept) continue;
    move_edges(gone, successors_, predecessors_);
    move_edges(gone, predecessors_, successors_);
    parent_[gone] = kept;
  }
  return kept;
}

std::vector<int> ContractibleDag::TopologicalOrder() const {
  std::vector<int> all(parent_.size());
  std::iota(all.begin(), all.end(), 0);
  return Representatives(all);
}

}  // namespace frit
