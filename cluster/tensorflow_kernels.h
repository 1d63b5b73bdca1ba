#pragma once

#include <string>

#include "runtime/graph/graph.h"

namespace frit {

// Why a launch could not give what TensorFlow's CPU kernel gives for this resolved node, be that a
// result or a refusal. Empty if it could, or if only shapes can tell: lowering looks at those.
std::string DifferenceFromTensorFlow(const Node& node);

}  // namespace frit
