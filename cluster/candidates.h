#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/graph_facts.h"
#include "cluster/options.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Why each node, by id, may not be in a cluster. It is empty for the candidates.
using Refusals = std::vector<std::string>;

// Also sets kInputUsesAttr on the calls among the candidates. Fails if a node that
// `_XlaMustCompile` covers cannot be compiled.
absl::StatusOr<Refusals> FindCandidates(const Graph& graph, const GraphFacts& facts,
                                        const OpRegistry& registry, const ClusterOptions& options);

}  // namespace frit
