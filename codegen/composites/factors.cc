#include "codegen/composites/factors.h"

#include <algorithm>

namespace frit::ir {
namespace {

Dims LabelsOf(const Instruction& product, int side) {
  if (product.opcode == Opcode::kDot)
    return side == 0 ? product.attrs<DotAttrs>().lhs : product.attrs<DotAttrs>().rhs;
  const int rank = product.type.rank();
  const Dims summed = AxisRange(rank, (2 * rank) - 1);
  return side == 0 ? JoinDims({Dims{0}, summed}) : JoinDims({summed, Dims{rank - 1}});
}

}  // namespace

Dims SummedAxes(const Dims& labels, int result_rank) {
  Dims axes(std::ranges::count_if(labels, [&](int64_t label) { return label >= result_rank; }));
  for (int64_t axis = 0; axis < std::ssize(labels); ++axis) {
    if (labels[axis] >= result_rank) axes[labels[axis] - result_rank] = axis;
  }
  return axes;
}

Factor::Factor(const Instruction& product, int side, Value value)
    : value(value), labels(LabelsOf(product, side)), result_rank(product.type.rank()) {}

Value Factor::Aligned(Value reduced) const {
  if (reduced.rank() == 0) return reduced;
  Dims order = AxisRange(0, reduced.rank());
  std::ranges::sort(order, {}, [&](int64_t axis) { return labels[axis]; });
  Shape shape(result_rank, 1);
  for (int axis = 0; axis < reduced.rank(); ++axis) {
    if (labels[axis] < result_rank) shape[labels[axis]] = reduced.dim(axis);
  }
  return Reshape(Transpose(reduced, order), shape);
}

Extent ReadsPerWeight(const Instruction& product, int side) {
  const Dims labels = LabelsOf(product, side);
  Extent reads = 1;
  for (int axis = 0; axis < product.type.rank(); ++axis) {
    if (std::ranges::count(labels, axis) == 0) reads *= product.type.shape[axis];
  }
  return reads;
}

bool WaitsForWeights(const Instruction& product, int side) {
  constexpr int64_t kMostRows = 12;
  constexpr int64_t kLeastWeights = 1 << 16;
  return product.operand(side).type.size() >= kLeastWeights &&
         ReadsPerWeight(product, side) <= kMostRows;
}

}  // namespace frit::ir
