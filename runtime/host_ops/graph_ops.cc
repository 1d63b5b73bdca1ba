// The ops that make up a graph's boundary and its control flow. The executor runs them itself.

#include "absl/strings/substitute.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/host_kernel.h"

namespace frit {
namespace {

absl::Status FailUnfed(const Node& node, KernelContext&) {
  return InvalidArgument("this placeholder must be fed a ", DTypeName(node.output_types[0]),
                         " tensor of shape ", node.attr<PartialShape>("shape").ToString());
}

absl::Status DeclaredShape(const Node& node, std::span<const StaticValue>,
                           std::span<StaticValue> outputs) {
  outputs[0].shape = node.attr<PartialShape>("shape");
  return absl::OkStatus();
}

absl::Status ShapeOfFirstInput(const Node&, std::span<const StaticValue> inputs,
                               std::span<StaticValue> outputs) {
  for (StaticValue& output : outputs) output.shape = inputs[0].shape;
  return absl::OkStatus();
}

// `prefix` and `ref` spell either the plain ops or their variants for references.
void AddRoutingOps(OpRegistry& registry, absl::string_view prefix, absl::string_view ref) {
  const auto add = [&](absl::string_view signature) -> OpDef& {
    return registry.Add(absl::Substitute(signature, prefix, ref));
  };
  add("$0Switch($1 data: T, pred: bool) -> ($1 output_false: T, $1 output_true: T) {T: type}")
      .infer_shapes = ShapeOfFirstInput;
  add("$0Merge($1 inputs: N * T) -> ($1 output: T, value_index: i32) {T: type, N: int}");
  add("$0Enter($1 data: T) -> ($1 output: T) {T: type, frame_name: string, "
      "is_constant: bool = false, parallel_iterations: int = 10}")
      .infer_shapes = ShapeOfFirstInput;
  add("$0Exit($1 data: T) -> ($1 output: T) {T: type}");
  add("$0NextIteration($1 data: T) -> ($1 output: T) {T: type}");
}

}  // namespace

void RegisterGraphOps(OpRegistry& registry) {
  registry.Add("stateful _Arg() -> (output: T) {T: type, index: int}");
  registry.Add("stateful _Retval(input: T) -> () {T: type, index: int}");
  for (const char* name : {"Placeholder", "PlaceholderV2"}) {
    registry
        .Add(absl::StrCat(name, "() -> (output: dtype) {dtype: type, shape: shape = unknown}"),
             CheapHostKernel(FailUnfed))
        .infer_shapes = DeclaredShape;
  }

  AddRoutingOps(registry, "", "");
  AddRoutingOps(registry, "Ref", "ref");
  registry
      .Add(
          "_SwitchN(data: T, output_index: i32) -> (outputs: num_outs * T) "
          "{num_outs: int, T: type}")
      .infer_shapes = ShapeOfFirstInput;
  registry.Add("LoopCond(input: bool) -> (output: bool)").infer_shapes = ShapeOfFirstInput;
  registry.Add("ControlTrigger() -> ()");
}

}  // namespace frit
