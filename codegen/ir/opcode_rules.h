#pragma once

#include <cstddef>

#include "codegen/ir/opcode.h"
#include "runtime/tensor/dtype.h"

// The typing rules that depend on no shape or attribute.
namespace frit::ir {

inline bool IsNumber(DType dtype) { return IsInteger(dtype) || IsFloat(dtype); }

bool AcceptsOperandCount(Opcode opcode, size_t count);

// Whether the operands and attributes determine the type.
bool TypeIsImplied(Opcode opcode);

// Whether an elementwise opcode computes on `dtype`.
bool AcceptsDType(Opcode opcode, DType dtype);

}  // namespace frit::ir
