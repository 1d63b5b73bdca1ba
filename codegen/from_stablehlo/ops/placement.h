#pragma once

#include "codegen/from_stablehlo/lowering/op_context.h"

namespace frit::stablehlo {

// Where the windows of a gather or a scatter lie in its operand.
class Placement {
 public:
  struct Numbers {
    Dims indexed_axes;      // Of the operand, for each component of an index vector.
    Dims batch_axes;        // Of the operand, each indexed by the coordinate along...
    Dims index_batch_axes;  // ...this axis of the indices.
    int index_vector_axis;
  };
  // The windows have `sizes`, one for each of the operand's axes. Nothing is empty.
  Placement(const Extents& operand, Extents sizes, Value indices, const Numbers& numbers);

  // How the windows are arranged: the indices' shape, without the index vector.
  const Extents& grid() const { return grid_; }
  const Extents& sizes() const { return sizes_; }

  // The first axis along which windows can differ, and the end of them.
  int first_axis() const { return first_axis_; }
  int end_axis() const { return end_axis_; }

  // By operand axis, and each in the grid's shape. They are clamped so that the windows fit.
  std::vector<Value> Starts() const;
  // Whether each window fits without that.
  Value Fits() const { return fits_; }

  // [grid..., sizes[first:end]...]: the row-major position of each element among those axes.
  Value Positions(int first, int end) const {
    return Positions(first, SubDims(sizes_, first, end));
  }
  // The same for the corner of each window that has these sizes.
  Value Positions(int first, const Extents& window) const;

 private:
  Function& function_;
  const Extents operand_;
  const Extents sizes_;
  Extents grid_;
  std::vector<Value> starts_;  // Null where it is always 0.
  Value fits_;
  int first_axis_ = 0;
  int end_axis_ = 0;
};

}  // namespace frit::stablehlo
