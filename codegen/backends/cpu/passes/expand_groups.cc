#include "codegen/backends/cpu/passes/expand_groups.h"

#include <vector>

#include "codegen/composites/arrays.h"
#include "codegen/composites/pooling.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/expand_conv_gradients.h"

namespace frit::ir {
namespace {

// Half a vector of the widest, and the least that a depthwise tile takes.
constexpr int64_t kLeastLanes = 8;
// So few repeats are interleaved in registers, and stored as whole vectors.
constexpr int64_t kMostInterleaved = 4;

bool IsGrouped(const Instruction& op) {
  if (op.opcode != Opcode::kConv || !IsFloat(op.type.dtype) || op.type.rank() < 3 ||
      op.type.size() == 0 || op.operand(0).type.size() == 0) {
    return false;
  }
  const int64_t groups = op.attrs<ConvAttrs>().groups;
  const Extent features = op.type.shape.back();
  const bool is_depthwise = features == groups && op.operand(0).type.shape.back() == groups;
  return groups > 1 && !is_depthwise && features >= kLeastLanes;
}

Value AsProducts(Value x, Value filter, const Shape& output, const ConvAttrs& conv) {
  const int group = x.rank() - 1;  // As a label. The feature is next, and then what is summed.
  const Dims taps = AxisRange(group + 2, (2 * group) + 1);
  const int64_t channel = (2 * group) + 1;
  const Value patches = Patches(PadForWindow(x, 0.0, conv.window), output, conv.window);
  return Dot(ByGroup(patches, conv.groups), ByGroup(filter, conv.groups),
             JoinDims({AxisRange(0, group), taps, Dims{group, channel}}),
             JoinDims({taps, Dims{channel, group, group + 1}}), group + 2);
}

Value AsDepthwise(Value x, Value filter, ConvAttrs conv) {
  const int width = x.rank() - 2;
  const Extent outputs = filter.dim(-1);
  const Extent channels = filter.dim(-2);
  x = MoveAxis(ByGroup(x, conv.groups), width + 2, width);
  const Shape pixels = SubDims(x.shape(), 0, width + 2);
  const Extent features = outputs / conv.groups;
  const bool in_registers = RepeatsInRegisters(channels, features);
  const bool interleaves = !in_registers && features <= kMostInterleaved;
  x = interleaves ? Stack(std::vector(features, x), x.rank())
                  : Broadcast(x, JoinDims({x.shape(), {features}}), AxisRange(0, x.rank()));
  filter = InsertAxis(MoveAxis(filter, width, width - 1), width + 1);

  Window& window = conv.window;
  const auto insert = [&](Extents& all, Extent one) { all.insert(all.end() - 1, one); };
  insert(window.sizes, channels);
  insert(window.strides, 1);
  insert(window.dilations, 1);
  insert(window.low, 0);
  insert(window.high, 0);
  conv.groups = outputs;
  const Value repeated = Reshape(x, JoinDims({pixels, {outputs}}));
  return Conv(in_registers || interleaves ? repeated : Copy(repeated), Copy(filter), conv);
}

}  // namespace

bool ExpandGroups(Function& function) {
  return RewriteWhere(
      function, IsGrouped, [](Function&, const Instruction& old, std::span<const Value> operands) {
        const auto& conv = old.attrs<ConvAttrs>();
        const Shape& output = old.type.shape;
        const bool has_columns =
            output.back() >= kLeastLanes * conv.groups &&
            !RepeatsInRegisters(operands[1].dim(-2), output.back() / conv.groups);
        return Reshape(has_columns ? AsProducts(operands[0], operands[1], output, conv)
                                   : AsDepthwise(operands[0], operands[1], conv),
                       output);
      });
}

}  // namespace frit::ir
