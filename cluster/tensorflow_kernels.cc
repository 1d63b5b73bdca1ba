#include "cluster/tensorflow_kernels.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace frit {
namespace {

bool IsChannelsFirst(const Node& node) {
  const auto* format = node.FindAttr<std::string>("data_format");
  return format != nullptr && (format->starts_with("NC") || *format == "CHANNELS_FIRST");
}

bool IsDilated(const Node& node) {
  const auto* dilations = node.FindAttr<std::vector<int64_t>>("dilations");
  return dilations != nullptr && std::ranges::any_of(*dilations, [](int64_t d) { return d != 1; });
}

}  // namespace

std::string DifferenceFromTensorFlow(const Node& node) {
  const std::string& op = node.op;
  const bool is_batch_norm = absl::StrContains(op, "FusedBatchNorm");
  if (IsChannelsFirst(node) && !is_batch_norm && !op.starts_with("BiasAdd")) {
    return "TensorFlow's CPU kernel may refuse channels first";
  }
  if (IsDilated(node) && op != "Conv2D" && op != "Conv") {
    return "TensorFlow's CPU kernel may refuse dilations";
  }
  if (op.starts_with("_Fused") && !is_batch_norm)
    return "TensorFlow has fused it in an unknown way";
  if (op.ends_with("Multinomial")) return "TensorFlow's samples depend on its threads";
  if (op == "Cast" && IsQuantized(node.output_types[0]) &&
      !IsInteger(StorageType(node.attr<DType>("SrcT"))))
    return "TensorFlow may not saturate a quantised type";
  if (op == "DeepCopy") return "another op may overwrite its result";
  if ((op.ends_with("Prod") || op == "Cumprod") && IsComplex(node.output_types[0])) {
    return "TensorFlow multiplies complex whole numbers exactly";
  }
  return "";
}

}  // namespace frit
