#include "codegen/passes/stacking.h"
#include "codegen/composites/arrays.h"

#include <algorithm>
#include <vector>

namespace frit::ir {
namespace {

Value WithoutReshape(Value value) {
  return value.opcode() == Opcode::kReshape ? value.operand(0) : value;
}

// Gives the right elements in the right order, in any shape.
Value StackSlices(std::span<const Value> values) {
  const Value first = WithoutReshape(values[0]);
  const auto is_sibling = [&](Value value) {
    const Value slice = WithoutReshape(value);
    return slice.opcode() == Opcode::kSlice && slice.operand(0) == first.operand(0) &&
           slice.shape() == first.shape();
  };
  if (values.size() < 2 || !std::ranges::all_of(values, is_sibling)) return {};
  const auto attrs = [&](int64_t i) { return WithoutReshape(values[i])->attrs<SliceAttrs>(); };
  SliceAttrs all = attrs(0);
  const SliceAttrs second = attrs(1);
  const auto axis = std::ranges::mismatch(all.starts, second.starts).in1 - all.starts.begin();
  if (axis == first.rank()) return {};
  const Extent step = second.starts[axis] - all.starts[axis];
  SliceAttrs expected = all;
  for (int64_t i = 1; i < std::ssize(values); ++i) {
    expected.starts[axis] += step;
    if (attrs(i) != expected) return {};
  }
  if (first.dim(axis) == 1) all.strides[axis] = step;
  if (step != first.dim(axis) * all.strides[axis]) return {};

  Shape sizes = first.shape();
  sizes[axis] *= std::ssize(values);
  Shape split = sizes;
  if (first.dim(axis) > 1) {
    split[axis] = first.dim(axis);
    split.insert(split.begin() + axis, std::ssize(values));
  }
  Dims order = AxisRange(0, std::ssize(split));
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  return Transpose(Reshape(Slice(first.operand(0), all.starts, sizes, all.strides), split), order);
}

}  // namespace

Value Stack(std::span<const Value> values) {
  Shape shape = values[0].shape();
  shape.insert(shape.begin(), std::ssize(values));
  if (const Value view = StackSlices(values)) return Reshape(view, shape);
  return Stack(values, 0);
}

}  // namespace frit::ir
