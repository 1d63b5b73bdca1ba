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
const ConstantAttrs* ConstantOf(Value value);

// The one-element constant that `value` is or broadcasts; else null.
const ConstantAttrs* SplatOf(Value value);

// Whether `Test`, which captures nothing, holds for each element as a double. It pins no more than
// that.
template <typename Test>
bool HoldsForAll(const ConstantAttrs& constant, Test test) {
  const auto holds = [](int64_t element, int64_t /*unused*/, int dtype) -> int64_t {
    return Test()(ScalarOfElement(static_cast<DType>(dtype), element).DoubleAt(0)) ? 1 : 0;
  };
  const auto dtype = static_cast<int>(constant.sample.dtype());
  for (int64_t i = 0; i < constant.sample.size(); ++i) {
    if (constant.traced.empty() ? !test(constant.sample.DoubleAt(i))
                                : Extent::Of(holds, constant.traced[i], 0, dtype) == 0) {
      return false;
    }
  }
  return true;
}

// Whether every element is known to equal `number`. The two zeros are equal.
bool IsSplatOf(Value value, double number);
// Whether every element is known to have the bits of the one in `scalar`.
bool IsSplatOf(Value value, const Tensor& scalar);
Value Splat(Function& function, ConstantAttrs scalar, const Shape& shape);

// The contents of a value that a few cheap instructions compute from constants. It leaves out long
// iotas, whose lengths it would pin: index_ranges.h knows about those.
std::optional<ConstantAttrs> TryEvaluate(Value value);

// The elementwise instruction `model`, on operands that may have another shape.
Value Reapply(Value model, std::span<const Value> operands);

// For a dot or conv, the axis of its second operand that alone gives the result its last axis.
std::optional<int> ColumnAxisOfWeights(const Instruction& product);

// By id, whether a value depends only on constants and stable parameters.
std::vector<bool> FindStableValues(const Function& function);

}  // namespace frit::ir
