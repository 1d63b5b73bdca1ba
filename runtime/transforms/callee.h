#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "runtime/functions/function_library.h"

namespace frit {

// A small file can describe exponentially many calls, so what they expand to has a limit.
absl::Status CheckInlinedSize(int64_t nodes);

// A function that is ready to be copied into its callers.
struct Callee {
  const FunctionDef* def = nullptr;
  FunctionBody body;           // Pruned to its results and effects.
  std::vector<Node*> order;    // Topological.
  std::vector<Node*> effects;  // Control returns and stateful nodes.
  // Whether every result depends on every effect already.
  bool results_follow_effects = false;
  // The rest is by node id.
  std::vector<const Callee*> nested;  // Null for nodes that are no calls.
  std::vector<bool> under_control_flow;

  // With nested calls counted in.
  int64_t inlined_size = 0;
  bool guessed_outputs = false;

  std::vector<Node*> Roots() const;  // Arguments, results and effects.
};

// By node id: whether a Switch or an Enter comes before the node, so that it may be dead or in a
// loop's frame. `order` is topological.
std::vector<bool> FindNodesUnderControlFlow(const std::vector<Node*>& order);

// Instantiates each function of a library once, however often it is called.
class CalleeCache {
 public:
  CalleeCache(std::shared_ptr<const FunctionLibrary> library, const OpRegistry& registry)
      : library_(std::move(library)), registry_(registry) {}

  // Null if `node` is no call. Recursion is an error.
  absl::StatusOr<const Callee*> CalledBy(const Node& node);
  absl::StatusOr<Callee*> Get(const FunctionRef& function);

 private:
  absl::Status Analyze(Callee& callee);
  bool IsStateful(const Node& node) const;

  std::shared_ptr<const FunctionLibrary> library_;
  const OpRegistry& registry_;
  std::deque<Callee> callees_;
  absl::flat_hash_map<std::string, Callee*> without_attrs_;
  std::vector<std::string> call_stack_;
  int64_t instantiated_nodes_ = 0;
};

}  // namespace frit
