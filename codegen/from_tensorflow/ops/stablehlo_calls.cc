#include "codegen/from_tensorflow/ops/stablehlo_calls.h"

#include "codegen/from_stablehlo/lower_artifact.h"
#include "codegen/from_tensorflow/lowering/op_table.h"
#include "codegen/ir/inline.h"
#include "runtime/base/status.h"

namespace frit::ops {
namespace {

absl::StatusOr<Module> CalledModule(const Node& node) {
  const auto& platforms = node.attr<std::vector<std::string>>("platforms");
  if (!platforms.empty() && std::ranges::count(platforms, "CPU") == 0) {
    return Unimplemented("it was not exported for a CPU");
  }
  if (!node.attr<std::vector<FunctionRef>>("function_list").empty() ||
      node.attr<bool>("has_token_input_output")) {
    return Unimplemented("it calls back into TensorFlow");
  }
  FRIT_ASSIGN_OR_RETURN(const auto artifact,
                        stablehlo::ReadArtifact(node.attr<std::string>("module")));
  FRIT_ASSIGN_OR_RETURN(stablehlo::LoweredArtifact lowered, LowerArtifact(*artifact));
  FRIT_RETURN_IF_ERROR(lowered.status());
  return std::move(lowered.module);
}

std::vector<Operand> LowerCallModule(OpContext& op) {
  const absl::StatusOr<Module> module = CalledModule(op.node());
  ThrowIfError(module.status());
  const Function& callee = module->function;
  Values arguments;
  // A module for several platforms is first told which it is on.
  if (const auto& platforms = op.node().attr<std::vector<std::string>>("platforms");
      platforms.size() > 1 && !callee.parameters().empty()) {
    arguments.push_back(IntegerScalar(op.function(), callee.parameters()[0]->type.dtype,
                                      std::ranges::find(platforms, "CPU") - platforms.begin()));
  }
  for (const Operand& operand : op.operands()) arguments.push_back(ToBoundary(operand));
  const Values results = Inline(op.function(), callee, arguments);
  const std::vector<DType>& types = op.node().output_types;
  Require(results.size() == types.size(), "its module has ", results.size(), " results");
  std::vector<Operand> outputs;
  for (size_t i = 0; i < types.size(); ++i) {
    Require(results[i].dtype() == ElementType(types[i]), "result ", i, " is not of ", types[i]);
    outputs.push_back(FromBoundary(results[i], types[i]));
  }
  return outputs;
}

std::optional<std::string> RefuseCallModule(const Node& node) {
  const absl::Status status = CalledModule(node).status();
  return status.ok() ? std::nullopt : std::optional(std::string(status.message()));
}

}  // namespace

void AddStablehloCalls(OpRegistry& registry) {
  OpTable(registry)
      .AddOnOperands(
          "stateful XlaCallModule(args: Tin) -> (output: Tout) {version: int, module: string, "
          "Tin: list(plain), Tout: list(plain), platforms: list(string) = [], "
          "function_list: list(func) = [], has_token_input_output: bool = false}",
          LowerCallModule)
      .def()
      .refuse_compilation = RefuseCallModule;
}

}  // namespace frit::ops
