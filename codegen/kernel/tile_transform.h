#pragma once

#include <algorithm>
#include <span>

#include "codegen/kernel/kernel.h"

namespace frit {

// A kernel's transform node, taken apart. Some of its loops belong to neither of the kernel's
// nests.
struct TileTransform {
  // The operands before the matrix: the tap's value, and the loops below.
  static constexpr int kLeadingOperands = 8;

  explicit TileTransform(const Kernel& kernel)
      : id(static_cast<NodeId>(
            std::ranges::find(kernel.nodes, KernelNode::Kind::kTransform, &KernelNode::kind) -
            kernel.nodes.begin())),
        tap(kernel[id].operands[0]),
        tile_loops(std::span(kernel[id].operands).subspan(1, 3)),
        point_loops(std::span(kernel[id].operands).subspan(4, 2)),
        tap_loops(std::span(kernel[id].operands).subspan(6, 2)),
        side(static_cast<int>(kernel[id].number.value)),
        matrix(std::span(kernel[id].operands).subspan(kLeadingOperands)) {
    if (kernel[matrix.back()].kind == KernelNode::Kind::kConstant) return;
    direct = matrix.back();
    matrix = matrix.first(matrix.size() - 1);
  }

  int taps() const { return static_cast<int>(matrix.size()) / side; }

  NodeId id;
  NodeId tap;
  std::span<const NodeId> tile_loops;  // Over images, and their rows and columns of tiles.
  // Over the points of one tile; or, if there is a direct sum, over those of the whole image.
  std::span<const NodeId> point_loops;
  std::span<const NodeId> tap_loops;
  int side;                        // Of a tile of the result.
  std::span<const NodeId> matrix;  // Constants, `side` rows of `taps()`.
  // A sum over the row loops that gives the same value with no cancellation; -1 if there is none.
  NodeId direct = -1;
};

}  // namespace frit
