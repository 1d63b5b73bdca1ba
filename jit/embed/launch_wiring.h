#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "jit/embed/variable_facts.h"
#include "runtime/ops/op_registry.h"

namespace frit {

struct WiringOptions {
  absl::flat_hash_set<std::string> fed;  // These may be, so their values are never weights.
  absl::flat_hash_set<std::string> preserved;
  std::string suffix;         // For the names of the launch nodes.
  bool defers_loops = false;  // See FritRewriteOptions.
};

// By the name that a launch had, the node that now gives its results.
using WiredLaunches = absl::flat_hash_map<std::string, Node*>;

// Gives each launch node of a clustered graph its embedded form (see embedded_node.h), with the
// reads and guards that this needs. The new nodes are left unresolved.
absl::StatusOr<WiredLaunches> EmbedLaunches(Graph& graph, const OpRegistry& registry,
                                            const VariableSurvey& survey,
                                            const WiringOptions& options);

}  // namespace frit
