#include "codegen/passes/split_reductions.h"

#include <algorithm>

#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

// How many blocks to aim for; under 2 if the instruction is to stay whole.
int64_t WantedBlocks(const Instruction& op, const SplitPolicy& policy) {
  if (op.opcode != Opcode::kReduce) return 0;
  const Dims& axes = op.attrs<ReduceAttrs>().axes;
  if (axes.empty() || axes.back() - axes.front() >= std::ssize(axes)) return 0;
  const std::span<const int64_t> shape = op.operand(0).type.shape;
  const int64_t inner = NumElements(shape.subspan(axes.back() + 1));
  const int64_t slab = NumElements(shape.subspan(axes.front()));
  const int64_t few = inner == 1 ? policy.few_row_outputs : policy.few_column_outputs;
  if (op.type.size() >= few || slab <= policy.large_slab) return 0;
  constexpr int64_t kLeastBlockRows = 8;
  return std::min(
      {policy.most_blocks, slab / policy.least_block_elements, slab / inner / kLeastBlockRows});
}

Value ReduceInBlocks(Opcode combine, Value x, int first_axis, int end_axis, int64_t wanted) {
  // Leading axes that fit become block numbers as they are, and the next one is cut.
  int axis = first_axis;
  for (; x.dim(axis) <= wanted; ++axis) wanted /= x.dim(axis);
  if (wanted == 1) {
    return Reduce(combine, Reduce(combine, x, AxisRange(axis, end_axis)),
                  AxisRange(first_axis, axis));
  }
  const int64_t extent = x.dim(axis);
  int64_t blocks = wanted;
  while (extent % blocks != 0) --blocks;
  int64_t block_extent = extent / blocks;
  if (blocks * 4 < wanted || (blocks == 1 && axis == first_axis)) {
    block_extent = std::min(CeilDiv(extent, wanted), extent / 2);
    blocks = extent / block_extent;
  }

  const int64_t covered = blocks * block_extent;
  Shape shape = x.shape();
  shape[axis] = block_extent;
  shape.insert(shape.begin() + axis, blocks);
  const Value partial = Reduce(combine, Reshape(SliceAxis(x, axis, 0, covered), shape),
                               AxisRange(axis + 1, end_axis + 1));
  const Value total = Reduce(combine, partial, AxisRange(first_axis, axis + 1));
  if (covered == extent) return total;
  const Value tail = SliceAxis(x, axis, covered, extent - covered);
  return Elementwise(combine, {total, Reduce(combine, tail, AxisRange(first_axis, end_axis))});
}

}  // namespace

bool SplitReductions(Function& function, const SplitPolicy& policy) {
  const auto applies = [&](const Instruction& op) { return WantedBlocks(op, policy) >= 2; };
  return RewriteWhere(
      function, applies, [&](Function&, const Instruction& old, std::span<const Value> operands) {
        const auto& [combine, axes] = old.attrs<ReduceAttrs>();
        const Value x = Convert(operands[0], AccumulatorType(old.type.dtype));
        return Convert(
            ReduceInBlocks(combine, x, axes.front(), axes.back() + 1, WantedBlocks(old, policy)),
            old.type.dtype);
      });
}

}  // namespace frit::ir
