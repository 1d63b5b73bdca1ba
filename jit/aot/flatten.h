#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "jit/session/session.h"
#include "runtime/resources/variable.h"

namespace frit::aot {

// All of a call as one graph that can be lowered. Its arguments are the call's feeds, and then the
// handles of its variables.
struct FlatCall {
  struct UsedVariable {
    const Node* node;  // In the call's graph: the first that gives its handle.
    RefPtr<Variable> variable;
  };

  Graph graph;
  std::vector<UsedVariable> variables;
  std::vector<bool> is_planned_for;  // By feed: whether a cluster wants its value when planning.
};

// Joins the call's clusters and what lies between them. Clustering has by then raised control flow,
// and found a reason for each node that cannot be compiled. Fails, naming those nodes, if there are
// any.
absl::StatusOr<FlatCall> Flatten(Session& session, const Call& call);

// Whether a variable's node is that of a random op's hidden counter.
bool IsRandomState(const Node& node);

}  // namespace frit::aot
