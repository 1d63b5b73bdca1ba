#pragma once

#include <optional>

#include "codegen/ir/ir.h"
#include "codegen/kernel/kernel.h"

// Scatters give the same bits in every run, so floats never meet in atomic operations. A kernel
// keeps the updates of one row apart in one of three ways:
//
//   atomic   Integers whose order does not matter.
//   dealt    A few updates. Each warp looks through them all for those of its own rows.
//   grouped  The updates of a row are neighbours, and the thread of the first applies them all.
namespace frit::gpu {

// Rewrites each scatter of many updates that cannot be atomic, so that its work grows with their
// number and not with the rows', and no thread gets more than a few of one row's:
//
//   into a few rows       a reduction for each row
//   into up to 2,048      a table of partial results for each run of updates, and a reduction
//   into more             a sort of the indices, by digits if they are many, and grouped scatters
//
// Only the order of a sum's terms changes. Updates that cannot be combined with each other, such as
// divisors, are sorted and keep their order. Returns whether `function` changed.
bool GroupScatters(ir::Function& function);

// The nodes of a kernel that scatters, and does nothing else but for each element of each update.
struct ScatterNodes {
  NodeId store;
  NodeId row;       // That the update goes to, or the last if it is out of range.
  NodeId old = -1;  // The load of what it is combined with; -1 if it replaces that.
};

std::optional<ScatterNodes> FindScatter(const Kernel& kernel);

bool HasAtomic(ir::Opcode combine, DType dtype);

}  // namespace frit::gpu
