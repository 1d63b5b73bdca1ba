#include "runtime/ops/op_registry.h"

#include <utility>

#include "runtime/base/status.h"

namespace frit {
namespace {

void Resolve(Node& node, const OpRegistry& registry) {
  const OpDef* def = registry.Find(node.op);
  if (def == nullptr) {
    node.unresolved_reason = "Frit has no such op";
    return;
  }
  // A node that does not fit may be meant for another executor, and must reach it unchanged.
  AttrMap original = node.attrs;
  absl::StatusOr<std::vector<DType>> types = def->Complete(node);
  if (!types.ok()) {
    node.attrs = std::move(original);
    node.unresolved_reason = std::string(types.status().message());
    return;
  }
  node.def = def;
  node.output_types = *std::move(types);
  node.unresolved_reason.clear();
}

absl::Status CheckEdges(const Node& node) {
  const std::vector<DType> expected = node.def->InputTypes(node);
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const Output input = node.inputs[i];
    const Node& producer = *input.node;
    if (producer.def == nullptr) continue;
    if (input.index < 0 || input.index >= std::ssize(producer.output_types)) {
      return InvalidArgument("input ", i, " is '", input.ToString(), "', but ", producer.Describe(),
                             " has ", producer.output_types.size(), " outputs");
    }
    if (producer.output_types[input.index] != expected[i]) {
      return InvalidArgument("input ", i, " must be ", DTypeName(expected[i]), ", but '",
                             input.ToString(), "' is ",
                             DTypeName(producer.output_types[input.index]));
    }
    if (node.def->InputArg(node, i).is_ref &&
        !producer.def->OutputArg(producer, input.index).is_ref) {
      return InvalidArgument("input ", i, " must be a reference to a variable, but '",
                             input.ToString(), "' is a plain value");
    }
  }
  return absl::OkStatus();
}

}  // namespace

OpDef& OpRegistry::Add(absl::string_view signature, KernelFactory make_kernel) {
  OpDef def = ParseOpSignature(signature);
  def.make_kernel = std::move(make_kernel);
  const std::string name = def.name;
  const auto [entry, is_new] = ops_.emplace(name, std::move(def));
  if (!is_new) internal::CheckFailed(__FILE__, __LINE__, (name + " is defined twice").c_str());
  return entry->second;
}

const OpDef* OpRegistry::Find(absl::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : &found->second;
}

absl::Status ResolveOps(Graph& graph, const OpRegistry& registry) {
  for (Node* node : graph.nodes()) {
    if (node->def == nullptr) Resolve(*node, registry);
  }
  for (const Node* node : graph.nodes()) {
    if (node->def == nullptr) continue;
    if (absl::Status status = CheckEdges(*node); !status.ok()) {
      return Annotate(status, node->Describe());
    }
  }
  return absl::OkStatus();
}

absl::Status RequireAllResolved(const Graph& graph) {
  struct Occurrences {
    const Node* first = nullptr;
    int count = 0;
  };
  std::map<std::pair<std::string, std::string>, Occurrences> problems;
  for (const Node* node : graph.nodes()) {
    if (node->def != nullptr) continue;
    Occurrences& occurrences = problems[{node->op, node->unresolved_reason}];
    if (occurrences.count++ == 0) occurrences.first = node;
  }
  if (problems.empty()) return absl::OkStatus();
  std::string message = "the graph needs ops that Frit cannot run:";
  for (const auto& [problem, occurrences] : problems) {
    absl::StrAppend(&message, "\n  ", problem.first, " (node '", occurrences.first->name, "'");
    if (occurrences.count > 1) absl::StrAppend(&message, " and ", occurrences.count - 1, " more");
    absl::StrAppend(&message, "): ", problem.second);
  }
  return Unimplemented(message);
}

}  // namespace frit
