#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "jit/embed/xla_calls.h"
#include "jit/engine/engine.h"

namespace frit {

// See FritRewriteOptions.
struct EmbeddedRewriteOptions {
  std::vector<std::string> fetches;
  std::vector<std::string> preserved;
  bool values_only = false;
  bool placed_only = false;
  bool defers_loops = false;
  bool may_run_in_parts = false;
  bool keeps_counters = false;
  bool serves_gpu = false;
  std::function<bool(const std::string& op)> never_waits;         // May be empty.
  std::function<PartialShape(const std::string& node)> shape_of;  // Likewise.
  FunctionFinder find_function;                                   // Likewise.
};

struct EmbeddedGraph {
  std::string graph_def;
  int launches = 0;
};

// Clusters a binary GraphDef for another executor. Gives nothing if no cluster comes of it.
absl::StatusOr<std::optional<EmbeddedGraph>> RewriteEmbedded(Engine& engine,
                                                             absl::string_view graph_def,
                                                             const EmbeddedRewriteOptions& options);

}  // namespace frit
