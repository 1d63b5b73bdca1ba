#pragma once

#include <span>

#include "runtime/host_ops/arrays.h"

namespace frit {

// The three tensors that stand for a sparse one: where its entries are, their values, its shape.
struct SparseTensor {
  Indices positions;  // One row of coordinates per entry.
  Tensor values;
  Shape shape;

  // Checks that the three fit together, but not yet the coordinates.
  static absl::StatusOr<SparseTensor> From(const Tensor& indices, const Tensor& values,
                                           const Tensor& shape);
  // The matrix whose row i holds, from its left, the values from splits[i] to splits[i + 1].
  static SparseTensor FromRows(const Indices& splits, Tensor values);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return values.size(); }
  std::span<const int64_t> position(int64_t entry) const {
    return std::span(positions).subspan(entry * rank(), rank());
  }

  absl::Status CheckBounds() const;
  // Each entry's place in the dense tensor's elements.
  absl::StatusOr<Indices> Offsets() const;
  // Where each row's entries would start if they were sorted by row, and then their number.
  absl::StatusOr<Indices> RowStarts() const;
  // The entries in row-major order; equal positions keep theirs.
  Indices SortedEntries() const;
  absl::StatusOr<SparseTensor> Select(const Indices& entries) const;

  // Sets indices, values and, if there is a third, the shape.
  void MoveTo(std::span<Tensor> outputs) &&;
};

}  // namespace frit
