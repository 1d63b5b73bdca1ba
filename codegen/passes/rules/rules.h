#pragma once

#include "codegen/ir/builder.h"

// The rules of Simplify. Each takes a value whose operands are already as simple as they get, and
// builds a simpler equal beside it, or returns Value(). What a rule builds is simplified in turn,
// so no rule may undo another.
namespace frit::ir::rules {

// Replaces an empty value with a constant, and an instruction that reads one with its result. The
// other rules run after it, and never meet an empty value.
Value RemoveEmptyValues(Value value);

// Evaluates instructions on small constants, and writes a constant whose elements are all the same
// as a broadcast. Constants never grow beyond a few elements.
Value FoldConstants(Value value);

// Identities of elementwise opcodes. NaN, infinities and the sign of zero all survive.
Value ApplyIdentities(Value value);

// Computes before broadcasting, and before adding unit axes:
//
//   exp(broadcast(x))  =>  broadcast(exp(x))
Value ComputeBeforeBroadcast(Value value);

// Computes before padding, so that the work joins its producer and the pad meets its reader:
//
//   max(pad(x, a), 0)  =>  pad(max(x, 0), max(a, 0))
Value ComputeBeforePad(Value value);

// Collapses chains of broadcast, reshape and transpose. A broadcast's operand is left without unit
// axes.
Value SimplifyViews(Value value);

// Collapses chains of slice, pad and concat, and turns indexing by constants into slices.
Value SimplifySlicing(Value value);

// Removes reductions and products over unit axes, and taps that only ever see padding. Folds pads
// and transposes into the windows and labels of the instructions that read them. A convolution
// whose filter covers its input becomes a product.
Value SimplifyReductions(Value value);

}  // namespace frit::ir::rules
