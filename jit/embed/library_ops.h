#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/graph/graph.h"

namespace frit {

// Whether a node on TensorFlow's GPU is a product or a convolution that cuBLAS or cuDNN should
// keep. Those are quicker at arithmetic. Fusing repays that only where memory or the launch bounds
// the time: in small ones, and in those that use each element a hundred times or so, as attention's
// do. `shape_of` gives a node's first output, and may be empty.
bool StaysWithLibrary(const Node& node,
                      const std::function<PartialShape(const std::string&)>& shape_of);

// The resizes whose sizes the graph leaves open, unless it has a convolution, beside which they
// cost little either way. What a resize should be fused with turns on the ratios of its sizes, so
// pictures of any size would keep the compiler busy for longer than TensorFlow takes over them.
std::vector<std::string> FindOpenResizes(
    const Graph& graph, const std::function<PartialShape(const std::string&)>& shape_of);

}  // namespace frit
