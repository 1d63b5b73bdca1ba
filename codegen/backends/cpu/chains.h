#pragma once

#include <span>

#include "codegen/plan/policy.h"

namespace frit::cpu {

// Cuts consecutive links of a path into stripes that stay in L2, wherever that saves trips to
// memory. Each stripe of the last step asks the step before for just the items that it reads, so
// neighbouring stripes may overlap, as a convolution's do. No pattern is involved: this is how
// attention runs a few queries at a time, and an inverted bottleneck a few rows at a time.
void FormChains(std::span<const PathLink> path, const Target& target);

}  // namespace frit::cpu
