#include "jit/launch/clustering.h"

#include "runtime/formats/graph_def.h"

namespace frit {

ClusterOptions OptionsFor(const ClusterFlags& flags) {
  const auto& [mode, least, most, only, excluded, fuel] = flags;
  return {.mode = mode,
          .min_cluster_size = least,
          .max_cluster_size = most,
          .ops_to_cluster = only,
          .excluded_ops = excluded,
          .fuel = fuel};
}

void CountClusters(const ClusterReport& report, Stats& stats) {
  stats.Add(Counter::kNodes, report.nodes);
  stats.Add(Counter::kNodesClustered, report.nodes_clustered);
  stats.Add(Counter::kClusters, std::ssize(report.clusters));
}

void DumpGraph(const DumpSink& dump, const std::string& name, const Graph& graph) {
  if (!dump) return;
  const absl::StatusOr<std::string> text = SerializeGraphDef(graph, Encoding::kText);
  dump(name, text.ok() ? *text : text.status().ToString());
}

}  // namespace frit
