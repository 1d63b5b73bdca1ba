#include "cluster/candidates.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "cluster/placement.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace {

constexpr const char* kOutsideCompilationAttr = "_xla_outside_compilation";

bool Contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

bool IsProductOrConvolution(absl::string_view op) {
  return op == "Einsum" || op == "Conv" || absl::StrContains(op, "MatMul") ||
         absl::StrContains(op, "Conv2") || absl::StrContains(op, "Conv3");
}

bool ForwardsHandles(const Node& node) {
  return IsIdentity(node) && std::ranges::count(node.output_types, DType::kResource) > 0;
}

// Loops, branches, their lists and the handles of variables are structure, which the executor
// carries even in a region that must be compiled. So are the constants, which clusters copy.
bool IsStructure(const Node& node) {
  if (node.def == nullptr) return false;
  const auto is_function = [](const auto& attr) {
    return std::holds_alternative<FunctionRef>(attr.second) ||
           std::holds_alternative<std::vector<FunctionRef>>(attr.second);
  };
  const auto is_container = [](DType t) { return t == DType::kVariant || t == DType::kResource; };
  return node.op == "Const" || IsIdentity(node) || node.op == kArgOp || node.op == kRetvalOp ||
         ControlOpOf(node) != ControlOp::kNone || std::ranges::any_of(node.attrs, is_function) ||
         absl::StartsWith(node.op, "TensorList") || absl::StartsWith(node.op, "TensorArray") ||
         std::ranges::any_of(node.output_types, is_container);
}

class CandidateFinder {
 public:
  CandidateFinder(const GraphFacts& facts, const ClusterOptions& options)
      : facts_(facts), options_(options) {
    for (Node* node : facts.order) {
      if (node->def == nullptr) continue;
      for (int i = 0; i < std::ssize(node->inputs); ++i) {
        const Output origin = OriginOf(node->inputs[i]);
        if (IsVariableInput(*node, i)) variables_.insert(origin);
        if (ForwardsHandles(*node)) origins_[{node, i}] = origin;
      }
    }
  }

  // Why the compiler could not take the node.
  std::string Obstacle(const Node& node) const {
    if (node.def == nullptr) return node.unresolved_reason;
    if (node.op == kArgOp || node.op == kRetvalOp) return "it is a feed or a fetch";
    if (ControlOpOf(node) != ControlOp::kNone) return "control flow runs in the executor";
    if (node.def->lowering == nullptr) return "the op runs only on the host";
    if (facts_.IsLiteral(node)) return "no cluster uses this constant";
    if (facts_.references.IsForwardedBy(node)) return "it passes on a reference to a variable";
    if (node.def->refuse_compilation && !ForwardsHandles(node)) {
      if (auto reason = node.def->refuse_compilation(node)) return *std::move(reason);
    }
    return ObstacleInTypes(node);
  }

  // Why the user or the graph's executor does not want it compiled.
  std::string Objection(const Node& node) const {
    if (facts_.kept[node.id]) return "it is to be kept as it is";
    if (node.attrs.contains(kOutsideCompilationAttr)) return "it is marked for outside compilation";
    if (node.attrs.contains("_scoped_allocator") || node.attrs.contains("_forward_from")) {
      return "its buffers are assigned by another optimiser";
    }
    if (options_.foreign_executor) {
      if (!IsOnHost(node)) return absl::StrCat("it is placed on ", node.device);
      if (node.def->is_stateful && node.attrs.contains("seed")) {
        return "its random state belongs to the other executor";
      }
    }
    return MustCompile(node) ? "" : ObjectionOfOptions(node);
  }

 private:
  Output OriginOf(Output handle) const {
    const auto found = origins_.find(handle);
    return found == origins_.end() ? handle : found->second;
  }

  // Only plain tensors and variables cross a launch's boundary.
  std::string ObstacleInTypes(const Node& node) const {
    const std::vector<DType> types = node.def->InputTypes(node);
    for (int i = 0; i < std::ssize(types); ++i) {
      const Output input = node.inputs[i];
      const bool is_variable = types[i] == DType::kResource &&
                               (IsVariableInput(node, i) || IsIdentity(node)) &&
                               variables_.contains(OriginOf(input));
      if (IsPlain(types[i]) || is_variable || facts_.IsLiteral(*input.node)) continue;
      return absl::StrCat("its input '", input.ToString(), "' is a ", DTypeName(types[i]));
    }
    for (const DType type : node.output_types) {
      if (IsPlain(type) || (type == DType::kResource && IsIdentity(node))) continue;
      return absl::StrCat("it produces a ", DTypeName(type));
    }
    return "";
  }

  std::string ObjectionOfOptions(const Node& node) const {
    if (HasFlag(node, "_XlaCompile", false)) return "its _XlaCompile attribute is false";
    if (Contains(options_.excluded_ops, node.op)) return "--cluster_exclude_ops lists the op";
    if (!options_.ops_to_cluster.empty() && !Contains(options_.ops_to_cluster, node.op)) {
      return "--ops_to_cluster does not list the op";
    }
    if (RequestsCompilation(node)) return "";
    if (options_.mode == ClusterOptions::Mode::kOff) return "--auto_jit is off";
    if (options_.mode == ClusterOptions::Mode::kFusible && IsProductOrConvolution(node.op)) {
      return "--auto_jit=fusible leaves out products and convolutions";
    }
    return "";
  }

  const GraphFacts& facts_;
  const ClusterOptions& options_;
  // Where the handles that identities pass on come from, and which of those are variables'.
  absl::flat_hash_map<Output, Output> origins_;
  absl::flat_hash_set<Output> variables_;
};

}  // namespace

bool IsVariableInput(const Node& node, int input) {
  return node.def->InputArg(node, input).use >= InputUse::kReadsVariable;
}

absl::StatusOr<Refusals> FindCandidates(const GraphFacts& facts, const ClusterOptions& options) {
  const CandidateFinder finder(facts, options);
  Refusals refusals(facts.order.size());
  int64_t fuel = options.fuel;
  for (const Node* node : facts.order) {
    std::string& reason = refusals[node->id] = finder.Obstacle(*node);
    if (reason.empty()) {
      reason = finder.Objection(*node);
    } else if (MustCompile(*node) && !options.foreign_executor && !IsStructure(*node) &&
               !node->attrs.contains(kOutsideCompilationAttr)) {
      return InvalidArgument(node->Describe(),
                             " is marked _XlaMustCompile, but cannot be compiled: ", reason);
    }
    if (reason.empty() && !MustCompile(*node) && fuel-- <= 0) reason = "--clustering_fuel ran out";
  }
  return refusals;
}

}  // namespace frit
