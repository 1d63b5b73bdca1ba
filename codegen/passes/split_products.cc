#include "codegen/passes/split_products.h"

#include <algorithm>

#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

constexpr int64_t kLongDepth = 1024;
constexpr int64_t kLeastBlockDepth = 512;
// The partial results must stay in cache, and a result this small is a weight's and not a batch's.
constexpr int64_t kMaxPartialElements = int64_t{1} << 19;
constexpr int64_t kLeastSide = 16;

Extent CountBlocks(const Instruction& dot) {
  if (dot.opcode != Opcode::kDot || !IsFloat(dot.type.dtype)) return 1;
  const Dims& labels = dot.attrs<DotAttrs>().lhs;
  Extent depth = 1;
  Extent first_extent = 1;
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    const Extent extent = dot.operand(0).type.shape[axis];
    if (labels[axis] >= dot.type.rank()) depth *= extent;
    if (labels[axis] == dot.type.rank()) first_extent = extent;
  }
  const Extent smaller = Least(dot.operand(0).type.size(), dot.operand(1).type.size());
  // A matrix times a few vectors reads the matrix once whatever is done.
  if (depth < kLongDepth ||
      (smaller < kLeastSide * depth && dot.type.size() > kLeastSide * kLeastSide))
    return 1;
  return LargestDivisor(first_extent,
                        Least(depth / kLeastBlockDepth, kMaxPartialElements / dot.type.size()));
}

// Label 0 is the block, so every other label moves up by one.
Value CutOperand(Value operand, Dims& labels, int64_t summed_label, Extent blocks) {
  const auto axis = std::ranges::find(labels, summed_label) - labels.begin();
  for (int64_t& label : labels) ++label;
  labels.insert(labels.begin() + axis, 0);
  Shape shape = operand.shape();
  shape[axis] /= blocks;
  shape.insert(shape.begin() + axis, blocks);
  return Reshape(operand, shape);
}

}  // namespace

bool SplitProducts(Function& function) {
  return RewriteWhere(
      function, [](const Instruction& op) { return CountBlocks(op) > 1; },
      [](Function&, const Instruction& dot, std::span<const Value> operands) {
        const Extent blocks = CountBlocks(dot);
        const int rank = dot.type.rank();
        auto [lhs_labels, rhs_labels] = dot.attrs<DotAttrs>();
        const Value lhs = CutOperand(operands[0], lhs_labels, rank, blocks);
        const Value rhs = CutOperand(operands[1], rhs_labels, rank, blocks);
        return ReduceSum(Dot(lhs, rhs, lhs_labels, rhs_labels, rank + 1), {0});
      });
}

}  // namespace frit::ir
