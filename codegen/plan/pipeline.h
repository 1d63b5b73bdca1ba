#pragma once

#include "codegen/backend.h"
#include "codegen/ir/ir.h"

namespace frit {

// Runs every pass between lowering and fusion, and dumps the IR after each that changes it.
void Optimize(ir::Function& function, const Target& target, const DumpSink& dump = {});

}  // namespace frit
