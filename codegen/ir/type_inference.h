#pragma once

#include "absl/status/statusor.h"
#include "codegen/ir/ir.h"

// The typing rules, which the builder, the parser and the verifier share.
namespace frit::ir {

// What products of this type are summed in, which is the type of a dot or a convolution: f32 for
// the 16-bit floats, i32 for the narrower integers, and otherwise their own.
DType ProductType(DType factors);

// The type that the instruction must have, or why its operands and attributes do not fit. What
// they leave open, such as a reshape's shape or a dot's rank, is taken from its present type.
absl::StatusOr<Type> InferType(const Instruction& instruction);

}  // namespace frit::ir
