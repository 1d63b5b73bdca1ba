#pragma once

#include "runtime/graph/graph.h"
#include "runtime/ops/op_def.h"

namespace frit {

// What resolved nodes do with their inputs.

// If, Case and While: the ops that call functions.
bool IsCall(const Node& node);
bool IsLoop(const Node& node);

// On a call that can be compiled: the InputUse of each input, which depends on its functions.
inline constexpr const char* kInputUsesAttr = "_frit_input_uses";

// Beside that: the outputs that are lists whose length its functions may change.
inline constexpr const char* kResizedListsAttr = "_frit_resized_lists";

// On a node that was in a cluster which failed to compile. A call then stays out, and a node that
// must be compiled stays apart from those that need not.
inline constexpr const char* kRetriedAttr = "_frit_retried";

// On a call that was raised from Switch and Merge nodes, so that its functions are Frit's own.
inline constexpr const char* kRaisedAttr = "_frit_raised";

InputUse UseOf(const Node& node, int input);

// Whether the input is the handle of a variable that the node reads or writes.
inline bool IsVariableInput(const Node& node, int input) {
  return UseOf(node, input) >= InputUse::kReadsVariable;
}

// A random op whose hidden counter another executor could keep beside a launch, as a variable.
bool HasKeptCounter(const Node& node);

// Such a counter counts. False for a node that is not resolved.
bool WritesVariable(const Node& node);

// Whether the input is the handle of a TensorArray that the node works on.
bool IsArrayInput(const Node& node, int input);
// Whether the tensor is such a handle, from a node of the same graph.
bool IsArray(Output handle);

bool IsProductOrConvolution(absl::string_view op);

inline bool IsIdentity(const Node& node) { return node.op == "Identity" || node.op == "IdentityN"; }

// Whether, in a cluster, each handle among the node's outputs is the input at the same position.
inline bool PassesHandlesOn(const Node& node) { return IsIdentity(node) || IsLoop(node); }

// Where a handle comes from, before all the nodes that pass it on.
Output OriginOfHandle(Output handle);

}  // namespace frit
