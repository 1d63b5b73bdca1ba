// Colour spaces and adjustments. The last axis holds the channels.

#include <array>

#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"

namespace frit::ops {
namespace {

using Channels = std::array<Value, 3>;

Channels SplitChannels(const OpContext& op, int least_rank) {
  const Value x = Widen(op.InputOfMinRank(0, least_rank));
  if (x.dim(-1) != 3) {
    Reject(least_rank == 1 ? absl::StatusCode::kFailedPrecondition
                           : absl::StatusCode::kInvalidArgument,
           {"the image must have 3 channels, got shape ", x.shape()});
  }
  return {TakeAt(x, x.rank() - 1, 0), TakeAt(x, x.rank() - 1, 1), TakeAt(x, x.rank() - 1, 2)};
}

Value JoinChannels(const OpContext& op, const Channels& channels) {
  return Convert(Stack(channels, channels[0].rank()), op.output_type());
}

struct Color {
  Value hue;     // In turns.
  Value value;   // The largest channel.
  Value chroma;  // How far below it the smallest is.

  Value Saturation() const { return Select(Gt(value, 0), chroma / value, 0); }
};

Color FromRgb(const Channels& rgb) {
  const auto [r, g, b] = rgb;
  const Value value = Max(Max(r, g), b);
  const Value chroma = value - Min(Min(r, g), b);
  const Value unit = 1 / chroma * (1.0 / 6);
  const Value hue =
      Select(Eq(r, value), unit * (g - b),
             Select(Eq(g, value), unit * (b - r) + 2.0 / 6, unit * (r - g) + 4.0 / 6));
  return {Select(Gt(chroma, 0), Select(Lt(hue, 0), hue + 1, hue), 0), value, chroma};
}

Channels ToRgb(const Color& color) {
  const Value sector = color.hue * 6;
  const auto channel = [&](Value ramp) {
    return color.value - color.chroma * (1 - Clamp(ramp, 0, 1));
  };
  return {channel(Abs(sector - 3) - 1), channel(2 - Abs(sector - 2)), channel(2 - Abs(sector - 4))};
}

Value LowerRgbToHsv(OpContext& op) {
  const Color color = FromRgb(SplitChannels(op, 1));
  return JoinChannels(op, {color.hue, color.Saturation(), color.value});
}

Value LowerHsvToRgb(OpContext& op) {
  const auto [hue, saturation, value] = SplitChannels(op, 1);
  return JoinChannels(op, ToRgb({hue, value, saturation * value}));
}

Value LowerAdjustHue(OpContext& op) {
  Color color = FromRgb(SplitChannels(op, 3));
  const Value turns = color.hue + op.scalar(1);
  color.hue = turns - Floor(turns);
  return JoinChannels(op, ToRgb(color));
}

Value LowerAdjustSaturation(OpContext& op) {
  Color color = FromRgb(SplitChannels(op, 3));
  color.chroma = Clamp(color.Saturation() * op.scalar(1), 0, 1) * color.value;
  return JoinChannels(op, ToRgb(color));
}

Value LowerAdjustContrast(OpContext& op) {
  const Value x = Widen(op.InputOfMinRank(0, 3));
  const Value mean =
      ReduceSum(x, {x.rank() - 3, x.rank() - 2}, kKeepDims) / (x.dim(-3) * x.dim(-2));
  return Convert((x - mean) * op.scalar(1) + mean, op.output_type());
}

}  // namespace

void AddColorOps(OpTable& table) {
  table.Add("RGBToHSV(images: T) -> (output: T) {T: floating = f32}", LowerRgbToHsv);
  table.Add("HSVToRGB(images: T) -> (output: T) {T: floating = f32}", LowerHsvToRgb);
  const std::string adjustment = "(images: T, amount: f32) -> (output: T) {T: f16|f32 = f32}";
  table.Add("AdjustHue" + adjustment, LowerAdjustHue);
  table.Add("AdjustSaturation" + adjustment, LowerAdjustSaturation);
  table.Add("AdjustContrastv2" + adjustment, LowerAdjustContrast);
}

}  // namespace frit::ops
