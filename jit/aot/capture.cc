#include "jit/aot/capture.h"

#include <utility>

#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "codegen/ir/statements.h"
#include "jit/aot/flatten.h"
#include "runtime/base/status.h"

namespace frit::aot {
namespace {

using Kind = ArgumentSpec::Kind;
using Port = Capture::Port;

absl::Status RequirePlain(const char* role, const std::string& name, DType dtype) {
  if (IsPlain(dtype)) return absl::OkStatus();
  return Unimplemented("the ", role, " '", name, "' is a ", DTypeName(dtype),
                       ", and an ahead-of-time build has only numbers and bools");
}

absl::StatusOr<Port> DescribeVariable(const FlatCall::UsedVariable& used, int64_t position) {
  const Node& node = *used.node;
  Port port{.name = node.name, .is_hidden = IsRandomState(node)};
  FRIT_RETURN_IF_ERROR(RequirePlain("variable", port.name, used.variable->dtype()));
  if (!used.variable->IsInitialized()) {
    return FailedPrecondition("the variable '", port.name,
                              "' has no value to start from: initialise or restore it first "
                              "(--init, --restore)");
  }
  FRIT_ASSIGN_OR_RETURN(port.value, used.variable->Read());
  port.is_unseeded =
      port.is_hidden && node.attr<int64_t>("seed") == 0 && node.attr<int64_t>("seed2") == 0;
  // As Instance starts it for the seed 0, so that the library's bytes and its test are repeatable.
  if (port.is_unseeded) port.value = Tensor::Of<int64_t>({3}, {0, position + 1, 0});
  return port;
}

// Runs on copies of the variables, and fills in the results and the variables' new values.
absl::Status RunUncompiled(Session& session, const Graph& graph, std::vector<Tensor> arguments,
                           Capture& capture) {
  std::vector<RefPtr<Variable>> copies(capture.variables.size());
  for (size_t i = 0; i < copies.size(); ++i) {
    const Port& port = capture.variables[i];
    copies[i] = MakeRef<Variable>(port.name, port.value.dtype());
    FRIT_RETURN_IF_ERROR(copies[i]->Assign(port.value));
    arguments.push_back(AnonymousHandle(port.name, copies[i]));
  }
  KernelEnvironment environment = session.environment();
  environment.optimize_body = nullptr;
  environment.library = graph.library;
  FRIT_ASSIGN_OR_RETURN(const auto executor, Executor::Create(graph.Clone(), environment));
  std::vector<Tensor> results(capture.results.size());
  FRIT_RETURN_IF_ERROR(executor->Run(arguments, results));

  for (size_t i = 0; i < results.size(); ++i) {
    FRIT_RETURN_IF_ERROR(RequirePlain("result", capture.results[i].name, results[i].dtype()));
    capture.results[i].value = std::move(results[i]);
  }
  for (size_t i = 0; i < copies.size(); ++i) {
    FRIT_ASSIGN_OR_RETURN(capture.variables[i].new_value, copies[i]->Read());
  }
  return absl::OkStatus();
}

// Feeds beyond the capture's arguments are the signature's defaults.
std::vector<ArgumentSpec> SpecsOf(const FlatCall& flat, std::span<const Tensor> feeds,
                                  const Capture& capture, bool fixes_flags) {
  std::vector<ArgumentSpec> specs;
  specs.reserve(feeds.size() + capture.variables.size());
  for (size_t i = 0; i < feeds.size(); ++i) {
    const Tensor& feed = feeds[i];
    const bool is_fixed = i >= capture.arguments.size() ||
                          (flat.is_planned_for[i] && (fixes_flags || feed.dtype() != DType::kBool));
    specs.push_back({.kind = is_fixed ? Kind::kConstant : Kind::kTensor,
                     .type = {feed.dtype(), feed.shape()},
                     .constant = is_fixed ? feed : Tensor()});
  }
  for (const Port& variable : capture.variables) {
    specs.push_back({.kind = Kind::kVariable,
                     .type = {variable.value.dtype(), variable.value.shape()},
                     .stable = true,
                     .variable_name = variable.name});
  }
  return specs;
}

// The variables that the graph leaves alone count as weights.
absl::StatusOr<Lowered> Lower(const Graph& graph, std::vector<ArgumentSpec> specs) {
  FRIT_ASSIGN_OR_RETURN(Lowered lowered, LowerGraph(graph, specs));
  if (lowered.boundary.updated_arguments.empty()) return lowered;
  for (const int argument : lowered.boundary.updated_arguments) specs[argument].stable = false;
  return LowerGraph(graph, specs);
}

absl::Status CheckShapesAreFixed(const Capture& capture) {
  const ir::Instructions& results = capture.module.function.results();
  for (size_t i = 0; i < capture.results.size(); ++i) {
    if (!IsOpenEnded(*results[i])) continue;
    return Unimplemented("only a run can tell the length of the result '", capture.results[i].name,
                         "', and an ahead-of-time build has fixed shapes");
  }
  for (const Port& variable : capture.variables) {
    if (variable.successor < 0) continue;
    const Shape& shape = results[variable.successor]->type.shape;
    if (shape == AsIrTensor(variable.value).shape()) continue;
    return Unimplemented("a run changes the shape of the variable '", variable.name,
                         "', and an ahead-of-time build has fixed shapes");
  }
  return absl::OkStatus();
}

void Adopt(Lowered lowered, int feed_count, Capture& capture) {
  const auto port_of = [&](int argument) -> Port& {
    return argument < feed_count ? capture.arguments[argument]
                                 : capture.variables[argument - feed_count];
  };
  int parameter = 0;
  for (const int argument : lowered.boundary.parameter_arguments)
    port_of(argument).parameter = parameter++;
  int result = static_cast<int>(capture.results.size());
  for (const int argument : lowered.boundary.updated_arguments)
    port_of(argument).successor = result++;
  capture.module = std::move(lowered.module);
}

}  // namespace

absl::StatusOr<Capture> CaptureCall(Session& session, const Call& call,
                                    std::span<const Tensor> inputs) {
  FRIT_RETURN_IF_ERROR(call.CheckCounts(inputs.size(), call.output_names().size()));
  FRIT_ASSIGN_OR_RETURN(const FlatCall flat, Flatten(session, call));

  Capture capture;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = call.bound().input_names[i];
    const StaticValue& declared = call.input_types()[i];
    FRIT_RETURN_IF_ERROR(CheckType("input", name, declared.dtype, declared.shape, inputs[i]));
    FRIT_RETURN_IF_ERROR(RequirePlain("input", name, declared.dtype));
    capture.arguments.push_back({name, inputs[i]});
  }
  for (const std::string& name : call.output_names()) capture.results.push_back({name});
  for (const FlatCall::UsedVariable& used : flat.variables) {
    FRIT_ASSIGN_OR_RETURN(Port variable, DescribeVariable(used, std::ssize(capture.variables)));
    capture.variables.push_back(std::move(variable));
  }
  std::vector<Tensor> feeds(inputs.begin(), inputs.end());
  feeds.insert(feeds.end(), call.bound().default_inputs.begin(), call.bound().default_inputs.end());
  FRIT_RETURN_IF_ERROR(RunUncompiled(session, flat.graph, feeds, capture));

  // A launch has a plan for each value of a fed flag. A library would rather have both branches.
  absl::StatusOr<Lowered> lowered =
      Lower(flat.graph, SpecsOf(flat, feeds, capture, /*fixes_flags=*/false));
  if (!lowered.ok())
    lowered = Lower(flat.graph, SpecsOf(flat, feeds, capture, /*fixes_flags=*/true));
  FRIT_RETURN_IF_ERROR(Annotate(lowered.status(), "the graph cannot be compiled as a whole"));
  Adopt(*std::move(lowered), static_cast<int>(feeds.size()), capture);
  FRIT_RETURN_IF_ERROR(CheckShapesAreFixed(capture));
  return capture;
}

}  // namespace frit::aot
