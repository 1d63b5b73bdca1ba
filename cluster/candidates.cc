#include "cluster/candidates.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "cluster/analysis/calls.h"
#include "cluster/analysis/constant_operands.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/analysis/placement.h"
#include "cluster/tensorflow_kernels.h"
#include "codegen/from_tensorflow/control_flow/control_flow.h"
#include "codegen/from_tensorflow/lowering/list_ops.h"
#include "codegen/from_tensorflow/ops/solvers.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr const char* kOutsideCompilationAttr = "_xla_outside_compilation";

bool Contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// Whether the tensor is a flag that the graph is fed, such as `is_training`.
bool IsFedFlag(Output output) {
  while (output.node->def != nullptr &&
         (IsIdentity(*output.node) || output.node->op == "EnsureShape")) {
    output = output.node->inputs[output.index];
  }
  const Node& node = *output.node;
  return (node.op == kArgOp || node.op.starts_with("Placeholder")) &&
         node.output_types == std::vector{DType::kBool};
}

// Whether data decides which elements the tensor has.
bool IsSelected(Output output) {
  constexpr auto kPassOn =
      std::to_array<absl::string_view>({"Identity", "Reshape", "Squeeze", "Cast"});
  const Node* node = output.node;
  while (node->def != nullptr && std::ranges::count(kPassOn, node->op) > 0)
    node = node->inputs[0].node;
  return node->op == "DynamicPartition" || node->op == "Where" || node->op.starts_with("Unique");
}

bool IsContainer(DType type) { return type == DType::kVariant || type == DType::kResource; }

bool IsBoundary(const Node& node) { return node.op == kArgOp || node.op == kRetvalOp; }

bool CarriesLists(const Node& node) {
  return IsIdentity(node) || IsCall(node) || absl::StrContains(node.op, "TensorList") ||
         ops::IsArithmeticOnLists(node);
}

// Loops, branches, their lists and the handles of variables are structure, which the executor
// carries even in a region that must be compiled. So are the constants, which clusters copy.
bool IsStructure(const Node& node) {
  return node.def != nullptr &&
         (node.op == "Const" || IsBoundary(node) || CarriesLists(node) ||
          ControlOpOf(node) != ControlOp::kNone || absl::StartsWith(node.op, "TensorArray") ||
          std::ranges::any_of(node.output_types, IsContainer));
}

// TensorFlow has folded the shapes that it knows, so one that is still read is open.
bool IsCountedByShape(const Node& loop, std::span<const InputUse> uses,
                      const CallAnalysis& analysis) {
  if (!analysis.unplanned.ok()) return false;
  std::vector<const Node*> pending;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] != (*analysis.unplanned)[i]) pending.push_back(loop.inputs[i].node);
  }
  absl::flat_hash_set<const Node*> seen;
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node->op.starts_with("Shape") || node->op == "Size") return true;
    if (!seen.insert(node).second) continue;
    for (const Output& input : node->inputs) pending.push_back(input.node);
  }
  return false;
}

class CandidateFinder {
 public:
  // `callers` are the functions whose bodies the graph is nested in, or is.
  CandidateFinder(const Graph& graph, const GraphFacts& facts, const OpRegistry& registry,
                  const ClusterOptions& options, std::vector<std::string> callers = {})
      : graph_(graph),
        facts_(facts),
        registry_(registry),
        options_(options),
        callers_(std::move(callers)),
        known_(facts) {
    for (Node* node : facts.order) {
      if (node->def == nullptr) continue;
      for (int i = 0; i < std::ssize(node->inputs); ++i) {
        if (node->def->InputArg(*node, i).use >= InputUse::kReadsVariable) {
          variables_.insert(OriginOf(node->inputs[i]));
        }
        if (PassesHandlesOn(*node)) origins_[{node, i}] = OriginOf(node->inputs[i]);
      }
    }
  }

  absl::StatusOr<Refusals> Find() {
    Refusals refusals(facts_.order.size());
    int64_t fuel = options_.fuel;
    for (Node* node : facts_.order) {
      std::string& reason = refusals[node->id] = Obstacle(*node);
      if (!reason.empty() && IsObligatory(*node)) {
        return InvalidArgument(node->Describe(),
                               " is marked _XlaMustCompile, but cannot be compiled: ", reason);
      }
      if (reason.empty()) reason = Objection(*node);
      if (reason.empty() && !MustCompile(*node) && fuel-- <= 0)
        reason = "--clustering_fuel ran out";
      if (reason.empty() && IsCall(*node)) reason = ObstacleInCall(*node);
      if (reason.empty()) known_.Add(*node);
    }
    return refusals;
  }

 private:
  bool IsObligatory(const Node& node) const {
    return MustCompile(node) && !options_.foreign_executor && !IsStructure(node) &&
           !node.attrs.contains(kOutsideCompilationAttr);
  }

  // Why the compiler could not take the node.
  std::string Obstacle(const Node& node) const {
    if (node.def == nullptr && registry_.Find(node.op) == nullptr) {
      if (!node.op.ends_with("PartitionedCall")) return "Frit does not compile the op";
      return MustCompile(node) ? "its function has jit_compile=True, so XLA compiles it"
                               : "it calls a function that was not inlined";
    }
    if (node.def == nullptr) return node.unresolved_reason;
    if (IsBoundary(node)) return "it is a feed or a fetch";
    if (ControlOpOf(node) != ControlOp::kNone) return "control flow runs in the executor";
    if (node.def->lowering == nullptr) return "the op runs only on the host";
    if (facts_.IsLiteral(node)) return "no cluster uses this constant";
    if (facts_.references.IsForwardedBy(node)) return "it passes on a reference to a variable";
    const bool forwards_containers =
        (IsIdentity(node) && std::ranges::any_of(node.output_types, IsContainer)) ||
        ops::IsArithmeticOnLists(node);
    if (node.def->refuse_compilation && !forwards_containers && !KeepsCounterOf(node)) {
      if (auto reason = node.def->refuse_compilation(node)) return *std::move(reason);
    }
    if (ops::IsSolver(node) && !ops::HasSmallMatrices(node))
      return "its matrices are not known to be small";
    return ObstacleInTypes(node);
  }

  // Gradients also stitch shapes together, by axes that seldom change.
  bool StitchesByData(const Node& node) const {
    const auto is_data = [&](Output indices) {
      return !known_.Has(indices) && (node.output_types[0] != DType::kInt32 || IsSelected(indices));
    };
    return node.op.ends_with("DynamicStitch") &&
           std::ranges::any_of(std::span(node.inputs).first(node.inputs.size() / 2), is_data);
  }

  bool KeepsCounterOf(const Node& node) const {
    return options_.keeps_counters && HasKeptCounter(node);
  }

  Output OriginOf(Output handle) const {
    const auto found = origins_.find(handle);
    return found == origins_.end() ? handle : found->second;
  }

  // Only plain tensors and variables cross a launch's boundary. Lists may live inside one.
  std::string ObstacleInTypes(const Node& node) const {
    const auto is_list = [&](DType type) { return type == DType::kVariant && CarriesLists(node); };
    const std::vector<DType> types = node.def->InputTypes(node);
    for (int i = 0; i < std::ssize(types); ++i) {
      const Output input = node.inputs[i];
      if (!IsCall(node) && IsArrayInput(node, i) && !MayBeArray(input))
        return ArrayFromOutside(input);
      const bool is_variable =
          types[i] == DType::kResource &&
          (IsVariableInput(node, i) || IsCall(node) || IsArrayInput(node, i) ||
           (IsIdentity(node) && IsArray(input)) ||
           (IsIdentity(node) && (!callers_.empty() || variables_.contains(OriginOf(input)))));
      if (IsPlain(types[i]) || is_variable || is_list(types[i]) || facts_.IsLiteral(*input.node)) {
        continue;
      }
      return absl::StrCat("its input '", input.ToString(), "' is a ", DTypeName(types[i]));
    }
    for (const DType type : node.output_types) {
      if (IsPlain(type) || is_list(type) ||
          (type == DType::kResource && (PassesHandlesOn(node) || node.op == "TensorArrayV3"))) {
        continue;
      }
      return absl::StrCat("it produces a ", DTypeName(type));
    }
    return "";
  }

  // Planning follows a call if that costs no further plans. A fed flag costs at most two, and in
  // return only the branch that is taken is compiled, and it fuses with its surroundings.
  absl::StatusOr<std::vector<InputUse>> ChooseUses(const Node& call, CallAnalysis analysis) const {
    if (!analysis.planned.ok()) return std::move(analysis.unplanned);
    // A nested call's inputs are for its callers to check.
    if (!callers_.empty())
      return std::move(analysis.unplanned.ok() ? analysis.unplanned : analysis.planned);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if ((*analysis.planned)[i] != InputUse::kConstant || known_.Has(call.inputs[i]) ||
          (!IsLoop(call) && i == 0 && IsFedFlag(call.inputs[i])) ||
          (analysis.unplanned.ok() && (*analysis.unplanned)[i] == InputUse::kConstant)) {
        continue;
      }
      return std::move(analysis.unplanned);
    }
    return std::move(analysis.planned);
  }

  std::string ObstacleInCall(Node& call) {
    const absl::Status nest =
        callers_.empty() ? CheckNest(call, graph_.library.get()) : absl::OkStatus();
    if (!nest.ok()) return std::string(nest.message());
    const absl::StatusOr<CallAnalysis> analysis = AnalyzeCall(
        call, [this](const FunctionRef& function) { return CompilableBodyOf(function); });
    if (!analysis.ok()) return std::string(analysis.status().message());
    const absl::StatusOr<std::vector<InputUse>> uses = ChooseUses(call, *analysis);
    if (!uses.ok()) return std::string(uses.status().message());
    if (options_.foreign_executor && HoldsLoop(call, graph_.library.get()) &&
        std::ranges::any_of(*uses, [](InputUse use) { return use >= InputUse::kWritesVariable; })) {
      return "it would keep a variable locked for as long as its loop runs";
    }

    std::vector<int64_t> numbers;
    for (size_t i = 0; i < uses->size(); ++i) {
      const InputUse use = IsArray(call.inputs[i]) ? InputUse::kShapeOnly : (*uses)[i];
      if (use == InputUse::kShapeOnly && !MayBeArray(call.inputs[i]))
        return ArrayFromOutside(call.inputs[i]);
      if (use >= InputUse::kReadsVariable) variables_.insert(OriginOf(call.inputs[i]));
      numbers.push_back(static_cast<int64_t>(use));
    }
    if (options_.foreign_executor && IsLoop(call) && IsCountedByShape(call, *uses, *analysis)) {
      call.attrs[kStaysRolledAttr] = true;
    }
    call.attrs[kInputUsesAttr] = std::move(numbers);
    call.attrs[kResizedListsAttr] = analysis->resized_lists;
    return "";
  }

  bool MayBeArray(Output handle) const { return !callers_.empty() || IsArray(handle); }

  static std::string ArrayFromOutside(Output handle) {
    return absl::StrCat("the tensor array '", handle.ToString(), "' comes from outside");
  }

  absl::StatusOr<FunctionBody> CompilableBodyOf(const FunctionRef& function) const {
    FRIT_ASSIGN_OR_RETURN(FunctionBody body,
                          PrepareCompiledFunction(function, graph_.library, registry_));
    // The call has passed the tests that apply to it as a whole.
    const ClusterOptions options{.mode = std::max(options_.mode, ClusterMode::kOn),
                                 .ops_to_cluster = options_.ops_to_cluster,
                                 .excluded_ops = options_.excluded_ops,
                                 .foreign_executor = options_.foreign_executor};
    FRIT_ASSIGN_OR_RETURN(const GraphFacts facts, GraphFacts::Gather(body.graph, options));
    std::vector<std::string> callers = callers_;
    callers.push_back(function.name);
    FRIT_ASSIGN_OR_RETURN(const Refusals refusals,
                          CandidateFinder(body.graph, facts, registry_, options, callers).Find());
    for (const Node* node : facts.order) {
      if (refusals[node->id].empty() || IsBoundary(*node) || facts.IsLiteral(*node)) continue;
      return Unimplemented("it holds ", node->Describe(), ": ", refusals[node->id]);
    }
    return body;
  }

  // Why the user or the graph's executor does not want it compiled.
  std::string Objection(const Node& node) const {
    if (facts_.kept[node.id]) return options_.WhyKept(node.name);
    if (node.attrs.contains(kOutsideCompilationAttr)) return "it is marked for outside compilation";
    if (node.attrs.contains("_scoped_allocator") || node.attrs.contains("_forward_from")) {
      return "its buffers are assigned by another optimiser";
    }
    if (IsCall(node) && HasFlag(node, kRetriedAttr)) return "it could not be compiled as a whole";
    if (options_.foreign_executor) {
      if (options_.on_foreign_gpu ? !IsOnGpu(node) : !IsOnHost(node))
        return absl::StrCat("it is placed on ", node.device);
      if (options_.on_foreign_gpu && IsCall(node))
        return "TensorFlow keeps control flow on its GPU";
      if (!IsInTasks(node, options_.tasks)) {
        return absl::StrCat("--tasks does not say that Frit runs on ", node.device);
      }
      if (std::string difference = DifferenceFromTensorFlow(node); !difference.empty())
        return difference;
      if (IsCall(node) && !HasFlag(node, kRaisedAttr)) {
        return "TensorFlow does not show its functions to plugins";
      }
      if (node.def->is_stateful && node.attrs.contains("seed") && !KeepsCounterOf(node)) {
        return "TensorFlow keeps its random state";
      }
    }
    return MustCompile(node) ? "" : ObjectionOfOptions(node);
  }

  std::string ObjectionOfOptions(const Node& node) const {
    if (HasFlag(node, "_XlaCompile", false)) return "its _XlaCompile attribute is false";
    if (Contains(options_.excluded_ops, node.op)) return "--cluster_exclude_ops lists the op";
    if (!options_.ops_to_cluster.empty() && !Contains(options_.ops_to_cluster, node.op)) {
      return "--ops_to_cluster does not list the op";
    }
    if (RequestsCompilation(node)) return "";
    if (options_.min_cluster_size > 1 && StitchesByData(node))
      return "each new value of its indices would be compiled anew";
    if (options_.mode == ClusterMode::kOff) return "--auto_jit is off";
    if (options_.mode == ClusterMode::kFusible && IsProductOrConvolution(node.op)) {
      return "--auto_jit=fusible leaves out products and convolutions";
    }
    return "";
  }

  const Graph& graph_;
  const GraphFacts& facts_;
  const OpRegistry& registry_;
  const ClusterOptions& options_;
  const std::vector<std::string> callers_;
  KnownValues known_;
  // Where the handles that nodes pass on come from, and which of those are variables'.
  absl::flat_hash_map<Output, Output> origins_;
  absl::flat_hash_set<Output> variables_;
};

}  // namespace

absl::StatusOr<Refusals> FindCandidates(const Graph& graph, const GraphFacts& facts,
                                        const OpRegistry& registry, const ClusterOptions& options) {
  return CandidateFinder(graph, facts, registry, options).Find();
}

}  // namespace frit
