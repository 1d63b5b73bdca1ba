// Comparisons, selection, and work on bits.

#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"
#include "codegen/from_stablehlo/ops/regions.h"

namespace frit::stablehlo {
namespace {

Value Compare(Direction direction, Value a, Value b) {
  switch (direction) {
    case Direction::kEq: return Eq(a, b);
    case Direction::kNe: return Ne(a, b);
    case Direction::kGe: return Ge(a, b);
    case Direction::kGt: return Gt(a, b);
    case Direction::kLe: return Le(a, b);
    default: return Lt(a, b);
  }
}

Value LowerCompare(OpContext& op) {
  const auto [direction, is_total] =
      ComparisonOf(op.attr("comparison_direction"), op.attr("compare_type"));
  if (op.array(0).is_complex() && direction <= Direction::kNe) {
    const Complex a = op.array(0).complex();
    const Complex b = op.array(1).complex();
    const Value are_equal = Eq(a.real, b.real) & Eq(a.imaginary, b.imaginary);
    return direction == Direction::kEq ? are_equal : Not(are_equal);
  }
  const Value a = op.input(0);
  const Value b = op.input(1);
  if (a.dtype() == DType::kBool && direction <= Direction::kNe) {
    return direction == Direction::kNe ? a ^ b : Not(a ^ b);
  }
  if (!is_total && a.dtype() != DType::kBool) return Compare(direction, a, b);
  return Compare(direction, TotalOrderKeys(a), TotalOrderKeys(b));
}

Value LowerSelect(OpContext& op) { return Select(op.input(0), op.input(1), op.input(2)); }

template <Opcode kOpcode>
Value LowerBitwise(OpContext& op) {
  return Elementwise(kOpcode, {op.input(0), op.input(1)});
}

int BitWidth(Value x) { return 8 * ByteWidth(x.dtype()); }

// The IR takes a count modulo the width, and here a large one shifts everything out.
template <Opcode kOpcode>
Value LowerLogicalShift(OpContext& op) {
  const Value count = BitsOf(op.input(1));
  const Value shifted = Elementwise(kOpcode, {BitsOf(op.input(0)), count});
  return Bitcast(Select(Lt(count, BitWidth(count)), shifted, 0), op.input(0).dtype());
}

Value LowerArithmeticShift(OpContext& op) {
  const Value x = op.input(0);
  const DType type = SignedOfWidth(ByteWidth(x.dtype()));
  const Value count = Min(BitsOf(op.input(1)), BitWidth(x) - 1);
  return Bitcast(Bitcast(x, type) >> Bitcast(count, type), x.dtype());
}

Value LowerLeadingZeros(OpContext& op) {
  Value smeared = BitsOf(op.input(0));
  for (int shift = 1; shift < BitWidth(smeared); shift *= 2) smeared = smeared | (smeared >> shift);
  return Bitcast(Elementwise(Opcode::kPopCount, {Not(smeared)}), op.input(0).dtype());
}

Value LowerPopCount(OpContext& op) { return Elementwise(Opcode::kPopCount, {op.input(0)}); }

}  // namespace

void AddLogic(OpTable& table) {
  table.Add("compare_v1 compare_type comparison_direction", LowerCompare).Mappable();
  table.Add("select_v1", LowerSelect).Mappable().Linear();
  table.Add("and_v1", LowerBitwise<Opcode::kAnd>).Mappable();
  table.Add("or_v1", LowerBitwise<Opcode::kOr>).Mappable();
  table.Add("xor_v1", LowerBitwise<Opcode::kXor>).Mappable();
  table.Add("not_v1", [](OpContext& op) { return Not(op.input(0)); }).Mappable();
  table.Add("shift_left_v1", LowerLogicalShift<Opcode::kShiftLeft>).Mappable();
  table.Add("shift_right_logical_v1", LowerLogicalShift<Opcode::kShiftRight>).Mappable();
  table.Add("shift_right_arithmetic_v1", LowerArithmeticShift).Mappable();
  table.Add("count_leading_zeros_v1", LowerLeadingZeros).Mappable();
  table.Add("popcnt_v1", LowerPopCount).Mappable();
}

}  // namespace frit::stablehlo
