#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/report.h"
#include "jit/profile/kernel_summary.h"

namespace frit {

class OpRegistry;
struct ProfileData;

// What the JIT made of one graph.
struct Explanation {
  // Of the graph as it was before clustering. A constant appears once for each cluster that has it.
  struct Vertex {
    std::string name;
    std::string op;
    int cluster = -1;
    int refusal = -1;  // In `report`, for one outside clusters.
    std::vector<int> inputs;
    std::vector<int> control_inputs;
  };
  struct ClusterDetail {
    ClusterSummary summary;
    size_t key = 0;
    std::map<std::string, int> ops;
    std::vector<std::string> inputs;
    std::vector<std::string> variables_read;  // And not written.
    std::vector<std::string> variables_written;
    std::vector<std::string> results;
    int64_t plans = 0;  // Zero if they were not counted, and then so are the next three.
    int64_t launches = 0;
    double running_ms = 0;
    double compiling_ms = 0;
    std::vector<KernelSummary> kernels;  // In the order in which they run.
  };
  // Refusals whose reasons differ only in the names that they quote.
  struct ReasonGroup {
    std::string reason;  // The first's.
    std::map<std::string, int> ops;
    std::vector<std::string> nodes;
    int between_clusters = 0;  // Those that take a cluster's result, and feed a cluster.
    int working = 0;           // Those that do more than hand a value on.
  };

  std::string title;
  ClusterReport report;
  std::vector<Vertex> vertices;
  std::vector<ClusterDetail> clusters;
  std::vector<ReasonGroup> reasons;  // The costliest first.
  int64_t steps = 0;                 // Over which the kernels' times add up; zero without times.
};

// `graph` is resolved, and was clustered as `report` says. It has no kernels yet.
absl::StatusOr<Explanation> Explain(std::string title, const Graph& graph, ClusterReport report,
                                    const OpRegistry& registry);

// Of a program that is no graph, and so has no vertices.
Explanation Explain(std::string title, ClusterReport report,
                    std::vector<Explanation::ClusterDetail> clusters);

// Gives each cluster the kernels that ran. Clusters inside functions and loops that stayed out are
// added, with nothing but their kernels.
void AddKernels(const ProfileData& profile, Explanation& explanation);

std::string ExplanationText(const Explanation& explanation);

}  // namespace frit
