#pragma once

#include "runtime/graph/graph.h"

// The steps of PrepareForCompilation. Each takes a resolved node, and may leave it unresolved.
namespace frit::ops {

// Before an op's name, this names the version of it that a step puts in its place.
inline constexpr const char* kPreparedPrefix = "_Frit";
void UsePreparedOp(Node& node);

// If the node is a random op with a hidden counter, gives it that as a variable, and returns the
// node that it adds for the handle.
Node* ExposeRandomCounter(Graph& graph, Node& node);

// If the node is a slice such as x[i], whose shape does not depend on i, makes i an ordinary input.
// As a constant, each value of i would need a plan of its own.
void TakeIndicesAtRunTime(Node& node);

}  // namespace frit::ops
