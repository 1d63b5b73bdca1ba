#pragma once

#include <span>
#include <vector>

#include "codegen/fusion/fusion.h"
#include "codegen/fusion/unit_graph.h"

namespace frit {

// Finds the large values that `kernels` pass to each other through memory although they are a few
// simple operations away from values that are stored anyway. A training step has many: the centred,
// normalised and rectified forms of one activation, which the backward pass reads again.
//
// Returns, by id, the instructions that every reader should compute for itself; nothing if there
// are none. They repeat the same operations, so results are bit-identical.
std::vector<bool> ChooseRecomputed(const ir::Function& function, const UnitGraph& graph,
                                   std::span<const FusedKernel> kernels);

}  // namespace frit
