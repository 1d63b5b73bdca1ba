#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/ops/op_def.h"

namespace frit {

class OpRegistry;

// On an _Arg: the shape that every value fed to it has, which its caller must check.
inline constexpr const char* kArgShapeAttr = "_declared_shape";

struct Feed {
  std::string tensor;
  // Used only where the graph cannot tell: for the output of an op that Frit does not know.
  DType fallback_dtype = DType::kInvalid;
};

struct SubgraphRequest {
  std::vector<Feed> feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
  bool is_upkeep = false;  // Restoring, initialising or saving. See unknown_variables.h.
};

struct Subgraph {
  Graph graph;
  std::vector<StaticValue> feeds;  // The type and shape that the graph demands of each feed.
};

// What one kind of run executes: the nodes that the fetches and targets need, with calls inlined
// and every op resolved. Feed i, which may be any tensor, is _Arg i, even if nothing uses it, and
// fetch i is _Retval i.
//
// Unknown names, placeholders that are needed but not fed, and ops that Frit lacks are errors; the
// last two list them all. `graph` need not be resolved.
absl::StatusOr<Subgraph> ExtractSubgraph(const Graph& graph, const SubgraphRequest& request,
                                         const OpRegistry& registry);

}  // namespace frit
