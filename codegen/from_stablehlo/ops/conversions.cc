// Ops that change an element's type or precision.

#include <cmath>

#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"

namespace frit::stablehlo {
namespace {

Array LowerConvert(OpContext& op) { return ConvertTo(op.array(0), op.result_type().dtype); }

// The narrower type has a further axis, along which the low bits come first.
Array LowerBitcast(OpContext& op) {
  const DType dtype = op.result_type().dtype;
  if (op.array(0).dtype() == dtype) return op.array(0);
  const Value x = op.input(0);
  if (IsComplex(dtype) || dtype == DType::kBool || x.dtype() == DType::kBool) {
    Decline("it takes bools or complex numbers for bits");
  }
  const int from = ByteWidth(x.dtype());
  const int to = ByteWidth(dtype);
  if (from == to) return Bitcast(x, dtype);
  if (op.lowering().is_mapping()) Decline("its region works on more than scalars");
  const Value shifts =
      Iota(op.function(), {UnsignedOfWidth(std::max(from, to)), {std::max(from / to, to / from)}},
           0) *
      (8 * std::min(from, to));
  if (from > to) {
    return Bitcast(Convert(InsertAxis(BitsOf(x), x.rank()) >> shifts, UnsignedOfWidth(to)), dtype);
  }
  const Value pieces = Convert(BitsOf(x), shifts.dtype()) << shifts;
  return Bitcast(Reduce(Opcode::kOr, pieces, {pieces.rank() - 1}), dtype);
}

// Rounds to even. What the narrower exponent cannot hold as a normal number becomes infinite or 0.
Value LowerReducePrecision(OpContext& op) {
  const Value x = op.input(0);
  const int64_t exponent = op.attr("exponent_bits").Integer();
  const int64_t mantissa = op.attr("mantissa_bits").Integer();
  Require(IsFloat(x.dtype()) && exponent >= 1 && mantissa >= 0, "it needs floats, and some bits");
  const int own_mantissa = MantissaBits(x.dtype());
  const int own_exponent = (8 * ByteWidth(x.dtype())) - 1 - own_mantissa;
  Value bits = BitsOf(x);
  if (const Extent dropped = own_mantissa - mantissa; dropped > 0) {
    const Extent under_half = (int64_t{1} << (dropped.value() - 1)) - 1;
    bits = ((bits + under_half + ((bits >> dropped) & 1)) >> dropped) << dropped;
  }
  if (exponent < own_exponent) {
    const int64_t all_ones = (int64_t{1} << own_exponent) - 1;
    const int64_t reach = (int64_t{1} << (exponent - 1)) - 1;
    const Value field = (bits >> own_mantissa) & Extent(all_ones);
    const int sign_bit = own_exponent + own_mantissa;
    const Value zero = (bits >> sign_bit) << sign_bit;
    bits =
        Select(Gt(field, Extent((all_ones / 2) + reach)), zero | Extent(all_ones << own_mantissa),
               Select(Le(field, Extent((all_ones / 2) - reach)), zero, bits));
  }
  return Select(IsNan(x), x, Bitcast(bits, x.dtype()));
}

Complex LowerComplex(OpContext& op) {
  const Value real = op.input(0);
  const Value imaginary = op.input(1);
  Require(
      real.dtype() == imaginary.dtype() && ByteWidth(real.dtype()) >= 4 && IsFloat(real.dtype()),
      "it needs two parts of f32, or of f64");
  const Extents shape = Eq(real, imaginary).shape();
  return {BroadcastTo(real, shape), BroadcastTo(imaginary, shape)};
}

}  // namespace

void AddConversions(OpTable& table) {
  table.Add("convert_v1", LowerConvert).Mappable();
  table.Add("bitcast_convert_v1", LowerBitcast).Mappable();
  table.Add("reduce_precision_v1 exponent_bits mantissa_bits", LowerReducePrecision).Mappable();
  table.Add("complex_v1", LowerComplex).Mappable();
  table.Add("real_v1", [](OpContext& op) { return op.array(0).real; }).Mappable();
  table.Add("imag_v1", [](OpContext& op) { return op.array(0).complex().imaginary; }).Mappable();
}

}  // namespace frit::stablehlo
