#pragma once

#include <span>
#include <vector>

#include "codegen/ir/builder.h"

namespace frit::ir {

// Appends all of `callee` to `out`, statements too, and returns its results there. They take its
// current origin.
std::vector<Value> Inline(Function& out, const Function& callee, std::span<const Value> arguments);

}  // namespace frit::ir
