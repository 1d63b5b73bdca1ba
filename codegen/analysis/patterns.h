#pragma once

#include <optional>
#include <vector>

#include "codegen/ir/builder.h"

// What the passes ask about values.
namespace frit::ir {

// Constants up to this many elements are folded, and compared by their contents. Larger ones are
// weights: work on them is left to the prepare step, whose results all plans share.
inline constexpr int64_t kSmallConstantElements = 1024;

// Null unless `value` is a constant.
const Tensor* ConstantOf(Value value);

// The one-element constant that `value` is or broadcasts; else null.
const Tensor* SplatOf(Value value);
// Whether every element is known to equal `number`. The two zeros are equal.
bool IsSplatOf(Value value, double number);
// Whether every element is known to have the bits of the one in `scalar`.
bool IsSplatOf(Value value, const Tensor& scalar);
Value Splat(Function& function, const Tensor& scalar, const Shape& shape);

// The contents of a value that a few cheap instructions compute from constants.
std::optional<Tensor> TryEvaluate(Value value);

// The elementwise instruction `model`, on operands that may have another shape.
Value Reapply(Value model, std::span<const Value> operands);

// For a dot or conv, the axis of its second operand that alone gives the result its last axis.
std::optional<int> ColumnAxisOfWeights(const Instruction& product);

// By id, whether a value depends only on constants and stable parameters.
std::vector<bool> FindStableValues(const Function& function);

}  // namespace frit::ir
