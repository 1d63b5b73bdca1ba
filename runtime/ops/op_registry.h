#pragma once

#include <map>
#include <string>

#include "absl/strings/string_view.h"
#include "runtime/ops/op_def.h"

namespace frit {

// The table of ops. Each floor has a function that adds its own; jit/ calls them all.
class OpRegistry {
 public:
  // Parses the signature (see ParseOpSignature). The name must be new.
  OpDef& Add(absl::string_view signature, KernelFactory make_kernel = {});

  const OpDef* Find(absl::string_view name) const;
  const std::map<std::string, OpDef, std::less<>>& ops() const { return ops_; }

 private:
  std::map<std::string, OpDef, std::less<>> ops_;
};

// Sets `def` and `output_types`, or else `unresolved_reason`, on each node that has no `def` yet,
// and checks the types along edges between resolved nodes. An unknown op is no error here: it may
// be pruned, or run by another executor.
absl::Status ResolveOps(Graph& graph, const OpRegistry& registry);

// One error that lists every op of the graph's unresolved nodes, each with a node and the reason.
absl::Status RequireAllResolved(const Graph& graph);

}  // namespace frit
