#include "codegen/backends/cpu/passes/select_by_insertion.h"

#include <array>

#include "codegen/composites/selection.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/expand_sorts.h"

namespace frit::ir {
namespace {

// A shorter row is swept whole.
constexpr int64_t kLeastBlockedPerChosen = 128;

bool SuitsInsertion(const Instruction& op) {
  if (op.opcode != Opcode::kLargest || op.type.size() == 0) return false;
  const Type& x = op.operand(0).type;
  const Extent k = op.type.shape.back();
  return k > kMostSelectedInPasses && k <= kMostInserted && 2 * k < x.shape.back() &&
         ByteWidth(x.dtype) <= 4;
}

Value AsRows(Value x) { return Reshape(x, {x.size() / x.dim(-1), x.dim(-1)}); }

// The low halves of the k smallest of each row, with the leading axes of `like`.
Value Smallest(Value tagged, int64_t k, Value like) {
  const Value kept = Emit(tagged.function(), Opcode::kSortRows,
                          {DType::kUInt64, {tagged.dim(0), k}}, std::array{tagged});
  return Reshape(Convert(kept, DType::kInt32),
                 JoinDims({SubDims(like.shape(), 0, like.rank() - 1), {k}}));
}

Value PositionsByInsertion(Value x, int64_t k) {
  if (x.dim(-1) >= kLeastBlockedPerChosen * k)
    return SelectByBlocks(x, k, BalancedBlock(x.dim(-1), k),
                          {PositionsByInsertion, SortByInsertion});
  return Smallest(WithPositions(AsRows(Not(OrderedKeys(x)))), k, x);
}

}  // namespace

Value SortByInsertion(Value positions) {
  if (positions.dim(-1) == 1) return positions;
  return Smallest(Convert(AsRows(positions), DType::kUInt64), positions.dim(-1), positions);
}

bool SelectByInsertion(Function& function) {
  return RewriteWhere(function, SuitsInsertion,
                      [](Function&, const Instruction& old, std::span<const Value> operands) {
                        return Convert(
                            PositionsByInsertion(RankedValues(operands[0]), old.type.shape.back()),
                            DType::kInt32);
                      });
}

}  // namespace frit::ir
