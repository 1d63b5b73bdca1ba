#include "codegen/from_stablehlo/ops/slices.h"

#include "codegen/analysis/patterns.h"

namespace frit::stablehlo {
namespace {

// Which row an update replaces, if it is one whole row that a constant names.
std::optional<int64_t> ReplacedRow(Value updated) {
  if (updated.opcode() != Opcode::kDynamicUpdateSlice || updated.rank() == 0) return std::nullopt;
  const ConstantAttrs* start = ConstantOf(updated.operand(2));
  const Value update = updated.operand(1);
  if (start == nullptr || update.dim(0) != 1 ||
      SubDims(update.shape(), 1) != SubDims(updated.shape(), 1)) {
    return std::nullopt;
  }
  const int64_t row = start->value().IntegerAt(0);
  return row >= 0 && row < updated.dim(0) ? std::optional(row) : std::nullopt;
}

}  // namespace

Value Folded(Value value) {
  constexpr int64_t kMostElements = 16;
  if (value->operands.empty() || value.size() > kMostElements) return value;
  std::optional<ConstantAttrs> known = TryEvaluate(value);
  return known ? Constant(value.function(), *std::move(known)) : value;
}

Value SliceFrom(Value x, std::vector<Value> starts, const Extents& sizes) {
  std::ranges::transform(starts, starts.begin(), Folded);
  return DynamicSlice(x, starts, sizes);
}

Value UpdateFrom(Value x, Value update, std::vector<Value> starts) {
  constexpr int64_t kMostJoinedRows = 256;
  std::ranges::transform(starts, starts.begin(), Folded);
  const Value updated = DynamicUpdateSlice(x, update, starts);
  if (!ReplacedRow(updated) || x.dim(0) > kMostJoinedRows) return updated;
  std::vector<Value> rows(x.dim(0));
  Value rest = updated;
  for (size_t found = 0; found < rows.size(); ++found, rest = rest.operand(0)) {
    const std::optional<int64_t> row = ReplacedRow(rest);
    if (!row || rows[*row]) return updated;
    rows[*row] = rest.operand(1);
  }
  return Concat(rows, 0);
}

}  // namespace frit::stablehlo
