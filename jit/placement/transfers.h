#pragma once

#include "absl/status/status.h"
#include "runtime/device/device.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// `device` must outlive the kernels.
void AddTransferOps(OpRegistry& registry, Device& device);

// Makes each copy between the host and the device a node, which all who need that copy share:
//
//   a = launch(x), b = launch(x, a), y = HostOp(b)
//     =>   x' = _FritToDevice(x), a = launch(x'), b = launch(x', a), y = HostOp(_FritToHost(b))
//
// A launch is on the device if its node says so. Its results stay there through Switch, Merge and
// loops. Its constants stay on the host, and its variables move by themselves. Results of the
// graph, predicates and the operands of all other ops come back.
//
// The graph must be resolved, and is again afterwards.
absl::Status InsertTransfers(Graph& graph, const OpRegistry& registry);

// Marks the graph's arguments as ones that may arrive on the device, and its results as ones that
// may stay there. Call it before InsertTransfers.
void OpenBoundaryToDevice(Graph& graph);

}  // namespace frit
