#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/graph_facts.h"
#include "cluster/options.h"

namespace frit {

// Why each node, by id, may not be in a cluster. It is empty for the candidates.
using Refusals = std::vector<std::string>;

// Fails if a node that `_XlaMustCompile` covers cannot be compiled.
absl::StatusOr<Refusals> FindCandidates(const GraphFacts& facts, const ClusterOptions& options);

// Whether the input is the handle of a variable that the op reads or writes.
bool IsVariableInput(const Node& node, int input);

}  // namespace frit
