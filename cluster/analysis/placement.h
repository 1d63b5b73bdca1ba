#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/analysis/options.h"
#include "runtime/graph/graph.h"

namespace frit {

// The scope and devices of a node, or of the nodes in a cluster. An empty member goes with any
// other, so one CPU may mix with one accelerator, but two of a kind never do.
struct Placement {
  // Takes a candidate.
  static Placement Of(const Node& node, const ClusterOptions& options);

  // Nothing if they may not share a cluster.
  std::optional<Placement> Join(const Placement& other) const;

  auto operator<=>(const Placement&) const = default;

  std::string scope;
  std::string part;  // See FindParts.
  std::string task;  // "/job:worker/task:1".
  std::string host;
  std::string accelerator;
};

// By node id, the one part of a DynamicPartition that the node works on, if there is just one. Each
// part has a size of its own, so a cluster of several would meet new combinations for ever.
std::vector<std::string> FindParts(std::span<Node* const> order);

// Whether the node's device is a CPU, or is not given.
bool IsOnHost(const Node& node);
bool IsOnGpu(const Node& node);

// Whether its device is in one of these jobs or tasks, or names none, or `tasks` is empty.
bool IsInTasks(const Node& node, std::span<const std::string> tasks);

// The device for a node that stands for these: an accelerator's if there is one.
std::string DeviceOf(std::span<Node* const> members);

}  // namespace frit
