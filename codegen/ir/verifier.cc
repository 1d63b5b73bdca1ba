#include "codegen/ir/verifier.h"

#include <algorithm>
#include <vector>
#include "codegen/ir/statements.h"
#include "codegen/ir/type_inference.h"
#include "runtime/base/status.h"

namespace frit::ir {
namespace {

// Walks the regions in order, and knows which values can be seen from where it is.
class ScopeVerifier {
 public:
  explicit ScopeVerifier(const Function& function)
      : function_(function), is_visible_(function.size()) {}

  absl::Status Run() && {
    const Region body = function_.Body();
    FRIT_RETURN_IF_ERROR(VerifyRegion(body, /*depth=*/0));
    if (visited_ == function_.size()) return absl::OkStatus();
    return InvalidArgument("some instructions are in a region that has no statement");
  }

 private:
  bool CanSee(const Instruction* op) const {
    return op != nullptr && op->id >= 0 && op->id < function_.size() &&
           &function_.at(op->id) == op && is_visible_[op->id];
  }

  absl::Status VerifyRegion(const Region& region, int depth) {
    const auto own = {&region.arguments, &region.instructions};
    for (const Instructions* part : own) {
      for (const Instruction* op : *part) {
        FRIT_RETURN_IF_ERROR(Annotate(VerifyInPlace(*op, depth), "%", op->id));
        is_visible_[op->id] = true;
        ++visited_;
      }
    }
    for (const Instruction* result : region.results) {
      if (!CanSee(result) || !HasValue(result->opcode)) {
        return InvalidArgument("a result is not a value of the function");
      }
      if (depth == 0 ? result->type.IsList() : IsOpenEnded(*result)) {
        return InvalidArgument("%", result->id, " cannot be a result here");
      }
    }
    for (const Instruction* old : region.replaced) {
      if (old != nullptr && !CanSee(old)) return InvalidArgument("a result replaces no value");
    }
    for (const Instructions* part : own) {
      for (const Instruction* op : *part) is_visible_[op->id] = false;
    }
    return absl::OkStatus();
  }

  absl::Status VerifyInPlace(const Instruction& op, int depth) {
    for (const Instruction* operand : op.operands) {
      if (!CanSee(operand)) return InvalidArgument("an operand is not an earlier instruction");
    }
    if (op.depth != depth || op.opcode == (depth == 0 ? Opcode::kArgument : Opcode::kParameter)) {
      return InvalidArgument("it is in the wrong region");
    }
    FRIT_RETURN_IF_ERROR(Verify(op));
    if (op.opcode == Opcode::kResult &&
        std::ranges::count(OutputsOf(function_, op.operand(0)), &op) == 0) {
      return InvalidArgument("a result does not follow its statement");
    }
    if (!IsStatement(op.opcode)) {
      const bool is_stray = op.opcode == Opcode::kResult && !IsStatement(op.operand(0).opcode);
      return is_stray ? InvalidArgument("a result needs a statement") : absl::OkStatus();
    }
    for (const Region& region : op.regions()) FRIT_RETURN_IF_ERROR(VerifyRegion(region, depth + 1));
    FRIT_ASSIGN_OR_RETURN(const std::vector<Type> types, InferOutputs(op));
    if (std::ranges::equal(OutputsOf(function_, op), types, {}, &Instruction::type)) {
      return absl::OkStatus();
    }
    return InvalidArgument("its results are not its outputs");
  }

  const Function& function_;
  std::vector<bool> is_visible_;  // By id.
  int visited_ = 0;
};

}  // namespace

absl::Status Verify(const Instruction& instruction) {
  FRIT_ASSIGN_OR_RETURN(const Type type, InferType(instruction));
  if (type == instruction.type) return absl::OkStatus();
  return InvalidArgument(OpcodeName(instruction.opcode), " gives ", type.ToString(), ", not ",
                         instruction.type.ToString());
}

absl::Status Verify(const Function& function) { return ScopeVerifier(function).Run(); }

}  // namespace frit::ir
