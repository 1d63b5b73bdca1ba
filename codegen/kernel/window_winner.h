#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/ir/ir.h"
#include "codegen/kernel/node_builder.h"

// The nodes of a `window_winner`.
namespace frit {

struct Tap {
  NodeId value;      // Anything, in the padding.
  NodeId is_inside;  // A guard.
};

// For a small window: each tap challenges the best so far.
NodeId WinnerTapByTap(NodeBuilder& nodes, const ir::Instruction& winner,
                      absl::FunctionRef<Tap(const Affine& number)> read);

// For a window whose taps are the row loops. One sweep finds the largest value and the next its
// first tap, so lanes and threads may share a window in any way.
NodeId WinnerOfRow(NodeBuilder& nodes, const ir::Instruction& winner, const Tap& tap,
                   const Affine& number, LoopSet outer_loops);

}  // namespace frit
