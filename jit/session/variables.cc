#include "jit/session/variables.h"

#include <array>

#include "runtime/base/status.h"
#include "runtime/base/suggest.h"
#include "runtime/checkpoints/checkpoint.h"
#include "runtime/files/file_access.h"
#include "runtime/formats/model_path.h"
#include "runtime/resources/variable.h"

namespace frit {
namespace {

std::optional<VariableInfo> AsVariable(const Node& node) {
  if (node.op != "VarHandleOp" && node.op != "VariableV2" && node.op != "Variable") return {};
  const auto* dtype = node.FindAttr<DType>("dtype");
  if (dtype == nullptr) return {};
  const auto* shape = node.FindAttr<PartialShape>("shape");
  // The oldest op cannot tell a scalar from an unknown shape.
  const bool known = shape != nullptr && (node.op != "Variable" || shape->dims != Dims{});
  return VariableInfo{node.name, *dtype, known ? *shape : PartialShape{}};
}

absl::StatusOr<const Node*> FindVariableNode(const Graph& graph, const std::string& name) {
  const Node* node = graph.FindNode(SplitTensorName(name).first);
  if (node != nullptr && AsVariable(*node)) return node;
  NameSuggester suggester(name);
  for (const VariableInfo& variable : ListVariables(graph)) suggester.Consider(variable.name);
  return NotFound("the model has no variable '", name, "'", suggester.Hint());
}

absl::Status SaveByName(Session& session, const std::string& prefix) {
  std::vector<CheckpointEntry> entries;
  for (const VariableInfo& variable : ListVariables(session.model().graph)) {
    FRIT_ASSIGN_OR_RETURN(Tensor value, ReadVariable(session, variable.name));
    entries.push_back({variable.name, std::move(value)});
  }
  return WriteCheckpoint(prefix, entries);
}

absl::Status RestoreByName(Session& session, const std::string& prefix) {
  FRIT_ASSIGN_OR_RETURN(const auto checkpoint, CheckpointReader::Open(prefix));
  // All are read and checked first, so that the wrong checkpoint changes nothing.
  NamedTensors values;
  for (const auto& [name, dtype, shape] : ListVariables(session.model().graph)) {
    FRIT_ASSIGN_OR_RETURN(Tensor value, checkpoint->Read(name));
    FRIT_RETURN_IF_ERROR(CheckType("variable", name, dtype, shape, value));
    values.emplace_back(name, std::move(value));
  }
  for (const auto& [name, value] : values) {
    FRIT_RETURN_IF_ERROR(AssignVariable(session, name, value));
  }
  return absl::OkStatus();
}

absl::Status RunSaver(Session& session, const std::string& prefix, const std::string& target,
                      FileUse use) {
  NamedTensors feeds = session.model().assets;
  feeds.emplace_back(session.model().saver->filename_tensor, Tensor::Scalar(prefix));
  return session.RunOnce(feeds, target, GrantCheckpoint(prefix, use));
}

}  // namespace

std::vector<VariableInfo> ListVariables(const Graph& graph) {
  std::vector<VariableInfo> variables;
  for (const Node* node : graph.nodes()) {
    if (std::optional<VariableInfo> info = AsVariable(*node)) variables.push_back(*std::move(info));
  }
  return variables;
}

// Runs the node's own kernel, so that this is the variable that any run would use.
absl::StatusOr<RefPtr<Variable>> OpenVariable(Session& session, const Node& declaration) {
  const KernelEnvironment& environment = session.environment();
  Graph graph;
  const Node* node = graph.AddNode(declaration.name, declaration.op, {}, declaration.attrs);
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, *environment.registry));
  FRIT_RETURN_IF_ERROR(RequireAllResolved(graph));
  FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<OpKernel> kernel,
                        node->def->make_kernel(*node, environment));
  std::array<Tensor, 1> handle;
  KernelContext context{.outputs = handle};
  FRIT_RETURN_IF_ERROR(kernel->Compute(context));
  return VariableFromHandle(handle[0]);
}

absl::StatusOr<Tensor> ReadVariable(Session& session, const std::string& name) {
  FRIT_ASSIGN_OR_RETURN(const Node* node, FindVariableNode(session.model().graph, name));
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, OpenVariable(session, *node));
  FRIT_ASSIGN_OR_RETURN(const Tensor value, variable->Read());
  return TransferToHost(value);
}

absl::Status AssignVariable(Session& session, const std::string& name, const Tensor& value) {
  FRIT_ASSIGN_OR_RETURN(const Node* node, FindVariableNode(session.model().graph, name));
  const VariableInfo declared = *AsVariable(*node);
  FRIT_RETURN_IF_ERROR(CheckType("variable", name, declared.dtype, declared.shape, value));
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, OpenVariable(session, *node));
  return variable->Assign(value);
}

absl::Status SaveVariables(Session& session, const std::string& prefix) {
  const std::optional<Saver>& saver = session.model().saver;
  if (prefix.empty()) return InvalidArgument("a checkpoint's prefix must not be empty");
  return Annotate(saver ? RunSaver(session, prefix, saver->save_tensor, FileUse::kWrite)
                        : SaveByName(session, prefix),
                  "saving to '", prefix, "'");
}

absl::Status RestoreVariables(Session& session, const std::string& prefix) {
  const ScopedLimits limits(session.flags().limits);
  const std::string found = FindCheckpointPrefix(prefix);
  const std::optional<Saver>& saver = session.model().saver;
  return Annotate(saver ? RunSaver(session, found, saver->restore_op, FileUse::kRead)
                        : RestoreByName(session, found),
                  "restoring from '", prefix, "'");
}

}  // namespace frit
