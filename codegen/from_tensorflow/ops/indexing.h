#pragma once

#include "codegen/from_tensorflow/lowering/op_context.h"

// What the GatherNd and ScatterNd families share.
namespace frit::ops {

// `indices` holds coordinates into the first axes of `shape`, along its last axis.
struct RowNumbers {
  // Row-major positions in those axes, in the shape of `indices` without its last axis.
  Value rows;
  Value valid;   // Where the coordinates are all in range.
  Extent count;  // The number of rows.
};

// Fails the run on coordinates out of range, unless the op's `bad_indices_policy` ignores them.
RowNumbers NumberRows(const OpContext& op, Value indices, const Shape& shape);

bool IgnoresBadIndices(const OpContext& op);

}  // namespace frit::ops
