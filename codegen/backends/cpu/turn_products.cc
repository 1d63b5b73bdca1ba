#include "codegen/backends/cpu/turn_products.h"

#include <vector>

#include "codegen/analysis/patterns.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

// How many multiply-adds take as long as turning one element.
constexpr int64_t kTermsPerTurnedElement = 64;

bool IsCheaperTurned(const Instruction& dot, const Target& target) {
  if (dot.opcode != Opcode::kDot || dot.type.dtype != DType::kFloat32 ||
      dot.attrs<DotAttrs>() != DotAttrs{{0, 2}, {1, 2}} || dot.type.rank() != 2) {
    return false;
  }
  const Type& large = dot.operand(1).type;
  // The rows become columns, of which on average half a panel is idle.
  const int64_t idle = cpu::NativeLanes(target, ByteWidth(large.dtype));
  const Extent cost =
      dot.operand(0).type.size() + dot.type.size() + (large.size() * idle / kTermsPerTurnedElement);
  return large.byte_size() > target.l2_bytes && dot.type.shape[0] >= idle &&
         4 * cost < 3 * large.size();
}

}  // namespace

bool TurnProducts(Function& function, const Target& target) {
  if (target.sums_portably) return false;
  const std::vector<bool> stable = FindStableValues(function);
  return RewriteWhere(
      function,
      [&](const Instruction& op) {
        return op.opcode == Opcode::kDot && !stable[op.operand(1).id] &&
               IsCheaperTurned(op, target);
      },
      [](Function&, const Instruction&, std::span<const Value> operands) {
        // Stored, so that the epilogue does not go lane by lane.
        return Transpose(Copy(Dot(operands[1], operands[0], {0, 2}, {1, 2}, 2)), {1, 0});
      });
}

}  // namespace frit::ir
