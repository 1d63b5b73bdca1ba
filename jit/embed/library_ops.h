#pragma once

#include <functional>
#include <string>

#include "runtime/graph/graph.h"

namespace frit {

// Whether a node on TensorFlow's GPU is a product or a convolution that cuBLAS or cuDNN should
// keep. Those are quicker at arithmetic. Fusing repays that only where memory or the launch bounds
// the time: in small ones, and in those that use each element a hundred times or so, as attention's
// do. `shape_of` gives a node's first output, and may be empty.
bool StaysWithLibrary(const Node& node,
                      const std::function<PartialShape(const std::string&)>& shape_of);

}  // namespace frit
