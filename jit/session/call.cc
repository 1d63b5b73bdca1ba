#include "jit/session/call.h"

#include "absl/container/inlined_vector.h"
#include "runtime/base/status.h"
#include "runtime/device/device.h"

namespace frit {

absl::Status CheckType(const char* role, const std::string& name, DType dtype,
                       const PartialShape& shape, const Tensor& value) {
  if (value.dtype() == dtype && shape.Accepts(value.shape())) return absl::OkStatus();
  return InvalidArgument("the ", role, " '", name, "' must be ", DTypeName(dtype),
                         shape.dims ? shape.ToString() : "", ", but is ", value.TypeToString());
}

absl::StatusOr<std::unique_ptr<Call>> Call::Create(BoundCall bound, Subgraph subgraph,
                                                   ClusterReport report,
                                                   const KernelEnvironment& environment) {
  std::unique_ptr<Call> call(new Call);
  FRIT_ASSIGN_OR_RETURN(call->executor_, Executor::Create(std::move(subgraph.graph), environment));
  call->bound_ = std::move(bound);
  call->input_types_ = std::move(subgraph.feeds);
  call->report_ = std::move(report);
  return call;
}

absl::Status Call::Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                       const RunContext* context) const {
  FRIT_RETURN_IF_ERROR(CheckCounts(inputs.size(), outputs.size()));
  FRIT_RETURN_IF_ERROR(CheckInputs(inputs));
  absl::InlinedVector<Tensor, 8> arguments;
  arguments.reserve(inputs.size() + bound_.default_inputs.size());
  for (const Tensor* input : inputs) arguments.push_back(*input);
  arguments.insert(arguments.end(), bound_.default_inputs.begin(), bound_.default_inputs.end());

  FRIT_RETURN_IF_ERROR(executor_->Run(arguments, outputs, context));
  for (Tensor& output : outputs) {
    // A feed that passes straight through would otherwise change when its owner reuses it.
    if (output.buffer()->IsBorrowed()) {
      FRIT_ASSIGN_OR_RETURN(output, CloneOnItsDevice(output));
    }
  }
  return absl::OkStatus();
}

absl::Status Call::CheckCounts(size_t inputs, size_t outputs) const {
  if (inputs == bound_.input_names.size() && outputs == output_names().size())
    return absl::OkStatus();
  return InvalidArgument("the call has ", bound_.input_names.size(), " inputs and ",
                         output_names().size(), " outputs, but was run with ", inputs, " and ",
                         outputs);
}

absl::Status Call::CheckInputs(std::span<const Tensor* const> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const StaticValue& expected = input_types_[i];
    FRIT_RETURN_IF_ERROR(
        CheckType("input", bound_.input_names[i], expected.dtype, expected.shape, *inputs[i]));
  }
  return absl::OkStatus();
}

}  // namespace frit
