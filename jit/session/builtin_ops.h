#pragma once

#include "cluster/options.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Every op that a model may use. The launch op is not among them: each session adds its own.
const OpRegistry& BuiltinOps();

// Fails if the options name an op that does not exist, as a typo would silently select nothing.
absl::Status CheckOpNames(const ClusterOptions& options);

// What each of the op's type attributes may be: "T: f32 f64; Tidx: i32 i64".
std::string DescribeAllowedTypes(const OpDef& op);

}  // namespace frit
