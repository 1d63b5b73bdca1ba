#include "codegen/passes/split_products.h"

#include <algorithm>

#include "codegen/analysis/patterns.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit::ir {
namespace {

constexpr int64_t kLongDepth = 1024;
constexpr int64_t kLeastBlockDepth = 512;
constexpr int64_t kLongerThanABlock = 4096;
// A longer sum is over a batch, and its few rows would make few shares.
constexpr int64_t kLongerThanALayer = 16384;
// A result this small is a weight's and not a batch's.
constexpr int64_t kMostResultElements = int64_t{1} << 18;
constexpr int64_t kLeastSide = 16;

struct Cut {
  int64_t label = 0;  // The first that is summed over, and is not of extent 1.
  Extent blocks = 1;
};

// Whether the right operand is large, and lies in memory one term after another. If it is not
// packed, its columns make few shares.
bool StreamsRows(const Instruction& dot, int64_t summed_label) {
  constexpr int64_t kLeastBytes = int64_t{8} << 20;
  return dot.attrs<DotAttrs>().rhs[0] == summed_label && dot.operand(1).type.rank() == 2 &&
         dot.operand(1).type.byte_size() >= kLeastBytes;
}

Cut ChooseCut(const Instruction& dot, bool has_weights, const SplitPolicy& policy) {
  if (!IsFloat(dot.type.dtype)) return {};
  const Dims& labels = dot.attrs<DotAttrs>().lhs;
  Extent depth = 1;
  Extent first_extent = 1;
  int64_t first = INT64_MAX;
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    const Extent extent = dot.operand(0).type.shape[axis];
    if (labels[axis] < dot.type.rank()) continue;
    depth *= extent;
    if (labels[axis] > first || extent == 1) continue;
    first = labels[axis];
    first_extent = extent;
  }
  const Extent smaller = Least(dot.operand(0).type.size(), dot.operand(1).type.size());
  // A matrix times a few vectors reads the matrix once whatever is done.
  if (depth < kLongDepth || dot.type.size() > kMostResultElements) return {};
  if (smaller < kLeastSide * depth && dot.type.size() > kLeastSide * kLeastSide &&
      (has_weights || (depth < kLongerThanALayer && !StreamsRows(dot, first))))
    return {};
  return {first,
          LargestDivisor(first_extent, Least(depth / kLeastBlockDepth,
                                             policy.most_partial_products / dot.type.size()))};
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

bool SplitProductsFor(const SplitPolicy& policy, Function& function) {
  const std::vector<bool> stable = FindStableValues(function);
  const auto cut_of = [&](const Instruction& op) {
    return op.opcode == Opcode::kDot ? ChooseCut(op, stable[op.operand(1).id], policy) : Cut();
  };
  return RewriteWhere(
      function, [&](const Instruction& op) { return cut_of(op).blocks > 1; },
      [&](Function& out, const Instruction& old, std::span<const Value> operands) {
        Value dot = CloneWith(out, old, operands);
        // A few large images need their rows cut too.
        for (Cut cut = cut_of(old); cut.blocks > 1;
             cut = ChooseCut(*dot.get(), /*has_weights=*/true, policy)) {
          auto [lhs_labels, rhs_labels] = dot->attrs<DotAttrs>();
          const Value lhs = CutOperand(dot.operand(0), lhs_labels, cut.label, cut.blocks);
          const Value rhs = CutOperand(dot.operand(1), rhs_labels, cut.label, cut.blocks);
          dot = Dot(lhs, rhs, lhs_labels, rhs_labels, dot.rank() + 1);
          if (TermCount(*dot.get()) < kLongerThanABlock) break;
        }
        return ReduceSum(dot, AxisRange(0, dot.rank() - old.type.rank()));
      });
}

}  // namespace frit::ir
