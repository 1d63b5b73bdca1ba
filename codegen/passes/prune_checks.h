#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Removes the checks that cannot fail: those whose condition is empty or is computed to be true,
// and those that repeat an earlier check's condition. Empty details leave the checks that remain.
//
// Part of Simplify. Returns whether `function` changed.
bool PruneChecks(Function& function);

}  // namespace frit::ir
