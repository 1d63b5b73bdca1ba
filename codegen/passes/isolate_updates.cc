#include "codegen/passes/isolate_updates.h"

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit::ir {
namespace {

constexpr int64_t kLeastSizeRatio = 4;
// Keeps the search short. Work that lies further back is seldom in the same kernel.
constexpr size_t kMostSearched = 64;

bool MayReadInSameKernel(const Instruction& value, const Instruction& array) {
  absl::flat_hash_set<const Instruction*> seen;
  for (std::vector pending = {&value}; !pending.empty() && seen.size() < kMostSearched;) {
    const Instruction* next = pending.back();
    pending.pop_back();
    if (next == &array) return true;
    if (next->id < array.id || next->opcode > Opcode::kGather || !seen.insert(next).second)
      continue;
    pending.insert(pending.end(), next->operands.begin(), next->operands.end());
  }
  return false;
}

bool NeedsIsolating(const Instruction& op, size_t operand) {
  return MayReadInSameKernel(*op.operands[operand], WithoutReshapes(op.operand(0)));
}

bool ReadsItsBase(const Instruction& op) {
  if (op.opcode != Opcode::kScatter && op.opcode != Opcode::kDynamicUpdateSlice) return false;
  for (size_t i = 1; i < op.operands.size(); ++i) {
    if (NeedsIsolating(op, i))
      return op.operand(op.opcode == Opcode::kScatter ? 2 : 1).type.size() * kLeastSizeRatio <=
             op.type.size();
  }
  return false;
}

}  // namespace

bool IsolateUpdates(Function& function) {
  return RewriteWhere(function, ReadsItsBase,
                      [](Function& out, const Instruction& old, std::span<const Value> given) {
                        std::vector operands(given.begin(), given.end());
                        for (size_t i = 1; i < operands.size(); ++i) {
                          if (NeedsIsolating(old, i)) operands[i] = Copy(operands[i]);
                        }
                        return CloneWith(out, old, operands);
                      });
}

}  // namespace frit::ir
