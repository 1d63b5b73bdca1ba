#pragma once

#include <optional>
#include <span>

#include "codegen/kernel/kernel_builder.h"

namespace frit {

// A value may have this many elements for each point of the loops, which are then written out.
// That is how the three coordinates of a position share one pass over their common terms.
inline constexpr int64_t kMaxComponents = 4;

// The loops of a kernel. The value that its reductions read is laid out as [before, row, after],
// and their results as [before, after]. Each of the three is a nest of loops, none of extent 1.
struct Domain {
  Extents before;
  Extents row;
  Extents after;
  // Then `after` is the result's last axis, which must stay one loop to be tiled.
  bool is_contraction = false;

  // A transform's kernel has a loop for each axis of its result, whatever the extent. These
  // further loops count the taps, and the tiles unless the result has axes for them.
  Extents transform_loops;
  // If it is set, a loop in neither nest, over which a dot sums for each point of the row.
  Extent inner_depth = 0;

  // Makes two loops of one, counting through before, row and after.
  void Split(int loop, Extent inner_extent);
};

// The fewest loops that could serve the members; nothing if they need different ones.
std::optional<Domain> ChooseDomain(std::span<const Unit> members, std::span<const Unit> sinks);

}  // namespace frit
