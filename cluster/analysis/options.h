#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>
#include "runtime/base/cluster_mode.h"

namespace frit {

struct ClusterOptions {
  ClusterMode mode = ClusterMode::kOn;

  // The minimum does not count constants, identities and no-ops, and explicit requests waive it.
  int min_cluster_size = 1;
  int max_cluster_size = std::numeric_limits<int>::max();

  std::vector<std::string> ops_to_cluster;  // Empty allows all.
  std::vector<std::string> excluded_ops;
  // How many nodes may become candidates, in topological order. For bisecting.
  int64_t fuel = std::numeric_limits<int64_t>::max();

  // Names of nodes that stay as they are, so that they can still be fed, fetched or run.
  std::vector<std::string> keep;
  std::map<std::string, const char*> why_kept;  // For those that have another reason.
  // Names of nodes that are only fetched or run. They may be clustered, and a node of the same
  // name then forwards the launch's results.
  std::vector<std::string> fetches;

  // Whether another executor, such as TensorFlow's, will run the graph. Random ops then stay out,
  // because a launch could not share their counters.
  bool foreign_executor = false;
  // Unless that executor keeps a counter for each one in a launch. See HasKeptCounter.
  bool keeps_counters = false;
  // Whether that executor's GPUs are served, and its CPU left alone.
  bool on_foreign_gpu = false;
  // The jobs or tasks that can run a launch, such as "/job:worker/task:1". Empty allows all.
  std::vector<std::string> tasks;

  // Whether an op that Frit does not know is sure never to wait for another node. May be empty.
  std::function<bool(const std::string& op)> never_waits;
  // Names of kept nodes that may be fed only after some fetch has been made, as in a partial run.
  std::vector<std::string> late_feeds;
  // Names of calls that the executor would give to XLA, and that may be clustered instead. A
  // cluster's fallback still makes the call.
  std::vector<std::string> xla_calls;

  const char* WhyKept(const std::string& node) const {
    const auto found = why_kept.find(node);
    return found == why_kept.end() ? "it may be fed or run by name" : found->second;
  }
};

}  // namespace frit
