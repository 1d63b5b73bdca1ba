#pragma once

#include <vector>

#include "codegen/ir/ir.h"

// An attention's scores as the IR has them: a thin product, and what follows it element by element.
namespace frit::gpu {

// Past this a warp's sums leave its registers, and the tiles leave shared memory.
inline constexpr int64_t kMaxHeadWidth = 128;

// Whether it is a dot that an attention kernel could compute for each query and key.
bool IsThinProduct(const ir::Instruction& op);
// Whether each element of the result comes from one element of each operand, and from its own.
bool PassesScoresOn(const ir::Instruction& op);

enum class ScoreKind : uint8_t { kNone, kLogit, kWeight };  // A weight is past an exponential.

// By id.
std::vector<ScoreKind> FindScores(const ir::Function& function);

// An attention kernel stores its sums along the values' columns. This gives that layout, and a
// transpose, to each dot of weights that has the queries last instead, as JAX writes it. Returns
// whether `function` changed.
bool TurnWeightedSums(ir::Function& function);

}  // namespace frit::gpu
