#pragma once

#include <optional>
#include <vector>

#include "cluster/constraints.h"

namespace frit {

// A partition of the vertices that obeys the constraints.
struct Grouping {
  struct Group {
    int kind = Constraints::kOutside;  // Each vertex outside clusters is a group of its own.
    Placement placement;
    int size = 0;
  };

  // Puts a vertex in a later group if that has room for it. No successor may be in between.
  void TryMove(const Constraints& constraints, int vertex, int group, int max_size);

  std::vector<Group> groups;  // In topological order.
  std::vector<int> group_of;  // By vertex.
};

// Makes as few groups as it can, in nearly linear time, and puts each vertex as early as possible.
// Vertices need not be connected to share a group. Gives nothing if the constraints have a cycle.
std::optional<Grouping> GroupVertices(const Constraints& constraints, int max_size);

}  // namespace frit
