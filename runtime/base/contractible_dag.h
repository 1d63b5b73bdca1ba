#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/btree_set.h"

namespace frit {

// A directed graph that stays acyclic while edges are added and vertices are merged. It keeps a
// topological order up to date (Pearce and Kelly, 2006), so that a query searches only the
// vertices that lie between its ends. Clustering and fusion both grow their groups on one.
class ContractibleDag {
 public:
  // Vertices are 0 to `size` - 1. Edges from lower to higher numbers are the cheapest to add.
  explicit ContractibleDag(int size);

  // The vertex that now stands for `vertex`. Every method accepts merged-away vertices.
  int Find(int vertex) const;

  // Returns false, changing nothing, if the edge would close a cycle. An edge within one merged
  // vertex is ignored.
  bool AddEdge(int from, int to);

  bool Reaches(int from, int to) const;

  // Whether no path leaves the set and comes back to it. The vertices need not be connected.
  // Says no rather than search more than `effort` vertices.
  bool CanMerge(std::span<const int> vertices, size_t effort = SIZE_MAX) const;

  // Merges the vertices and returns the one that stands for them, or nothing if !CanMerge.
  std::optional<int> Merge(std::span<const int> vertices);

  const absl::btree_set<int>& Successors(int vertex) const { return successors_[Find(vertex)]; }
  const absl::btree_set<int>& Predecessors(int vertex) const { return predecessors_[Find(vertex)]; }

  // The vertices that remain, each after its predecessors.
  std::vector<int> TopologicalOrder() const;

 private:
  using Adjacency = std::vector<absl::btree_set<int>>;

  // What `starts` reach along `edges`, themselves excluded, by way of ranks in [low, high]. Stops
  // once it has found more than `effort`.
  std::vector<int> Search(std::span<const int> starts, const Adjacency& edges, int low, int high,
                          size_t effort = SIZE_MAX) const;
  // Whether any of `outside` has an edge into `set`.
  bool LeadsInto(std::span<const int> outside, std::span<const int> set) const;
  // Gives the ranks that all three hold to `earlier`, then `middle`, then `later`.
  void Reorder(std::vector<int> earlier, std::span<const int> middle, std::vector<int> later);
  std::vector<int> Representatives(std::span<const int> vertices) const;

  mutable std::vector<int> parent_;
  std::vector<int> rank_;
  Adjacency successors_;
  Adjacency predecessors_;
  mutable std::vector<bool> visited_;
};

}  // namespace frit
