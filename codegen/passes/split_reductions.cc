#include "codegen/passes/split_reductions.h"

#include <algorithm>

#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

// How many blocks to aim for; under 2 if the instruction is to stay whole.
Extent WantedBlocks(const Instruction& op, const SplitPolicy& policy) {
  if (op.opcode != Opcode::kReduce) return 0;
  const Dims& axes = op.attrs<ReduceAttrs>().axes;
  if (axes.empty() || axes.back() - axes.front() >= std::ssize(axes)) return 0;
  const std::span<const Extent> shape = op.operand(0).type.shape;
  const Extent inner = NumElements(shape.subspan(axes.back() + 1));
  const Extent slab = NumElements(shape.subspan(axes.front()));
  const Extent few = inner == 1 ? policy.few_row_outputs : policy.few_column_outputs;
  if (op.type.size() >= few || slab <= policy.large_slab) return 0;
  constexpr int64_t kLeastBlockRows = 8;
  return Least(policy.most_blocks,
               Least(slab / policy.least_block_elements, slab / inner / kLeastBlockRows));
}

Value ReduceInBlocks(Opcode combine, Value x, int first_axis, int end_axis, Extent wanted) {
  // Leading axes that fit become block numbers as they are, and the next one is cut.
  int axis = first_axis;
  for (; x.dim(axis) <= wanted; ++axis) wanted /= x.dim(axis);
  if (wanted == 1) {
    return Reduce(combine, Reduce(combine, x, AxisRange(axis, end_axis)),
                  AxisRange(first_axis, axis));
  }
  // So few blocks would be written out, which makes a structure of each count.
  constexpr int64_t kLeastBlocks = 5;
  const Extent extent = x.dim(axis);
  wanted = Least(Greatest(wanted, 2 * kLeastBlocks), CeilDiv(extent, 2));
  Extent blocks = LargestDivisor(extent, wanted);
  if (blocks < Greatest(wanted / 4, Least(kLeastBlocks, wanted))) blocks = wanted;
  const Extent block_extent = CeilDiv(extent, blocks);

  Extents high(x.rank(), 0);
  high[axis] = (blocks * block_extent) - extent;
  x = Pad(x, Constant(x.function(), IdentityOf(combine, x.dtype())), Extents(x.rank(), 0), high);
  Shape shape = x.shape();
  shape[axis] = block_extent;
  shape.insert(shape.begin() + axis, blocks);
  const Value partial = Reduce(combine, Reshape(x, shape), AxisRange(axis + 1, end_axis + 1));
  return Reduce(combine, partial, AxisRange(first_axis, axis + 1));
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
