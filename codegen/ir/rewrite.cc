#include "codegen/ir/rewrite.h"

#include <algorithm>

namespace frit::ir {

bool Rewrite(Function& function, RewriteRule rule) {
  Function out;
  std::vector<Value> replacements(function.size());
  std::vector<Value> operands;
  bool changed = false;
  for (const Instruction* old : function.instructions()) {
    operands.clear();
    for (const Instruction* operand : old->operands) operands.push_back(replacements[operand->id]);
    out.SetOrigin(old->origin);
    Value replacement = old->opcode == Opcode::kParameter ? Value() : rule(out, *old, operands);
    if (replacement) {
      FRIT_CHECK(old->opcode == Opcode::kCheck || replacement.type() == old->type);
      changed = true;
    } else {
      replacement = CloneWith(out, *old, operands);
    }
    replacements[old->id] = replacement;
  }
  for (const Instruction* result : function.results()) {
    out.AddResult(replacements[result->id].get());
  }
  out.SetOrigin(nullptr);
  RemoveDeadCode(out);
  function = std::move(out);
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

std::vector<std::vector<const Instruction*>> FindUsers(const Function& function) {
  std::vector<std::vector<const Instruction*>> users(function.size());
  for (const Instruction* user : function.instructions()) {
    for (const Instruction* operand : user->operands) {
      auto& list = users[operand->id];
      if (list.empty() || list.back() != user) list.push_back(user);
    }
  }
  return users;
}

std::vector<int> CountUses(const Function& function) {
  std::vector<int> uses(function.size());
  for (const Instruction* user : function.instructions()) {
    for (const Instruction* operand : user->operands) ++uses[operand->id];
  }
  for (const Instruction* result : function.results()) ++uses[result->id];
  return uses;
}

}  // namespace frit::ir
