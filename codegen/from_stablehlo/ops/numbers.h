#pragma once

#include "codegen/from_stablehlo/lowering/array.h"

// What several families need to know of element types.
namespace frit::stablehlo {

DType SignedOfWidth(int bytes);
DType UnsignedOfWidth(int bytes);
int MantissaBits(DType dtype);

// A float's bits, as an unsigned integer.
inline Value BitsOf(Value x) { return Bitcast(x, UnsignedOfWidth(ByteWidth(x.dtype()))); }

// Integers that compare as `x` does in the total order, from -NaN through -0 and 0 to NaN.
Value TotalOrderKeys(Value x);

// As StableHLO converts: floats saturate into integers, and NaN gives 0.
Array ConvertTo(const Array& x, DType dtype);

// The IR's opcode that does `opcode`'s work on this type. Adding bools is `or`, for example.
Opcode OpcodeFor(Opcode opcode, DType dtype);

}  // namespace frit::stablehlo
