#pragma once

#include <vector>

#include "codegen/target/target.h"

namespace frit {

// The processors, as `--arch` names them, whose cached code serves `machine` as well as its own
// would: its own model, and the generic level with its vectors. That is how a cache that was filled
// elsewhere is warm here. A processor with an instruction that the machine lacks is never among
// them, and nor is one with narrower vectors, whose code would be slower.
std::vector<Target> StandInTargets(const Target& machine);

}  // namespace frit
