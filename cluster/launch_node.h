#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/report.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_registry.h"

namespace frit {

inline constexpr const char* kLaunchOp = "_FritLaunch";

// Defines the op that stands for a cluster. Without a kernel, graphs can be rewritten but not run.
OpDef& AddLaunchOp(OpRegistry& registry, KernelFactory make_kernel = {});

// What a launch node runs. The node's input i is the body's _Arg i, and its output i is the body's
// _Retval i. The inputs are, in this order:
//
//   constants  plain tensors whose values the lowering needs, so that they are part of a signature;
//   arguments  plain tensors;
//   resources  handles of variables, of which several may turn out to be the same.
//
// Results are plain tensors. The body's nodes have their original names, and an Executor can run
// it as it is: that is the uncompiled fallback.
struct Cluster {
  Graph body;
  int num_constants = 0;
  int num_arguments = 0;
  std::vector<bool> writes_resource;  // One for each resource. Derived from the body on decoding.
  // All its nodes are marked `_XlaMustCompile`: a failure to compile is an error, and there is no
  // fallback.
  bool must_compile = false;

  bool has_loop = false;  // Derived from the body on decoding.

  int num_resources() const { return static_cast<int>(writes_resource.size()); }
  int num_inputs() const { return num_constants + num_arguments + num_resources(); }
};

// Leaves the name empty.
ClusterSummary Summarize(const Cluster& cluster);

// The attributes of a launch node for `cluster`. The body travels as
// versioned bytes, except for large constants, which keep their buffers in a list of tensors.
absl::StatusOr<AttrMap> EncodeLaunch(Cluster cluster);

// Takes a resolved launch node, and gives a checked and resolved body, with the functions that it
// calls.
absl::StatusOr<Cluster> DecodeLaunch(const Node& launch, const OpRegistry& registry);

// For when a cluster fails to compile: its body, marked so that clustering it again leaves out the
// loop or conditional that `failure` blames, to compile what is around and inside that. Without
// one, it parts the nodes that must be compiled from the rest. Nothing if neither would help.
std::optional<Graph> BodyToRetry(const Cluster& cluster, const absl::Status& failure);

}  // namespace frit
