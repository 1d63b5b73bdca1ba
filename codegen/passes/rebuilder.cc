#include "codegen/passes/rebuilder.h"

#include <utility>

#include "absl/container/inlined_vector.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {

Rebuilder::Rebuilder(Function& function) : function_(function), values_(function.size()) {
  for (const Instruction* parameter : function.parameters()) {
    values_[parameter->id] = CloneWith(out_, *parameter, {});
  }
}

void Rebuilder::Visit(absl::FunctionRef<Value(const Instruction& old)> rule) {
  for (const Instruction* old : function_.instructions()) {
    if (values_[old->id]) continue;
    out_.SetOrigin(old->origin);
    const Value replacement = rule(*old);
    FRIT_CHECK(!replacement || replacement.type() == old->type);
    values_[old->id] = replacement ? replacement : (*this)[*old];
  }
}

Value Rebuilder::operator[](const Instruction& old) {
  // No recursion, since an unrolled loop makes chains of any length.
  absl::InlinedVector<const Instruction*, 8> pending = {&old};
  while (!pending.empty()) {
    const Instruction& next = *pending.back();
    if (values_[next.id]) {
      pending.pop_back();
      continue;
    }
    absl::InlinedVector<Value, 3> operands;
    for (const Instruction* operand : next.operands) {
      operands.push_back(values_[operand->id]);
      if (!operands.back()) pending.push_back(operand);
    }
    if (pending.back() == &next) values_[next.id] = CloneWith(out_, next, operands);
  }
  return values_[old.id];
}

void Rebuilder::Finish() && {
  for (const Instruction* result : function_.results()) out_.AddResult((*this)[*result].get());
  out_.SetOrigin(nullptr);
  RemoveDeadCode(out_);
  function_ = std::move(out_);
}

}  // namespace frit::ir
