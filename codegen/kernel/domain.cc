#include "codegen/kernel/domain.h"

#include "codegen/kernel/access.h"

namespace frit {
namespace {

using ir::Opcode;

Domain MakeDomain(const ir::AxisSplit& split, bool is_contraction = false) {
  const auto nest = [](Extent extent) { return extent == 1 ? Extents{} : Extents{extent}; };
  return {nest(split.outer), nest(split.extent), nest(split.inner), is_contraction};
}

Domain TransformDomain(const ir::Instruction& transform) {
  const ir::Shape& result = transform.type.shape;
  const ir::Shape& matrix = transform.operands.back()->type.shape;
  Domain domain{.before = {result.begin(), result.end() - 1},
                .after = {result.back()},
                .is_contraction = true,
                .transform_loops = {matrix[1], matrix[1]}};
  if (transform.opcode == Opcode::kWinogradConv) {
    if (TermCount(transform) > 1) domain.row = {TermCount(transform)};
    for (const int axis : {1, 2})
      domain.transform_loops.push_back(CeilDiv(result[axis], matrix[0]));
  }
  return domain;
}

// The domain that a unit insists on, if it has row loops.
std::optional<Domain> OwnDomain(const Unit& unit) {
  const ir::Instruction& instruction = *unit.instruction;
  const Extent size = instruction.type.size();
  if (instruction.opcode == Opcode::kScatter && unit.part == 1) {
    const Extent updates = instruction.operand(1).type.size();
    return MakeDomain({1, updates, unit.value().type.size() / updates});
  }
  if (instruction.opcode == Opcode::kSortByByte || instruction.opcode == Opcode::kSortRows) {
    return MakeDomain(ir::SplitAround(unit.value().type.shape, 1));
  }
  if (instruction.opcode == Opcode::kScan) {
    const int64_t axis = instruction.attrs<ir::ReduceAttrs>().axes[0];
    return MakeDomain(ir::SplitAround(instruction.type.shape, axis));
  }
  if (IsTransform(instruction)) return TransformDomain(instruction);
  if (!NeedsRowLoops(instruction)) return std::nullopt;
  const Extent terms = TermCount(instruction);
  if (IsContraction(instruction)) {
    const Extent columns = instruction.type.rank() == 0 ? Extent(1) : instruction.type.shape.back();
    return MakeDomain({size / columns, terms, columns}, /*is_contraction=*/true);
  }
  if (IsPooling(instruction.opcode)) return MakeDomain({size, terms, 1});
  const Dims& axes = instruction.attrs<ir::ReduceAttrs>().axes;
  const Extent after = ir::SplitAround(instruction.operand(0).type.shape, axes.front(),
                                       axes.back() - axes.front() + 1)
                           .inner;
  return MakeDomain({size / after, terms, after <= kMaxComponents ? Extent(1) : after});
}

}  // namespace

void Domain::Split(int loop, Extent inner_extent) {
  for (Extents* nest : {&before, &row, &after}) {
    if (loop < std::ssize(*nest)) {
      (*nest)[loop] /= inner_extent;
      nest->insert(nest->begin() + loop + 1, inner_extent);
      return;
    }
    loop -= static_cast<int>(nest->size());
  }
}

std::optional<Domain> ChooseDomain(std::span<const Unit> members, std::span<const Unit> sinks) {
  std::optional<Domain> chosen;
  bool must_be_alone = false;
  for (const Unit& member : members) {
    const std::optional<Domain> own = OwnDomain(member);
    if (!own) continue;
    must_be_alone = must_be_alone || own->is_contraction || !member.IsWhole();
    if (chosen && (must_be_alone || own->row != chosen->row)) return std::nullopt;
    if (!chosen) chosen = own;
  }
  return chosen ? chosen : MakeDomain({sinks.front().value().type.size(), 1, 1});
}

}  // namespace frit
