#pragma once

#include "absl/status/statusor.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/options.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Also sets kInputUsesAttr on the calls among the candidates. Fails if a node that
// `_XlaMustCompile` covers cannot be compiled.
absl::StatusOr<Refusals> FindCandidates(const Graph& graph, const GraphFacts& facts,
                                        const OpRegistry& registry, const ClusterOptions& options);

}  // namespace frit
