#include "cluster/raising/lift.h"

#include <utility>

#include "cluster/analysis/calls.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/raising/outline.h"
#include "codegen/from_tensorflow/control_flow/control_flow.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"
#include "runtime/transforms/inline_calls.h"

namespace frit {
namespace {

std::vector<FunctionRef*> FunctionsOf(Node& call) {
  std::vector<FunctionRef*> functions;
  for (auto& [name, value] : call.attrs) {
    if (auto* function = std::get_if<FunctionRef>(&value)) functions.push_back(function);
    if (auto* list = std::get_if<std::vector<FunctionRef>>(&value)) {
      for (FunctionRef& function : *list) functions.push_back(&function);
    }
  }
  return functions;
}

class Lifter {
 public:
  Lifter(FunctionLibrary& library, const OpRegistry& registry, bool expose_counters)
      : library_(library), registry_(registry), expose_counters_(expose_counters) {}

  absl::StatusOr<std::vector<Node*>> Lift(Graph& graph, Node& call) {
    auto& types = std::get<std::vector<DType>>(call.attrs.at(IsLoop(call) ? "T" : "Tin"));
    const std::vector<FunctionRef*> functions = FunctionsOf(call);
    std::vector<FunctionBody> bodies(functions.size());
    for (size_t f = 0; f < functions.size(); ++f) {
      FRIT_ASSIGN_OR_RETURN(bodies[f], LiftIntoBody(*functions[f], graph));
      if (bodies[f].arguments.size() != types.size()) return InvalidArgument("it does not fit");
    }
    std::vector<Node*> lifted;
    std::vector<Outline> outlines(functions.size());
    for (size_t f = 0; f < functions.size(); ++f) {
      outlines[f] = TakeHandles(bodies[f], graph, lifted);
    }
    if (lifted.empty()) return lifted;

    for (Node* handle : lifted) call.inputs.push_back({handle, 0});
    types.insert(types.end(), lifted.size(), DType::kResource);
    for (size_t f = 0; f < functions.size(); ++f) {
      const bool is_loop_body = functions[f] == call.FindAttr<FunctionRef>("body");
      *functions[f] = Rebuild(bodies[f], std::move(outlines[f]), types, is_loop_body);
    }
    call.attrs.erase("output_shapes");
    call.attrs.erase("_output_shapes");
    call.def = nullptr;
    return lifted;
  }

 private:
  absl::StatusOr<FunctionBody> LiftIntoBody(const FunctionRef& function, const Graph& caller) {
    FRIT_ASSIGN_OR_RETURN(FunctionBody body, PrepareFunction(function, caller.library, registry_));
    FRIT_RETURN_IF_ERROR(RequireAllResolved(body.graph));
    if (expose_counters_) FRIT_RETURN_IF_ERROR(ExposeRandomCounters(body.graph, registry_));
    for (Node* node : std::vector(body.graph.nodes())) {
      if (IsCall(*node)) FRIT_RETURN_IF_ERROR(Lift(body.graph, *node).status());
    }
    FRIT_RETURN_IF_ERROR(ResolveOps(body.graph, registry_));
    return body;
  }

  // Copies each handle into `graph`, and leaves in its place an Identity of a new parameter.
  Outline TakeHandles(FunctionBody& body, Graph& graph, std::vector<Node*>& lifted) const {
    Outline outline;
    for (Node* node : std::vector(body.graph.nodes())) {
      if (node->op == kArgOp || node->op == kRetvalOp) continue;
      outline.nodes.push_back(node);
      if (!IsCounterHandle(*node)) continue;
      const Output parameter{body.graph.AddNode("lifted", kArgOp), 0};
      outline.parameters[parameter] = static_cast<int>(body.arguments.size() + lifted.size());
      lifted.push_back(graph.AddNode(node->name, node->op, {}, node->attrs));
      lifted.back()->device = node->device;
      node->Become("Identity", {{"T", DType::kResource}});
      node->inputs = {parameter};
      node->def = registry_.Find(node->op);
    }
    return outline;
  }

  FunctionRef Rebuild(FunctionBody& body, Outline outline, std::span<const DType> types,
                      bool is_loop_body) {
    for (int i = 0; i < std::ssize(body.arguments); ++i) {
      outline.parameters[{body.arguments[i], 0}] = i;
    }
    std::vector<DType> result_types;
    for (const Node* result : body.results) {
      outline.results.push_back(result->inputs[0]);
      result_types.push_back(result->attr<DType>("T"));
    }
    for (size_t i = body.arguments.size(); is_loop_body && i < types.size(); ++i) {
      outline.results.push_back({body.graph.AddNode("passed", kArgOp), 0});
      outline.parameters[outline.results.back()] = static_cast<int>(i);
      result_types.push_back(types[i]);
    }
    return AddFunction(outline, types, result_types, library_);
  }

  FunctionLibrary& library_;
  const OpRegistry& registry_;
  const bool expose_counters_;
};

}  // namespace

bool IsCounterHandle(const Node& node) {
  return node.inputs.empty() && node.output_types == std::vector{DType::kResource} &&
         node.attrs.contains("seed2");
}

absl::StatusOr<std::vector<Node*>> LiftCounters(Graph& graph, Node& call, FunctionLibrary& library,
                                                const OpRegistry& registry, bool expose_counters) {
  FRIT_RETURN_IF_ERROR(CheckNest(call, &library));
  return Lifter(library, registry, expose_counters).Lift(graph, call);
}

}  // namespace frit
