#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_kernel.h"

namespace frit::ops {

// Runs a node outside any cluster: lowers it for the shapes at hand, and evaluates that.
absl::StatusOr<std::unique_ptr<OpKernel>> MakeEvaluatorKernel(const Node& node,
                                                              const KernelEnvironment& environment);

}  // namespace frit::ops
