#include "cluster/raising/wrap_call.h"

#include "absl/strings/str_cat.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/raising/outline.h"

namespace frit {

void WrapCall(Graph& graph, Node& call, FunctionLibrary& library) {
  const auto arguments = call.attr<std::vector<DType>>("Tin");
  const auto results = call.attr<std::vector<DType>>("Tout");
  FunctionDef wrapper{.is_stateful = call.op != "PartitionedCall"};
  FunctionNode& inner = wrapper.nodes.emplace_back("call", call.op, call.device, call.attrs);
  inner.attrs.erase("_class");
  for (const DType type : arguments) {
    inner.inputs.push_back(absl::StrCat("in_", wrapper.inputs.size()));
    wrapper.inputs.push_back({.name = inner.inputs.back(), .type = type});
  }
  for (size_t i = 0; i < results.size(); ++i) {
    wrapper.outputs.push_back({.name = absl::StrCat("out_", i), .type = results[i]});
    wrapper.returns[wrapper.outputs[i].name] = absl::StrCat("call:output:", i);
  }
  const char* op = wrapper.is_stateful ? "Case" : "StatelessCase";
  call.Become(op, {{"Tin", arguments},
                   {"Tout", results},
                   {"branches", std::vector{AddUnderNewName(std::move(wrapper), library)}},
                   {kRaisedAttr, true}});
  Node* selector = graph.AddNode(call.name + "/branch", "Const", {},
                                 {{"dtype", DType::kInt32}, {"value", Tensor::Scalar(int32_t{0})}});
  selector->device = call.device;
  selector->control_inputs = {call.inputs[0].node};  // Which puts it in the call's loop.
  call.inputs.insert(call.inputs.begin(), {selector, 0});
}

}  // namespace frit
