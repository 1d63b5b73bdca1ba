#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/fusion/fusion.h"
#include "codegen/kernel/access.h"
#include "codegen/plan/planner.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;

// A multiply-add counts as two, and so does each term of a product.
Extent CountFlops(const FusedKernel& fused) {
  Extent flops = 0;
  for (const Instruction* member : fused.members) {
    if (!IsFloat(member->type.dtype)) continue;
    if (IsTransform(*member)) {
      flops += 4 * member->operands.back()->type.shape[1] * member->type.size();
      continue;
    }
    const bool multiplies = member->opcode == Opcode::kDot || member->opcode == Opcode::kConv;
    const Extent each = member->opcode == Opcode::kFma  ? Extent(2)
                        : IsElementwise(member->opcode) ? Extent(1)
                                                        : TermCount(*member) * (multiplies ? 2 : 1);
    flops += each * member->type.size();
  }
  return flops;
}

}  // namespace

PlanOutline::Step SummarizeStep(const FusedKernel& fused, Linker& linker) {
  // By opcode alone, so that a label costs no guard.
  const Instruction& main =
      **std::ranges::max_element(fused.members, {}, [](const Instruction* member) {
        const bool has_terms = member->opcode >= Opcode::kReduce && member->opcode < Opcode::kCheck;
        return std::tuple(IsProduct(member->opcode), has_terms, OperationCost(member->opcode));
      });
  PlanStep step{.label = absl::StrCat(OpcodeName(main.opcode), " ", main.type.ToString()),
                .origin = linker.AddOrigin(main.origin)};
  if (TermCount(main) > 0) absl::StrAppend(&step.label, " over ", TermCount(main).ToString());
  for (const Instruction* member : fused.members) {
    const int origin = linker.AddOrigin(member->origin);
    if (origin >= 0 && std::ranges::count(step.sources, origin) == 0)
      step.sources.push_back(origin);
  }
  return {.flops = CountFlops(fused), .summary = std::move(step)};
}

}  // namespace frit
