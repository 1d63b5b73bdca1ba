#include "cluster/payoff.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "cluster/analysis/constant_operands.h"
#include "cluster/analysis/input_uses.h"
#include "codegen/from_tensorflow/ops/prepare.h"

namespace frit {
namespace {

// Costs are in units of what TensorFlow takes to run an op on scalars.
constexpr int64_t kLaunchCost = 7;  // And one for each tensor that goes in or out.
constexpr int64_t kNewPlanCost = 30;
constexpr int64_t kElementsPerUnit = 256;

constexpr int64_t kManyElements = int64_t{1} << 20;
// Where the graph does not say. Indices, tokens and masks are seldom as many as what they select.
constexpr int64_t kUsualIndexCount = 256;

// Only its readers know the types of its results.
constexpr int64_t kUnknownOp = -1;

bool IsIndex(DType dtype) {
  return dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kBool;
}

bool OnlyReadsShapes(const Node& node) {
  return node.op.starts_with("Shape") || node.op == "Size" || node.op == "Rank";
}

// Whether its result may be far larger than its inputs.
bool MayGrow(const Node& node) {
  constexpr auto kParts = std::to_array<absl::string_view>(
      {"Fill", "Range", "LinSpace", "Tile", "BroadcastTo", "OneHot", "Pad", "ScatterNd", "Segment",
       "Resize", "Random", "Truncated", "Normal", "Uniform", "Diag", "Grad", "Empty"});
  return IsProductOrConvolution(node.op) ||
         std::ranges::any_of(
             kParts, [&](absl::string_view part) { return absl::StrContains(node.op, part); });
}

std::optional<int64_t> DeclaredElements(const Node& node) {
  if (const Tensor* value = node.op == "Const" ? node.FindAttr<Tensor>("value") : nullptr)
    return value->size();
  const auto* shapes = node.FindAttr<std::vector<PartialShape>>("_handle_shapes");
  if (shapes == nullptr) shapes = node.FindAttr<std::vector<PartialShape>>("_output_shapes");
  const auto* shape = node.FindAttr<PartialShape>("shape");
  if (shape == nullptr && shapes != nullptr && shapes->size() == 1) shape = shapes->data();
  if (shape == nullptr || !shape->IsFullyKnown()) return std::nullopt;
  // The shape of a handle is not its variable's.
  const bool is_handle = std::ranges::count(node.output_types, DType::kResource) > 0;
  if (is_handle && !node.attrs.contains("_handle_shapes") && !node.attrs.contains("shape"))
    return std::nullopt;
  return std::min(CheckedNumElements(*shape->dims).value_or(kManyElements), kManyElements);
}

}  // namespace

bool SharesMemoryWithInput(const Node& node) {
  constexpr auto kViews = std::to_array<absl::string_view>(
      {"Identity", "IdentityN", "StopGradient", "PreventGradient", "GuaranteeConst", "EnsureShape",
       "CheckNumerics", "Reshape", "Squeeze", "ExpandDims", "BroadcastTo", "Transpose", "Slice",
       "StridedSlice", "Bitcast", "ReadVariableOp", "PlaceholderWithDefault"});
  return std::ranges::count(kViews, absl::StripPrefix(node.op, ops::kPreparedPrefix)) > 0;
}

bool IsUsuallyView(const Node& node) {
  return SharesMemoryWithInput(node) && node.op != "Transpose" && node.op != "BroadcastTo" &&
         node.op != "CheckNumerics";
}

bool RepaysGpuLaunch(std::span<Node* const> members) {
  const auto is_kernel = [](const Node* node) {
    return !node->inputs.empty() && !IsUsuallyView(*node) &&
           !std::ranges::equal(node->output_types, std::array{DType::kInt32});
  };
  return std::ranges::count_if(members, is_kernel) >= 2;
}

Payoff::Payoff(const GraphFacts& facts) : facts_(facts), elements_(facts.order.size()) {
  for (const Node* node : facts.order) elements_[node->id] = Guess(*node);
}

int64_t Payoff::Guess(const Node& node) const {
  if (const std::optional<int64_t> declared = DeclaredElements(node)) return *declared;
  if (OnlyReadsShapes(node)) return 1;
  const bool follows_inputs =
      node.def != nullptr && !node.inputs.empty() && !MayGrow(node) &&
      (node.def->lowering != nullptr || ControlOpOf(node) != ControlOp::kNone);
  if (follows_inputs) return LargestInput(node);
  if (node.def == nullptr) return kUnknownOp;
  return std::ranges::all_of(node.output_types, IsIndex) ? kUsualIndexCount : kManyElements;
}

int64_t Payoff::LargestInput(const Node& node) const {
  const std::vector<DType> types = node.def->InputTypes(node);
  int64_t most = 0;
  for (size_t i = 0; i < types.size(); ++i) {
    const int64_t elements = elements_[node.inputs[i].node->id];
    const int64_t by_type = IsIndex(types[i]) ? kUsualIndexCount : kManyElements;
    most = std::max(most, elements == kUnknownOp ? by_type : elements);
  }
  return most;
}

bool Payoff::RepaysLaunch(std::span<Node* const> members) const {
  const absl::flat_hash_set<const Node*> inside(members.begin(), members.end());
  absl::flat_hash_set<const Node*> ends = inside;
  absl::flat_hash_set<Output> inputs;
  int64_t saved = 0;
  for (const Node* node : members) {
    const bool passes_over_data = !IsUsuallyView(*node);
    const int64_t elements =
        OnlyReadsShapes(*node) ? 1 : std::max(elements_[node->id], LargestInput(*node));
    for (const Output& input : node->inputs) {
      ends.erase(input.node);
      if (!inside.contains(input.node) && !facts_.IsLiteral(*input.node)) inputs.insert(input);
    }
    saved += 1 + (passes_over_data ? elements / kElementsPerUnit : 0);
  }
  // An input that gives a position or a size, as in a window that slides, may be new each time.
  const absl::flat_hash_set<Output> planned = ValuesNeededToPlan(members);
  if (std::ranges::any_of(inputs, [&](Output input) { return planned.contains(input); }))
    saved -= kNewPlanCost;
  return saved > kLaunchCost + std::ssize(inputs) + std::ssize(ends);
}

}  // namespace frit
