#pragma once

#include "runtime/graph/graph.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Replaces nodes by equivalents that compile better: a random op takes its hidden counter as a
// variable, and a slice such as x[i] takes i at run time. Takes and leaves a resolved graph, which
// only Frit's own executor can then run.
absl::Status PrepareForCompilation(Graph& graph, const OpRegistry& registry);

// The resource container of those counters, which are no part of a model's checkpoint.
inline constexpr const char* kRandomStateContainer = "_frit_random";

// Adds every op that has a lowering. Outside clusters they run on the evaluator.
void RegisterLoweredOps(OpRegistry& registry);

}  // namespace frit
