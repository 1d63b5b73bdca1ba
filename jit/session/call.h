#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cluster/report.h"
#include "jit/session/call_spec.h"
#include "runtime/exec/executor.h"
#include "runtime/ops/op_def.h"

namespace frit {

// Fails, saying what the `role` called `name` must be, unless `value` has this type and shape.
absl::Status CheckType(const char* role, const std::string& name, DType dtype,
                       const PartialShape& shape, const Tensor& value);

// One way of running a session, ready to run. Thread-safe.
class Call {
 public:
  // `subgraph` is what `bound` asks for, clustered as `report` says.
  static absl::StatusOr<std::unique_ptr<Call>> Create(BoundCall bound, Subgraph subgraph,
                                                      ClusterReport report,
                                                      const KernelEnvironment& environment);

  const BoundCall& bound() const { return bound_; }
  // What the graph demands of each of `bound().input_names`, and then of each default input.
  const std::vector<StaticValue>& input_types() const { return input_types_; }
  const std::vector<std::string>& output_names() const { return bound_.output_names; }
  const Graph& graph() const { return executor_->graph(); }
  const ClusterReport& report() const { return report_; }

  absl::Status CheckCounts(size_t inputs, size_t outputs) const;
  // Outputs may share memory with inputs and variables, but never with borrowed memory.
  absl::Status Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                   const RunContext* context = nullptr) const;

 private:
  Call() = default;

  absl::Status CheckInputs(std::span<const Tensor* const> inputs) const;

  std::unique_ptr<Executor> executor_;
  BoundCall bound_;
  std::vector<StaticValue> input_types_;
  ClusterReport report_;
};

}  // namespace frit
