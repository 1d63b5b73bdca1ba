#include "codegen/from_tensorflow/lowering/tensorflow_limits.h"

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/strip.h"

namespace frit::ops {
namespace {

// TensorFlow instantiates these kernels for a few ranks of their first input only.
constexpr std::pair<absl::string_view, int> kHighestRanks[] = {{"MirrorPad", 5},
                                                               {"MirrorPadGrad", 5},
                                                               {"ReverseSequence", 5},
                                                               {"Pad", 6},
                                                               {"PadV2", 6},
                                                               {"ArgMax", 7},
                                                               {"ArgMin", 7},
                                                               {"TileGrad", 7},
                                                               {"Slice", 8},
                                                               {"StridedSlice", 8},
                                                               {"Reverse", 8},
                                                               {"ReverseV2", 8},
                                                               {"TensorStridedSliceUpdate", 8}};

// The rank that is left once neighbouring axes, on which the same shapes are stretched, are joined.
int BroadcastRank(std::span<const Shape> shapes) {
  int rank = 0;
  for (size_t back = 1, before = 0, left = shapes.size(); left > 0; ++back) {
    size_t stretched = 0;
    left = 0;
    for (const Shape& shape : shapes) {
      left += shape.size() > back ? 1 : 0;
      stretched =
          (2 * stretched) + (shape.size() < back || shape[shape.size() - back] == 1 ? 1 : 0);
    }
    if (stretched + 1 == size_t{1} << shapes.size()) continue;
    if (rank == 0 || stretched != before) ++rank;
    before = stretched;
  }
  return rank;
}

bool BroadcastsWithin(const OpContext& op, const std::string& name) {
  if (name == "BroadcastTo")
    return BroadcastRank(std::array{op.input(0).shape(), op.ShapeInput(1)}) <= 5;
  if (name == "SelectV2") {
    return BroadcastRank(
               std::array{op.input(0).shape(), op.input(1).shape(), op.input(2).shape()}) <= 8;
  }
  const auto is_operand = [&](int i) { return op.InputName(i) == "x" || op.InputName(i) == "y"; };
  const bool is_binary =
      op.num_inputs() == 2 && is_operand(0) && is_operand(1) && !name.starts_with("BatchMatMul");
  return !is_binary || BroadcastRank(std::array{op.input(0).shape(), op.input(1).shape()}) <= 5;
}

// The channels of a convolution's image, and those that its filter takes. They differ for groups.
std::optional<std::pair<int64_t, int64_t>> UngroupedChannels(const OpContext& op,
                                                             const std::string& name) {
  if (name == "Conv3D") return std::pair(op.input(0).dim(-1), op.input(1).dim(-2));
  if (!name.starts_with("Conv2DBackprop") && !name.starts_with("Conv3DBackprop"))
    return std::nullopt;
  const auto shape_of = [&](int i) {
    return IsInteger(op.input(i).dtype()) && op.input(i).rank() == 1 ? op.ShapeInput(i)
                                                                     : op.input(i).shape();
  };
  const Shape image = shape_of(0);
  const Shape filter = shape_of(1);
  if (image.size() != filter.size()) return std::nullopt;  // It gives only the image's sides.
  return std::pair(image.back(), filter[filter.size() - 2]);
}

bool IsWithinLimits(const OpContext& op) {
  const std::string name(absl::StripPrefix(op.node().op, "_Frit"));
  for (const auto& [limited, rank] : kHighestRanks) {
    if (name == limited) return op.input(0).rank() <= rank;
  }
  if (const auto channels = UngroupedChannels(op, name)) return channels->first == channels->second;
  if (name.starts_with("DepthwiseConv2dNative"))
    return op.IntsAttr("strides")[1] == op.IntsAttr("strides")[2];
  if (name.starts_with("MaxPool")) {
    const Dims window =
        op.HasAttr("ksize") ? Extents(op.IntsAttr("ksize")) : op.IntsInput(op.num_inputs() - 2);
    // Only the forward op in two dimensions pools channels, and then nothing else.
    return window.back() == 1 ||
           ((name == "MaxPool" || name == "MaxPoolV2") && NumElements(window) == window.back());
  }
  if (name == "SpaceToBatchND" || name == "BatchToSpaceND") return op.input(1).size() <= 4;
  if (name.ends_with("Nd") || name.starts_with("ResourceScatterNd") ||
      name.starts_with("TensorScatter")) {
    const Value indices = op.input(name == "ScatterNd" ? 0 : 1);
    return indices.rank() < (name.ends_with("GatherNd") ? 1 : 2) || indices.dim(-1) <= 7;
  }
  return BroadcastsWithin(op, name);
}

}  // namespace

void RequireWithinTensorFlowsLimits(const OpContext& op) {
  Require(IsWithinLimits(op), "TensorFlow's kernel may refuse these shapes");
}

}  // namespace frit::ops
