#include "codegen/backends/cpu/passes/taps_as_features.h"

#include <utility>
#include "codegen/composites/arrays.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

constexpr int64_t kMostFeatures = 5;
constexpr int64_t kMostSpreadTaps = 9;
// With fewer terms in each, adding up would cost more than it saves.
constexpr int64_t kLeastDepth = 24;

bool HasIdleLanes(const Instruction& op) {
  if (op.opcode != Opcode::kConv || op.type.dtype != DType::kFloat32 || op.type.rank() < 3)
    return false;
  const auto& [window, groups] = op.attrs<ConvAttrs>();
  const Extent features = op.type.shape.back();
  const Extent taps = window.sizes.back();
  return groups == 1 && features > 1 && features <= kMostFeatures && taps > 1 &&
         taps <= kMostSpreadTaps && window.strides.back() == 1 &&
         op.operand(1).type.size() >= kLeastDepth * taps * features &&
         op.type.shape.end()[-2] >= taps * window.dilations.back();
}

Value Spread(Value x, Value filter, ConvAttrs conv, Extent width) {
  const int axis = x.rank() - 2;
  const Extent taps = std::exchange(conv.window.sizes.back(), 1);
  const Extent dilation = std::exchange(conv.window.dilations.back(), 1);
  const Extent features = filter.dim(-1);
  Shape shape = filter.shape();
  shape[axis - 1] = 1;
  shape.back() = taps * features;
  const Value by_tap = Conv(x, Reshape(MoveAxis(filter, axis - 1, axis), shape), conv);
  Value sum;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const Value term = SliceAxis(SliceAxis(by_tap, axis, tap * dilation, width), axis + 1,
                                 tap * features, features);
    sum = sum ? sum + term : term;
  }
  return sum;
}

}  // namespace

bool TapsAsFeatures(Function& function) {
  return RewriteWhere(function, HasIdleLanes,
                      [](Function&, const Instruction& old, std::span<const Value> operands) {
                        return Spread(operands[0], operands[1], old.attrs<ConvAttrs>(),
                                      old.type.shape.end()[-2]);
                      });
}

}  // namespace frit::ir
