#include "codegen/from_stablehlo/ops/numbers.h"

#include <bit>
#include <cmath>

namespace frit::stablehlo {
namespace {

DType OfWidth(DType narrowest, int bytes) {
  return static_cast<DType>(static_cast<int>(narrowest) +
                            std::countr_zero(static_cast<unsigned>(bytes)));
}

Value Saturate(Value x, DType dtype) {
  const bool is_signed = IsSignedInteger(dtype);
  const double end = std::ldexp(1.0, (8 * ByteWidth(dtype)) - (is_signed ? 1 : 0));
  const Value highest = Constant(x.function(), IdentityOf(Opcode::kMin, dtype));
  const Value bounded = Select(IsNan(x), 0, Max(x, is_signed ? -end : 0));
  return Select(Ge(x, end), highest, Convert(bounded, dtype));
}

}  // namespace

DType SignedOfWidth(int bytes) { return OfWidth(DType::kInt8, bytes); }
DType UnsignedOfWidth(int bytes) { return OfWidth(DType::kUInt8, bytes); }

int MantissaBits(DType dtype) {
  if (dtype == DType::kFloat16) return 10;
  if (dtype == DType::kBFloat16) return 7;
  return dtype == DType::kFloat32 ? 23 : 52;
}

Value TotalOrderKeys(Value x) {
  if (x.dtype() == DType::kBool) return Convert(x, DType::kInt8);
  if (!IsFloat(x.dtype())) return x;
  const Value bits = Bitcast(x, SignedOfWidth(ByteWidth(x.dtype())));
  const Value all_but_sign = Constant(x.function(), IdentityOf(Opcode::kMin, bits.dtype()));
  return Select(Lt(bits, 0), bits ^ all_but_sign, bits);
}

Array ConvertTo(const Array& x, DType dtype) {
  if (IsComplex(dtype)) {
    const Array parts = x.Each([&](Value part) { return Convert(part, PartType(dtype)); });
    return parts.complex();
  }
  if (IsFloat(x.real.dtype()) && IsInteger(dtype)) return Saturate(Widen(x.real), dtype);
  return Convert(x.real, dtype);
}

Opcode OpcodeFor(Opcode opcode, DType dtype) {
  if (dtype != DType::kBool) return opcode;
  if (opcode == Opcode::kAdd || opcode == Opcode::kMax) return Opcode::kOr;
  return opcode == Opcode::kMul || opcode == Opcode::kMin ? Opcode::kAnd : opcode;
}

}  // namespace frit::stablehlo
