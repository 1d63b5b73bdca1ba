#pragma once

#include <optional>
#include <span>

#include "codegen/ir/builder.h"

namespace frit::ir {

// The value, if constants decide it.
std::optional<Tensor> KnownValue(Value value);

// How many turns a loop takes, if constants decide that and it is at most `limit`.
std::optional<int> CountTurns(std::span<const Value> initial, const Region& body, int limit);

}  // namespace frit::ir
