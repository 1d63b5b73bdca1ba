#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "jit/embed/variable_facts.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Gives each launch node of a clustered graph its embedded form (see embedded_node.h), with the
// reads and guards that this needs, and appends `suffix` to its name. The nodes in `fed` may be
// fed, so their values are never weights. The launch nodes are left unresolved.
absl::Status EmbedLaunches(Graph& graph, const OpRegistry& registry, const VariableSurvey& survey,
                           const absl::flat_hash_set<std::string>& fed, const std::string& suffix);

}  // namespace frit
