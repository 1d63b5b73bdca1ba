#pragma once

#include "absl/strings/string_view.h"
#include "codegen/from_tensorflow/lowering/op_table.h"

// Defines elementwise ops by their formulas, which see 16-bit floats as f32. `types` are those of
// the attribute T, as a signature spells them.
namespace frit::ops {

using UnaryFormula = Value (*)(Value);
using BinaryFormula = Value (*)(Value, Value);

OpEntry AddUnary(OpTable& table, absl::string_view name, absl::string_view types,
                 UnaryFormula formula, absl::string_view output = "y: T");

// The operands broadcast, before `formula` sees them.
OpEntry AddBinary(OpTable& table, absl::string_view name, absl::string_view types,
                  BinaryFormula formula, absl::string_view output = "z: T");

// The operands must have one shape.
OpEntry AddGradient(OpTable& table, absl::string_view name, absl::string_view types,
                    BinaryFormula formula, absl::string_view output = "z: T");

// Inputs 0 and 1, widened and broadcast to one shape.
std::pair<Value, Value> BroadcastOperands(const OpContext& op);

}  // namespace frit::ops
