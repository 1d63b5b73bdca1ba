#include "codegen/passes/compact_scatters.h"

#include <cstdint>
#include <vector>

#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

constexpr int64_t kLeastRowsPerUpdate = 4;
// A shorter row would not pay for its slot.
constexpr int64_t kLeastSliceElements = 8;
// A smaller array stays in cache.
constexpr int64_t kLeastElements = 1 << 16;

bool IsSparse(const Instruction& scatter) {
  const Instruction& base = scatter.operand(0);
  const Extent rows = scatter.type.shape[0];
  return base.opcode == Opcode::kBroadcast && base.operand(0).type.rank() == 0 &&
         scatter.type.size() >= kLeastElements &&
         scatter.type.size() / rows >= kLeastSliceElements && rows <= INT32_MAX &&
         rows / kLeastRowsPerUpdate >= scatter.operand(1).type.size();
}

Value Compact(Value base, Value indices, Value updates, Opcode combine) {
  Function& function = base.function();
  const Extent rows = base.dim(0);
  const Extent count = indices.size();
  const Value untouched = IntegerScalar(function, DType::kInt32, count);
  const Value slots = Scatter(Broadcast(untouched, {rows}, {}), indices,
                              Iota(function, {DType::kInt32, {count}}, 0), Opcode::kMin);
  // A negative index becomes a huge one. Those out of range must stay so, to be skipped.
  const Value in_range = Lt(Convert(indices, DType::kUInt64), rows);
  const Value targets = Select(in_range, Gather(slots, indices, 0), -1);
  Shape shape = base.shape();
  shape[0] = count + 1;
  return Gather(Scatter(Broadcast(base.operand(0), shape, {}), targets, updates, combine), slots,
                0);
}

}  // namespace

bool CompactScatters(Function& function) {
  std::vector<bool> is_needed_whole(function.size());
  for (const Instruction* result : function.results()) is_needed_whole[result->id] = true;
  for (const Instruction* op : function.instructions()) {
    if (IsElementwise(op->opcode)) continue;
    for (const Instruction* operand : op->operands) is_needed_whole[operand->id] = true;
  }
  return RewriteWhere(
      function,
      [&](const Instruction& op) {
        return op.opcode == Opcode::kScatter && !is_needed_whole[op.id] && IsSparse(op);
      },
      [](Function&, const Instruction& old, std::span<const Value> operands) {
        return Compact(operands[0], operands[1], operands[2], old.attrs<ScatterAttrs>().combine);
      });
}

}  // namespace frit::ir
