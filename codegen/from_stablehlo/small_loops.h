#pragma once

#include <vector>

#include "codegen/ir/ir.h"

namespace frit::stablehlo {

// XLA makes one function of a loop on small values, whose turns then take nanoseconds. A script
// takes a hundred for each. This gives the outermost of such loops, unless all of them together are
// a small part of the program.
std::vector<const ir::Instruction*> FindSmallLoops(const ir::Function& function);

}  // namespace frit::stablehlo
