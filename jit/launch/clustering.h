#pragma once

#include <string>

#include "cluster/analysis/options.h"
#include "cluster/report.h"
#include "codegen/target/dump_sink.h"
#include "jit/engine/options/flags.h"
#include "jit/engine/reporting/stats.h"

// Between an engine and the clustering of a graph, for both executors.

namespace frit {

class Graph;

ClusterOptions OptionsFor(const ClusterFlags& flags);

void CountClusters(const ClusterReport& report, Stats& stats);

// Writes the graph as text, unless the sink is empty.
void DumpGraph(const DumpSink& dump, const std::string& name, const Graph& graph);

}  // namespace frit
