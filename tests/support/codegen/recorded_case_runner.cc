#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "codegen/from_tensorflow/ops/solvers.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/host_ops/host_ops.h"
#include "runtime/ops/op_kernel.h"
#include "runtime/ops/op_registry.h"
#include "runtime/program/float_mode.h"
#include "runtime/resources/variable.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/recorded_cases.h"

namespace frit {
namespace {

using Outcome = RecordedCase::Outcome;

// The case's node, between _Arg and _Retval nodes.
absl::StatusOr<Graph> MakeGraph(const RecordedCase& recorded, const OpRegistry& registry) {
  Graph graph;
  Node* node = graph.AddNode("node", recorded.op, {}, recorded.attrs);
  for (const RecordedCase::Input& input : recorded.inputs) {
    const AttrMap attrs = {{"T", input.is_variable ? DType::kResource : input.dtype},
                           {"index", std::ssize(node->inputs)}};
    node->inputs.push_back({graph.AddNode("input", kArgOp, {}, attrs), 0});
  }
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  if (node->def == nullptr) return InvalidArgument(node->unresolved_reason);
  for (int i = 0; i < std::ssize(node->output_types); ++i) {
    graph.AddNode("output", kRetvalOp, {{node, i}},
                  {{"T", node->output_types[i]}, {"index", int64_t{i}}});
  }
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  return graph;
}

absl::StatusOr<Tensor> MakeVariable(const RecordedCase::Input& input, int position,
                                    ResourceManager& resources) {
  const ResourceHandle slot =
      resources.Slot("", absl::StrCat("v", input.alias_of < 0 ? position : input.alias_of));
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, slot->GetOrCreate<Variable>([&] {
    return RefPtr<Resource>(MakeRef<Variable>(slot->name(), input.dtype));
  }));
  if (input.value.valid()) FRIT_RETURN_IF_ERROR(variable->Assign(input.value));
  return Tensor::Scalar(slot);
}

ArgumentSpec Describe(const RecordedCase::Input& input, InputUse use) {
  using Kind = ArgumentSpec::Kind;
  return {.kind = input.is_variable            ? Kind::kVariable
                  : use == InputUse::kConstant ? Kind::kConstant
                                               : Kind::kTensor,
          .type = {input.dtype, input.value.shape()},
          .constant = input.value,
          .initialized = input.value.valid(),
          .alias_of = input.alias_of};
}

Signature SignatureOf(const Graph& graph, std::span<const RecordedCase::Input> inputs) {
  const Node& node = *graph.FindNode("node");
  Signature signature;
  for (int i = 0; i < std::ssize(inputs); ++i)
    signature.push_back(Describe(inputs[i], node.def->InputArg(node, i).use));
  return signature;
}

// Goes by the case and the host's own table, and not by what the lowerings say of themselves.
bool MayStayUncompiled(const RecordedCase& recorded, const OpRegistry& registry) {
  static const OpRegistry* const kHostOps = [] {
    auto* ops = new OpRegistry;
    RegisterHostOps(*ops);
    return ops;
  }();
  if (kHostOps->Find(recorded.op) != nullptr) return true;
  const absl::StatusOr<Graph> graph = MakeGraph(recorded, registry);
  if (!graph.ok()) return recorded.error != absl::StatusCode::kOk;
  const Node& node = *graph->FindNode("node");
  if (node.attrs.contains("seed2")) return true;
  const auto is_plain = [](const RecordedCase::Input& input) { return IsPlain(input.dtype); };
  return !std::ranges::all_of(recorded.inputs, is_plain) ||
         !std::ranges::all_of(node.output_types, IsPlain);
}

// One launch, which leaves the variables' new values in `inputs`.
absl::StatusOr<std::vector<Tensor>> Launch(const Graph& graph,
                                           std::vector<RecordedCase::Input>& inputs,
                                           const Backend& backend, KernelsByText& kernels) {
  const Node& node = *graph.FindNode("node");
  FRIT_ASSIGN_OR_RETURN(Lowered lowered, LowerGraph(graph, SignatureOf(graph, inputs)));
  std::vector<Tensor> results(lowered.module.function.results().size());
  FRIT_ASSIGN_OR_RETURN(const auto executable,
                        BuildExecutable({std::move(lowered.module.function)}, backend, &kernels));

  std::vector<Tensor> arguments(lowered.boundary.parameter_arguments.size());
  std::vector<const Tensor*> pointers;
  for (size_t i = 0; i < arguments.size(); ++i) {
    FRIT_ASSIGN_OR_RETURN(
        arguments[i],
        TransferTo(backend.device(),
                   AsIrTensor(inputs[lowered.boundary.parameter_arguments[i]].value)));
    pointers.push_back(&arguments[i]);
  }
  FRIT_RETURN_IF_ERROR(executable->Run(pointers, results));

  const size_t outputs = node.output_types.size();
  for (size_t i = 0; i < results.size(); ++i) {
    FRIT_ASSIGN_OR_RETURN(const Tensor on_host, TransferToHost(results[i]));
    if (i < outputs) {
      results[i] = FromIrTensor(on_host, node.output_types[i]);
    } else {
      RecordedCase::Input& variable = inputs[lowered.boundary.updated_arguments[i - outputs]];
      variable.value = FromIrTensor(on_host, variable.dtype);
    }
  }
  results.resize(outputs);
  return results;
}

}  // namespace

RecordedCaseRunner::RecordedCaseRunner() : registry_(std::make_unique<OpRegistry>()) {
  RegisterHostOps(*registry_);
  RegisterLoweredOps(*registry_);
  ops::AddSolverLowerings(*registry_);
}

RecordedCaseRunner::~RecordedCaseRunner() = default;

absl::StatusOr<Outcome> RecordedCaseRunner::RunUncompiled(const RecordedCase& recorded) const {
  FRIT_ASSIGN_OR_RETURN(const Graph graph, MakeGraph(recorded, *registry_));
  const Node& node = *graph.FindNode("node");
  ResourceManager resources;
  CpuDevice host(1);
  FRIT_ASSIGN_OR_RETURN(const auto kernel,
                        node.def->make_kernel(node, {registry_.get(), &resources, &host}));
  std::vector<Tensor> inputs(recorded.inputs.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const RecordedCase::Input& input = recorded.inputs[i];
    FRIT_ASSIGN_OR_RETURN(inputs[i],
                          input.is_variable ? MakeVariable(input, i, resources) : input.value);
  }

  const ScopedFloatMode float_mode;
  Outcome outcome = {std::vector<Tensor>(node.output_types.size())};
  for (int step = 0; step < recorded.steps; ++step) {
    std::vector<Tensor> references = inputs;
    KernelContext context = {references, outcome.outputs};
    FRIT_RETURN_IF_ERROR(kernel->Compute(context));
  }
  for (const auto& [input, unused] : recorded.expected.variables) {
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(inputs[input]));
    FRIT_ASSIGN_OR_RETURN(outcome.variables[input], variable->Read());
  }
  return outcome;
}

bool RecordedCaseRunner::CanCompile(const RecordedCase& recorded) const {
  const absl::StatusOr<Graph> graph = MakeGraph(recorded, *registry_);
  if (!graph.ok()) return false;
  const Node& node = *graph->FindNode("node");
  return node.def->lowering != nullptr && !node.def->refuse_compilation(node);
}

void RecordedCaseRunner::ExpectCompiledToAgree(const std::filesystem::path& file,
                                               const Backend& backend) {
  int compiled = 0;
  int skipped = 0;
  for (const RecordedCase& recorded : ReadRecordedCases(file)) {
    if (CanCompile(recorded)) {
      ++compiled;
      EXPECT_TRUE(AgreesWithRecording(RunCompiled(recorded, backend), recorded));
    } else {
      ++skipped;
      EXPECT_TRUE(MayStayUncompiled(recorded, *registry_)) << recorded.op << " is not compiled";
    }
  }
  testing::Test::RecordProperty("compiled", compiled);
  testing::Test::RecordProperty("skipped", skipped);
}

std::pair<Graph, Signature> RecordedCaseRunner::GraphOf(const RecordedCase& recorded) const {
  Graph graph = MakeGraph(recorded, *registry_).value();
  Signature signature = SignatureOf(graph, recorded.inputs);
  return {std::move(graph), std::move(signature)};
}

absl::StatusOr<Outcome> RecordedCaseRunner::RunCompiled(const RecordedCase& recorded,
                                                        const Backend& backend) {
  FRIT_ASSIGN_OR_RETURN(const Graph graph, MakeGraph(recorded, *registry_));
  const ScopedFloatMode float_mode;
  std::vector<RecordedCase::Input> inputs = recorded.inputs;
  Outcome outcome;
  for (int step = 0; step < recorded.steps; ++step) {
    absl::StatusOr<std::vector<Tensor>> outputs = Launch(graph, inputs, backend, kernels_);
    // As a launch does, this leaves the case to the uncompiled kernel.
    if (absl::IsAborted(outputs.status())) return RunUncompiled(recorded);
    FRIT_ASSIGN_OR_RETURN(outcome.outputs, std::move(outputs));
  }
  for (const auto& [input, unused] : recorded.expected.variables)
    outcome.variables[input] = inputs[input].value;
  return outcome;
}

}  // namespace frit
