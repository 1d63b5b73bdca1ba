#pragma once

#include <string>
#include <vector>

#include "cluster/analysis/options.h"
#include "cluster/launch_node.h"
#include "cluster/report.h"
#include "codegen/target/target.h"
#include "jit/engine/front_end.h"
#include "jit/engine/options/flags.h"
#include "jit/engine/reporting/stats.h"

// Between an engine and TensorFlow's graphs, for both executors.

namespace frit {

ClusterOptions OptionsFor(const ClusterFlags& flags);

void CountClusters(const ClusterReport& report, Stats& stats);

// Writes the graph as text, unless the sink is empty.
void DumpGraph(const DumpSink& dump, const std::string& name, const Graph& graph);

// `cluster` must outlive the result.
FrontEnd FrontEndOf(std::string name, const Cluster& cluster);

}  // namespace frit
