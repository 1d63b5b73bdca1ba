#pragma once

#include <span>

#include "runtime/functions/function_library.h"

namespace frit {

// A launch sees one snapshot of the variables that it only reads. So a loop that waits for another
// thread to write one, as `while not stop.read()` does, has to stay in the executor.
//
// Gives the node by which the loop may be waiting for a variable that it does not write, or null.
// That is any read in its condition, and any in its body that reaches the condition. Weights are
// the exception: floats that get there only through a product or a reduction together with the
// loop's own values, as in a decoder.
const Node* FindPollingNode(const FunctionBody& condition, const FunctionBody& body,
                            std::span<const InputUse> uses);

}  // namespace frit
