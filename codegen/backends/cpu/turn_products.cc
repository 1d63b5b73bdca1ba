#include "codegen/backends/cpu/turn_products.h"

#include <vector>

#include "codegen/analysis/patterns.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

// How many multiply-adds take as long as turning one element.
constexpr int64_t kTermsPerTurnedElement = 64;

// Fewer rows take their dot products with the operand as it lies.
constexpr int64_t kLeastRows = 4;

// Whether both operands have their terms last, and the right one is a matrix.
bool HasTransposedWeights(const Instruction& op) {
  const int rank = op.type.rank();
  return op.opcode == Opcode::kDot && op.type.dtype == DType::kFloat32 && rank >= 2 &&
         op.attrs<DotAttrs>() ==
             DotAttrs{JoinDims({AxisRange(0, rank - 1), Dims{rank}}), {rank - 1, rank}};
}

bool IsCheaperTurned(const Instruction& dot, const Target& target) {
  const Type& large = dot.operand(1).type;
  // The rows become columns, of which on average half a panel is idle.
  const int64_t idle = cpu::NativeLanes(target, ByteWidth(large.dtype));
  const Extent cost =
      dot.operand(0).type.size() + dot.type.size() + (large.size() * idle / kTermsPerTurnedElement);
  return large.byte_size() > target.l2_bytes && dot.type.size() >= kLeastRows * large.shape[0] &&
         4 * cost < 3 * large.size();
}

}  // namespace

bool TurnProducts(Function& function, const Target& target) {
  if (target.sums_portably) return false;
  const std::vector<bool> stable = FindStableValues(function);
  return RewriteWhere(
      function,
      [&](const Instruction& op) {
        return HasTransposedWeights(op) && !stable[op.operand(1).id] && IsCheaperTurned(op, target);
      },
      [](Function&, const Instruction& old, std::span<const Value> operands) {
        const Extent depth = operands[1].dim(1);
        const Value rows = Reshape(operands[0], {operands[0].size() / depth, depth});
        // Stored, so that the epilogue does not go lane by lane.
        return Reshape(Transpose(Copy(Dot(operands[1], rows, {0, 2}, {1, 2}, 2)), {1, 0}),
                       old.type.shape);
      });
}

}  // namespace frit::ir
