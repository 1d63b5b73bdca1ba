#pragma once

#include "codegen/ir/ir.h"
#include "codegen/target/target.h"

namespace frit::gpu {

// In a training step, an attention's scores are read by the backward pass too, which would keep
// them in memory. This gives each of their readers its own copy of the work that leads to them, so
// that FuseAttention makes one kernel of each, and only a maximum and a total per query are kept.
//
// That doubles the products, so it is done only on tensor cores, where the scores are at least
// twice as large as their factors, and where every copy then fuses. Returns whether `function`
// changed.
bool RecomputeScores(ir::Function& function, const Target& target);

}  // namespace frit::gpu
