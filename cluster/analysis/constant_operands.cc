#include "cluster/analysis/constant_operands.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "cluster/analysis/calls.h"
#include "cluster/analysis/input_uses.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_def.h"
#include "runtime/transforms/infer_shapes.h"

namespace frit {
namespace {

constexpr int64_t kMaxSmallElements = 64;
// Keeps the search for each node short.
constexpr size_t kMaxTraceLength = 256;

// No input of these is larger than the output.
constexpr absl::string_view kSizePreservingOps[] = {
    "Abs",      "Add",      "AddV2",   "Cast",     "ConcatV2",  "Equal",  "ExpandDims",
    "FloorDiv", "FloorMod", "Greater", "Identity", "IdentityN", "Less",   "Maximum",
    "Minimum",  "Mul",      "Neg",     "Pack",     "Reshape",   "Select", "SelectV2",
    "Split",    "Squeeze",  "Sub",     "Tile",     "Transpose", "Unpack"};

std::vector<Output> ConstantOperands(const Node& node) {
  std::vector<Output> operands;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (UseOf(node, i) == InputUse::kConstant) operands.push_back(node.inputs[i]);
  }
  return operands;
}

// The inputs whose values decide the value of `output`.
std::vector<Output> ValueInputs(Output output) {
  const Node& node = *output.node;
  if (node.op == "IdentityN") return {node.inputs[output.index]};
  // The gradient of a loop pops the shapes that the loop pushed, which planning remembers.
  if (node.op == "TensorListPopBack" && output.index == 1 && IsInteger(node.output_types[1]))
    return {};
  std::vector<Output> inputs;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (UseOf(node, i) <= InputUse::kConstant) inputs.push_back(node.inputs[i]);
  }
  return inputs;
}

class SeparationFinder {
 public:
  SeparationFinder(const Graph& graph, const GraphFacts& facts, const Refusals& refusals)
      : graph_(graph), facts_(facts), refusals_(refusals), known_(facts) {}

  absl::StatusOr<std::vector<Separation>> Find() {
    for (Node* node : facts_.order) {
      if (!refusals_[node->id].empty()) continue;
      known_.Add(*node);
      FRIT_RETURN_IF_ERROR(Trace(*node));
      for (const Output& input : node->inputs) {
        if (refusals_[input.node->id].empty() && HasOpenShape(*input.node)) {
          separations_.push_back({input.node, node});
        }
      }
    }
    return std::move(separations_);
  }

 private:
  // Walks back from the node's constant operands to what planning could not compute.
  absl::Status Trace(const Node& node) {
    absl::flat_hash_set<Output> seen;
    std::vector<Output> pending = ConstantOperands(node);
    while (!pending.empty()) {
      const Output needed = pending.back();
      pending.pop_back();
      if (known_.Has(needed) || !refusals_[needed.node->id].empty()) continue;
      if (!seen.insert(needed).second) continue;
      FRIT_ASSIGN_OR_RETURN(const bool is_plannable, IsSmallArithmetic(needed));
      if (is_plannable && seen.size() <= kMaxTraceLength) {
        for (const Output& input : ValueInputs(needed)) pending.push_back(input);
      } else {
        separations_.push_back({needed.node, &node});
      }
    }
    return absl::OkStatus();
  }

  // Whether a small `output` is computed from inputs that could be in a signature.
  absl::StatusOr<bool> IsSmallArithmetic(Output output) {
    const Node& node = *output.node;
    if (!IsPure(node) || node.op == "TensorListPopBack") return false;
    // As before a raised conditional, whose predicate is a bool.
    if (node.op == "EnsureShape" && node.output_types[0] == DType::kBool) {
      return node.attr<PartialShape>("shape").dims == Shape();
    }
    for (const Output& input : ValueInputs(output)) {
      if (known_.Has(input)) continue;
      if (input.node->def == nullptr || !IsInteger(input.node->output_types[input.index])) {
        return false;
      }
      if (std::ranges::count(kSizePreservingOps, node.op) > 0) continue;
      if (!shapes_) {
        FRIT_ASSIGN_OR_RETURN(shapes_, InferShapes(graph_));
      }
      const PartialShape& shape = (*shapes_)[input.node->id][input.index].shape;
      if (!shape.IsFullyKnown() || NumElements(*shape.dims) > kMaxSmallElements) return false;
    }
    return true;
  }

  const Graph& graph_;
  const GraphFacts& facts_;
  const Refusals& refusals_;
  KnownValues known_;
  std::optional<StaticValues> shapes_;  // Few graphs need them.
  std::vector<Separation> separations_;
};

}  // namespace

bool IsPure(const Node& node) {
  return (!node.def->is_stateful || node.op == "VariableShape" || node.op == "TensorArraySizeV3") &&
         !IsCall(node);
}

void KnownValues::Add(Node& node) {
  if (!IsPure(node) || node.op == "TensorListPopBack") return;
  for (int i = 0; i < std::ssize(node.output_types); ++i) {
    if (IsPlain(node.output_types[i]) &&
        std::ranges::all_of(ValueInputs({&node, i}), [&](Output input) { return Has(input); })) {
      known_.insert({&node, i});
    }
  }
}

absl::StatusOr<std::vector<Separation>> FindSeparations(const Graph& graph, const GraphFacts& facts,
                                                        const Refusals& refusals) {
  return SeparationFinder(graph, facts, refusals).Find();
}

absl::flat_hash_set<Output> ValuesNeededToPlan(std::span<Node* const> members,
                                               std::span<const Output> wanted) {
  absl::flat_hash_set<Output> needed(wanted.begin(), wanted.end());
  for (Node* node : std::views::reverse(members)) {
    for (const Output& operand : ConstantOperands(*node)) needed.insert(operand);
    for (int i = 0; i < std::ssize(node->output_types); ++i) {
      if (!needed.contains(Output{node, i})) continue;
      for (const Output& input : ValueInputs({node, i})) needed.insert(input);
    }
  }
  return needed;
}

}  // namespace frit
