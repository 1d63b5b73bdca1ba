#pragma once

#include "runtime/ops/op_registry.h"

namespace frit::ops {

// The host ops that factor, invert and solve are compiled only for small matrices, where a call of
// their kernel costs more than its work.
bool IsSolver(const Node& node);
// By the shape of its output: this attribute, or else `_output_shapes`.
bool HasSmallMatrices(const Node& solver);
inline constexpr const char* kShapeHintAttr = "_frit_shape_hint";

// The host ops must be registered.
void AddSolverLowerings(OpRegistry& registry);

}  // namespace frit::ops
