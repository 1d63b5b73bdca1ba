#include "jit/launch/cluster_adapter.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "codegen/from_tensorflow/lowering/lowering_order.h"
#include "jit/explain/exit_report.h"
#include "jit/launch/body_source.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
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

namespace {

// Lowers a graph for any number of signatures.
class BodyLowering {
 public:
  explicit BodyLowering(const Graph& body) : body_(body) {}

  absl::StatusOr<Lowered> Lower(const Signature& signature) {
    std::call_once(once_, [&] { order_ = LoweringOrder::Of(body_); });
    FRIT_RETURN_IF_ERROR(order_.status());
    return LowerGraph(body_, *order_, signature);
  }

 private:
  const Graph& body_;
  std::once_flag once_;
  absl::StatusOr<LoweringOrder> order_;
};

std::string StructureOf(const Graph& body) {
  std::string structure;
  for (const Node* node : body.nodes()) {
    structure += node->op;
    AppendVarint(structure, node->inputs.size());
    for (const Output& input : node->inputs) AppendVarint(structure, input.node->id);
  }
  return structure;
}

}  // namespace

FrontEnd FrontEndOf(std::string name, const Cluster& cluster) {
  const Graph& body = cluster.body;
  return {.name = std::move(name),
          .lower = std::bind_front(&BodyLowering::Lower, std::make_shared<BodyLowering>(body)),
          .must_compile = cluster.must_compile,
          .has_loop = cluster.has_loop,
          .source = std::bind_front(SourceOf, std::cref(body)),
          .structure = std::bind_front(StructureOf, std::cref(body)),
          .on_compiled = std::bind_front(ReportProgram, std::cref(cluster)),
          .time_spent = ReportedTimeOf(cluster)};
}

}  // namespace frit
