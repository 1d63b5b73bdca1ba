#include "tests/support/runtime/graph_runner.h"

#include <algorithm>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/host_ops/host_ops.h"
#include "runtime/resources/variable.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {
namespace {

absl::Status Forward(const Node& node, KernelContext& context) {
  std::ranges::move(context.inputs, context.outputs.begin());
  if (node.op == "Const") context.outputs[0] = node.attr<Tensor>("value");
  return absl::OkStatus();
}

absl::Status Arithmetic(const Node& node, KernelContext& context) {
  const int32_t x = context.inputs[0].elements<int32_t>()[0];
  const int32_t y = context.inputs[1].elements<int32_t>()[0];
  context.outputs[0] = node.op == "Less" ? Tensor::Scalar(x < y) : Tensor::Scalar(x + y);
  return absl::OkStatus();
}

absl::Status AccessVariable(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(context.inputs[0]));
  if (node.op == "AssignVariableOp") return variable->Assign(context.inputs[1]);
  FRIT_ASSIGN_OR_RETURN(const Tensor value, variable->Read());
  if (node.op == "AssignAddVariableOp") {
    return variable->Assign(
        Tensor::Scalar<int32_t>(value.IntegerAt(0) + context.inputs[1].IntegerAt(0)));
  }
  context.outputs[0] = value;
  return absl::OkStatus();
}

}  // namespace

GraphRunner::GraphRunner(void (*add_ops)(OpRegistry&), int threads) : host_(threads) {
  RegisterHostOps(registry_);
  add_ops(registry_);
}

void GraphRunner::AddScalarOps(OpRegistry& registry) {
  for (const char* signature :
       {"Const() -> (output: dtype) {value: tensor, dtype: type}",
        "Identity(input: T) -> (output: T) {T: type}",
        "IdentityN(input: T) -> (output: T) {T: list(type)}", "NoOp() -> ()"}) {
    registry.Add(signature, CheapHostKernel(Forward));
  }
  registry.Add("AddV2(x: i32, y: i32) -> (z: i32)", HostKernel(Arithmetic));
  registry.Add("Less(x: i32, y: i32) -> (z: bool)", HostKernel(Arithmetic));
  for (const char* signature :
       {"stateful ReadVariableOp(read v: resource) -> (value: i32)",
        "stateful AssignVariableOp(write v: resource, value: i32) -> ()",
        "stateful AssignAddVariableOp(modify v: resource, value: i32) -> ()"}) {
    registry.Add(signature, CheapHostKernel(AccessVariable));
  }
}

absl::StatusOr<std::unique_ptr<Executor>> GraphRunner::Build(absl::string_view graph) {
  return Executor::Create(ResolvedGraphFromText(graph, registry_), environment_);
}

absl::StatusOr<std::vector<Tensor>> GraphRunner::Run(absl::string_view graph,
                                                     const std::vector<std::string>& arguments,
                                                     const RunContext* context) {
  FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<Executor> executor, Build(graph));
  return Run(*executor, arguments, context);
}

absl::StatusOr<std::vector<Tensor>> GraphRunner::Run(Executor& executor,
                                                     const std::vector<std::string>& arguments,
                                                     const RunContext* context) {
  std::vector<Tensor> inputs;
  inputs.reserve(arguments.size());
  for (const std::string& text : arguments) inputs.push_back(TensorFromText(text));
  std::vector<Tensor> results(std::ranges::count(executor.graph().nodes(), kRetvalOp, &Node::op));
  FRIT_RETURN_IF_ERROR(executor.Run(inputs, results, context));
  return results;
}

}  // namespace frit
