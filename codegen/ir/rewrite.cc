#include "codegen/ir/rewrite.h"
#include "absl/container/inlined_vector.h"

#include <algorithm>

namespace frit::ir {

bool Rewrite(Function& function, RewriteRule rule) {
  Rebuilder rebuilder(function);
  std::vector<Value> operands;
  bool changed = false;
  rebuilder.Visit([&](const Instruction& old) {
    operands.clear();
    for (const Instruction* operand : old.operands) operands.push_back(rebuilder[*operand]);
    const Value replacement = rule(rebuilder.out(), old, operands);
    changed = changed || replacement;
    return replacement ? replacement : CloneWith(rebuilder.out(), old, operands);
  });
  std::move(rebuilder).Finish();
  return changed;
}

bool RewriteWhere(Function& function, absl::FunctionRef<bool(const Instruction&)> applies,
                  RewriteRule rule) {
  std::vector<bool> chosen(function.size());
  for (const Instruction* op : function.instructions()) chosen[op->id] = applies(*op);
  if (std::find(chosen.begin(), chosen.end(), true) == chosen.end()) return false;
  return Rewrite(function,
                 [&](Function& out, const Instruction& old, std::span<const Value> operands) {
                   return chosen[old.id] ? rule(out, old, operands) : Value();
                 });
}

Value CloneWith(Function& out, const Instruction& old, std::span<const Value> operands) {
  Instruction clone{
      .opcode = old.opcode, .type = old.type, .attributes = old.attributes, .origin = old.origin};
  for (const Value operand : operands) clone.operands.push_back(operand.get());
  return {out, out.Append(std::move(clone))};
}

bool RemoveDeadCode(Function& function) {
  std::vector<bool> live(function.size());
  for (const Instruction* result : function.results()) live[result->id] = true;
  bool found = false;
  for (int id = function.size() - 1; id >= 0; --id) {
    const Instruction& op = function.at(id);
    if (op.opcode == Opcode::kParameter || op.opcode == Opcode::kCheck) live[id] = true;
    if (!live[id]) {
      found = true;
      continue;
    }
    for (const Instruction* operand : op.operands) live[operand->id] = true;
  }
  if (found) function.KeepOnly(live);
  return found;
}

std::vector<int> CountUses(const Function& function) {
  std::vector<int> uses(function.size());
  for (const Instruction* user : function.instructions()) {
    for (const Instruction* operand : user->operands) ++uses[operand->id];
  }
  for (const Instruction* result : function.results()) ++uses[result->id];
  return uses;
}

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
    FRIT_CHECK(!replacement || old->opcode == Opcode::kCheck || replacement.type() == old->type);
    values_[old->id] = replacement ? replacement : (*this)[*old];
  }
}

Value Rebuilder::operator[](const Instruction& old) {
  if (Has(old)) return values_[old.id];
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
