#include "jit/session/calibration.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "jit/engine/entries/key.h"
#include "jit/engine/options/ranges_file.h"

#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
#include "runtime/functions/function_library.h"

namespace frit {
namespace {

// Visits the name, the op and the attributes of each node, in functions too.
void ForEachNode(
    const Graph& graph,
    absl::FunctionRef<void(const std::string&, const std::string&, const AttrMap&)> visit) {
  for (const Node* node : graph.nodes()) visit(node->name, node->op, node->attrs);
  if (graph.library == nullptr) return;
  for (const auto& [name, function] : graph.library->functions()) {
    for (const FunctionNode& node : function.nodes) visit(node.name, node.op, node.attrs);
  }
}

// Files hold it, so it must stay the same from release to release.
std::string IdentityOf(const Model& model) {
  std::string text;
  ForEachNode(model.graph,
              [&](const std::string& name, const std::string& op, const AttrMap& attrs) {
                absl::StrAppend(&text, name, " ", op, "\n");
                for (const auto& [key, value] : attrs) {
                  if (const auto* shape = std::get_if<PartialShape>(&value))
                    text += shape->ToString();
                  const auto* tensor = std::get_if<Tensor>(&value);
                  if (tensor != nullptr && IsPlain(tensor->dtype()))
                    text += Digest({RawBytes(*tensor)});
                }
              });
  return Digest({text});
}

}  // namespace

absl::Status CheckCalibration(const Model& model, const Flags& flags) {
  if (flags.quantization.mode != Quantization::Mode::kStatic8) return absl::OkStatus();
  if (!flags.calibration_file.empty()) {
    if (flags.calibrated_model == IdentityOf(model)) return absl::OkStatus();
    return InvalidArgument("--calibration: '", flags.calibration_file,
                           "' has the ranges of another model; run 'frit calibrate' on this one");
  }
  bool has_ranges = false;
  ForEachNode(model.graph, [&](const std::string&, const std::string& op, const AttrMap&) {
    has_ranges =
        has_ranges || op.starts_with("FakeQuant") || op.starts_with("QuantizeAndDequantize");
  });
  if (has_ranges) return absl::OkStatus();
  return InvalidArgument(
      "--quantize=static8 needs --calibration=RANGES.json, which 'frit calibrate' writes, or a "
      "model with FakeQuant nodes");
}

std::string SurveyedRanges(const Model& model, const ProductSurvey& survey) {
  RangesFile file{.model = IdentityOf(model)};
  for (const auto& [node, layer] : survey.layers()) file.ranges[node] = layer.range;
  return RangesFileText(file);
}

std::string SurveyedLayersJson(const ProductSurvey& survey) {
  const auto by_name = survey.layers();
  std::vector<std::pair<std::string, ProductSurvey::Layer>> layers(by_name.begin(), by_name.end());
  std::ranges::sort(layers, {},
                    [](const auto& layer) { return std::pair(-layer.second.error, layer.first); });
  nlohmann::ordered_json all = nlohmann::ordered_json::array();
  for (const auto& [node, layer] : layers) {
    all.push_back({{"node", node},
                   {"error", layer.error},
                   {"bytes", layer.bytes},
                   {"float_bytes", layer.float_bytes}});
  }
  return all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace frit
