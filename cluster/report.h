#pragma once

#include <string>
#include <vector>

namespace frit {

struct ClusterSummary {
  std::string name;                // The launch node's.
  std::vector<std::string> nodes;  // In topological order. A Const may be in several clusters.
  int constants = 0;
  int arguments = 0;
  int resources = 0;
  int results = 0;
};

// Why a node stayed out of every cluster.
struct Refusal {
  std::string node;
  std::string op;
  std::string reason;
  bool holds_up_control_flow = false;  // It says why a whole loop or conditional stayed out.
};

// Each node of the graph as it came is either clustered or refused.
struct ClusterReport {
  int nodes = 0;
  int nodes_clustered = 0;
  std::vector<ClusterSummary> clusters;
  std::vector<Refusal> refusals;
};

}  // namespace frit
