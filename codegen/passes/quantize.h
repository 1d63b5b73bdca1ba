#pragma once

#include <optional>
#include <vector>

#include "codegen/ir/ir.h"
#include "codegen/passes/quantization.h"

namespace frit::ir {

// Which operand of a float32 dot or ungrouped convolution is weights, if just one is. `stable` is
// as FindStableValues gives it.
std::optional<int> SideOfWeights(const Instruction& op, const std::vector<bool>& stable);

// The memory that those weights would take when quantised; nothing if they would be left alone.
// This depends on shapes and never on the target.
std::optional<int64_t> QuantizedBytes(const Instruction& product, int side,
                                      const Quantization& quantization);

// Spells quantised products out in ordinary instructions, whose work on weights is stable. Returns
// whether `function` changed.
bool Quantize(Function& function, const Quantization& quantization);

}  // namespace frit::ir
