#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "runtime/graph/graph.h"

namespace frit {

// What another executor needs of a graph, noted before the rewrite and checked after it.
class GraphContract {
 public:
  using Names = absl::flat_hash_set<std::string>;

  // Takes a resolved graph. The nodes in `run` need only keep their names.
  GraphContract(const Graph& graph, const Names& fed, const Names& fetched, const Names& run);

  // Fails unless the nodes that are named are there with all their outputs, every edge has a source
  // and stays within its loop, and no node lacks a device where each had one.
  absl::Status Check(const Graph& rewritten) const;

 private:
  struct Endpoint {
    std::string op;
    bool keeps_op = false;
    int outputs = 0;
  };

  absl::flat_hash_map<std::string, Endpoint> endpoints_;
  bool is_placed_;
};

// Whether every node has its full device, but for those that TensorFlow places later. A user's own
// device scopes name no job, or miss the graph's placeholders.
bool IsPlaced(const Graph& graph);

}  // namespace frit
