#include "codegen/passes/absorb_result_transposes.h"

#include "absl/algorithm/container.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

Dims Relabeled(Dims labels, const Dims& axes) {
  for (int64_t& label : labels) {
    if (label < std::ssize(axes)) label = absl::c_find(axes, label) - axes.begin();
  }
  return labels;
}

}  // namespace

bool AbsorbResultTransposes(Function& function) {
  const std::vector<int> uses = CountUses(function);
  const auto applies = [&](const Instruction& op) {
    return op.opcode == Opcode::kTranspose && op.operand(0).opcode == Opcode::kDot &&
           uses[op.operand(0).id] == 1 && op.type.rank() > 0 &&
           op.attrs<AxesAttrs>().axes.back() == op.type.rank() - 1;
  };
  return RewriteWhere(function, applies,
                      [&](Function& out, const Instruction& old, std::span<const Value> operands) {
                        const Value dot = operands[0];
                        const Dims& axes = old.attrs<AxesAttrs>().axes;
                        out.SetOrigin(dot->origin);
                        return Dot(dot.operand(0), dot.operand(1),
                                   Relabeled(dot->attrs<DotAttrs>().lhs, axes),
                                   Relabeled(dot->attrs<DotAttrs>().rhs, axes), dot.rank());
                      });
}

}  // namespace frit::ir
