#pragma once

#include <string>
#include <vector>

#include "jit/engine/options/flags.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Every op that a model may use. The launch op is not among them: each session adds its own.
const OpRegistry& BuiltinOps();

// Fails if the options name an op that does not exist, as a typo would silently select nothing.
absl::Status CheckOpNames(const ClusterFlags& options);

// A row of `frit ops`.
struct ListedOp {
  std::string name;
  bool compiled;
  bool stateful;
  std::string types;  // What each type attribute may be: "T: f32 f64; Tidx: i32 i64".
};

// In order of name.
const std::vector<ListedOp>& ListedOps();

}  // namespace frit
