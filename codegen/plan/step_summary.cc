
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
int64_t CountFlops(const FusedKernel& fused) {
  int64_t flops = 0;
  for (const Instruction* member : fused.members) {
    if (!IsFloat(member->type.dtype)) continue;
    if (IsTransform(*member)) {
      flops += 4 * member->operands.back()->type.shape[1] * member->type.size();
      continue;
    }
    const bool multiplies = member->opcode == Opcode::kDot || member->opcode == Opcode::kConv;
    const int64_t each = member->opcode == Opcode::kFma ? 2
                         : IsElementwise(member->opcode)
                             ? 1
                             : TermCount(*member) * (multiplies ? 2 : 1);
    flops += each * member->type.size();
  }
  return flops;
}

// Each buffer counts once, and only as much of it as the loops can reach.
int64_t CountBytes(const Kernel& kernel) {
  const int64_t points = kernel.Points(kernel.outer_loops) * kernel.Points(kernel.row_loops);
  std::vector<int64_t> reach(kernel.buffers.size());
  for (const KernelNode& node : kernel.nodes) {
    if (node.IsAccess()) reach[node.buffer] += points;
  }
  int64_t bytes = 0;
  for (size_t i = 0; i < reach.size(); ++i) {
    bytes += std::min(reach[i], kernel.buffers[i].elements) * ByteWidth(kernel.buffers[i].dtype);
  }
  return bytes;
}

}  // namespace

PlanStep SummarizeStep(const FusedKernel& fused, Linker& linker) {
  const Instruction& main =
      **std::ranges::max_element(fused.members, {}, [](const Instruction* member) {
        return std::max<int64_t>(TermCount(*member), OperationCost(member->opcode));
      });
  PlanStep step{.flops = CountFlops(fused),
                .bytes = CountBytes(fused.kernel),
                .label = absl::StrCat(OpcodeName(main.opcode), " ", main.type.ToString()),
                .origin = linker.AddOrigin(main.origin)};
  if (TermCount(main) > 0) absl::StrAppend(&step.label, " over ", TermCount(main));
  for (const Instruction* member : fused.members) {
    const int origin = linker.AddOrigin(member->origin);
    if (origin >= 0 && std::ranges::count(step.sources, origin) == 0)
      step.sources.push_back(origin);
  }
  return step;
}

}  // namespace frit
