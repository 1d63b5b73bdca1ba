#include "jit/embed/library_ops.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cluster/analysis/input_uses.h"

namespace frit {
namespace {

constexpr double kFewTerms = 1 << 26;
constexpr double kFewUsesOfAnElement = 128;
constexpr double kUnknownExtent = 1024;

double ElementsOf(std::span<const int64_t> extents) {
  double elements = 1;
  for (const int64_t extent : extents)
    elements *= extent < 0 ? kUnknownExtent : static_cast<double>(extent);
  return elements;
}

// The extents of the result that both factors share.
double BatchesOf(const Node& node, const Shape& result) {
  if (absl::StrContains(node.op, "MatMul"))
    return result.size() > 2 ? ElementsOf(std::span(result).first(result.size() - 2)) : 1;
  const auto* equation = node.FindAttr<std::string>("equation");
  if (equation == nullptr) return 1;
  const std::vector<std::string> parts =
      absl::StrSplit(*equation, absl::ByAnyChar(",->"), absl::SkipEmpty());
  double batches = 1;
  // From the end, as an ellipsis stands for any number of axes.
  for (size_t i = 1; parts.size() == 3 && i <= std::min(parts[2].size(), result.size()); ++i) {
    const char label = parts[2][parts[2].size() - i];
    if (absl::StrContains(parts[0], label) && absl::StrContains(parts[1], label))
      batches *= ElementsOf(std::span(result).subspan(result.size() - i, 1));
  }
  return batches;
}

}  // namespace

bool StaysWithLibrary(const Node& node,
                      const std::function<PartialShape(const std::string&)>& shape_of) {
  if (!IsProductOrConvolution(node.op) || absl::StartsWith(node.op, "Depthwise") ||
      node.inputs.size() < 2)
    return false;
  const auto shape = [&](const Node& source, int output) {
    return shape_of && output == 0 ? shape_of(source.name).dims : std::nullopt;
  };
  // A gradient's other input gives its sizes.
  const Output& lhs = node.inputs[absl::StrContains(node.op, "BackpropInput") ? 1 : 0];
  const Output& rhs =
      node.inputs[absl::StrContains(node.op, "Backprop") && node.inputs.size() > 2 ? 2 : 1];
  const auto [a, b, result] =
      std::tuple(shape(*lhs.node, lhs.index), shape(*rhs.node, rhs.index), shape(node, 0));
  if (!a || !b || !result) return true;
  // Of a product's extents, each but the batch's is in two of the three. A window's are in only
  // one.
  const double window = absl::StrContains(node.op, "Conv") ? 9 : 1;
  const double terms = std::sqrt(ElementsOf(*a) * ElementsOf(*b) * ElementsOf(*result) * window /
                                 BatchesOf(node, *result));
  return terms > kFewTerms &&
         terms > kFewUsesOfAnElement * (ElementsOf(*a) + ElementsOf(*b) + ElementsOf(*result));
}

std::vector<std::string> FindOpenResizes(
    const Graph& graph, const std::function<PartialShape(const std::string&)>& shape_of) {
  const auto is_convolution = [](const Node* node) {
    return IsProductOrConvolution(node->op) && absl::StrContains(node->op, "Conv");
  };
  if (!shape_of || std::ranges::any_of(graph.nodes(), is_convolution)) return {};
  const auto is_open = [&](const Node& source, int output) {
    const std::optional<Shape> shape = output == 0 ? shape_of(source.name).dims : std::nullopt;
    return !shape || shape->size() != 4 || (*shape)[1] < 0 || (*shape)[2] < 0;
  };
  std::vector<std::string> names;
  for (const Node* node : graph.nodes()) {
    if (node->op.starts_with("Resize") && node->def != nullptr && node->def->lowering != nullptr &&
        (is_open(*node, 0) || is_open(*node->inputs[0].node, node->inputs[0].index))) {
      names.push_back(node->name);
    }
  }
  return names;
}

}  // namespace frit
