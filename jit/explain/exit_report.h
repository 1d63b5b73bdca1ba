#pragma once

#include "absl/functional/function_ref.h"
#include "cluster/launch_node.h"
#include "cluster/report.h"
#include "jit/engine/front_end.h"
#include "jit/engine/options/flags.h"

// What --report writes when the process exits: the counters, and what became of each graph.

namespace frit {

struct Explanation;

// Acts on --report and --perf_map. Naming the same destination again changes nothing.
void StartDiagnostics(const Flags& flags);

// These do nothing unless a report was asked for. `graph` was clustered as `report` says.
void ReportGraph(const Graph& graph, const ClusterReport& report, const OpRegistry& registry);
void ReportProgram(const Cluster& cluster, const Program& program);
std::shared_ptr<TimeSpent> ReportedTimeOf(const Cluster& cluster);

// The same for a program that is no graph. `explain` is called only if a report was asked for.
// Its clusters' keys stand for them.
void ReportExplanation(absl::FunctionRef<Explanation()> explain);
void ReportProgramByKey(size_t key, const Program& program);
std::shared_ptr<TimeSpent> ReportedTimeByKey(size_t key);

}  // namespace frit
