#pragma once

#include "absl/status/status.h"
#include "frit/frit.h"
#include "runtime/ops/op_registry.h"

namespace frit::api {

// Checks a user's description of an op, and adds the op.
absl::Status AddHostOp(const FritHostOp* description, OpRegistry& registry);

}  // namespace frit::api
