#include "codegen/kernel/access.h"

#include <algorithm>
#include <array>

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;
using Axes = absl::InlinedVector<NodeBuilder::Axis, 6>;

// Windows up to 5 by 5 are written out, as are the shortest sums.
constexpr int64_t kMaxUnrolledWindow = 25;
constexpr int64_t kMaxUnrolledSum = 4;

Axes WithZeroStrides(const ir::Shape& shape) {
  Axes axes;
  for (const Extent extent : shape) axes.push_back({extent, 0});
  return axes;
}

// The extents of the labels that a dot sums over.
ir::Shape ContractedShape(const Instruction& dot) {
  const Dims& labels = dot.attrs<ir::DotAttrs>().lhs;
  const int rank = dot.type.rank();
  ir::Shape shape(std::ranges::count_if(labels, [&](int64_t label) { return label >= rank; }));
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (labels[axis] >= rank) shape[labels[axis] - rank] = dot.operand(0).type.shape[axis];
  }
  return shape;
}

Extent PieceStart(const Instruction& concat, int piece) {
  Extent start = 0;
  for (int i = 0; i < piece; ++i) {
    start += concat.operand(i).type.shape[concat.attrs<ir::AxisAttrs>().axis];
  }
  return start;
}

Access DotAccess(NodeBuilder& nodes, const Instruction& dot, int operand, const Affine& index,
                 const Affine& term) {
  const auto& attrs = dot.attrs<ir::DotAttrs>();
  const Dims& labels = operand == 0 ? attrs.lhs : attrs.rhs;
  const Extents strides = RowMajorStrides(dot.operand(operand).type.shape);
  Axes kept = WithZeroStrides(dot.type.shape);
  Axes summed = WithZeroStrides(ContractedShape(dot));
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    const int64_t past_result = labels[axis] - dot.type.rank();
    (past_result < 0 ? kept[labels[axis]] : summed[past_result]).stride = strides[axis];
  }
  return {nodes.Remap(index, kept) + nodes.Remap(term, summed)};
}

// Slides `window` over the input's axes from `first_axis` on. `result_axes` and `term_axes` arrive
// with the strides of their other axes; the window's are the first of `term_shape`.
Access WindowAccess(NodeBuilder& nodes, const Instruction& instruction, const ir::Window& window,
                    int first_axis, const Affine& index, Axes result_axes, const Affine& term,
                    Axes term_axes) {
  const ir::Shape& input = instruction.operand(0).type.shape;
  const ir::Shape& result = instruction.type.shape;
  const Extents strides = RowMajorStrides(input);
  ir::Shape term_shape;
  for (const NodeBuilder::Axis& axis : term_axes) term_shape.push_back(axis.extent);

  Access access;
  for (int i = 0; i < std::ssize(window.sizes); ++i) {
    const int axis = first_axis + i;
    const Extent last = ((result[axis] - 1) * window.strides[i]) +
                        ((window.sizes[i] - 1) * window.dilations[i]) - window.low[i];
    if (Greatest(window.low[i], last + 1 - input[axis]) <= 0) {
      result_axes[axis].stride = window.strides[i] * strides[axis];
      term_axes[i].stride = window.dilations[i] * strides[axis];
      continue;
    }
    const Affine position = nodes.Coordinate(index, result, axis) * window.strides[i] +
                            nodes.Coordinate(term, term_shape, i) * window.dilations[i] +
                            -window.low[i];
    access.index = access.index + nodes.AssumeInRange(position, input[axis]) * strides[axis];
    access.guard = nodes.Both(access.guard, nodes.InRange(position, input[axis]));
  }
  access.index = access.index + nodes.Remap(index, result_axes) + nodes.Remap(term, term_axes);
  return access;
}

Access ConvAccess(NodeBuilder& nodes, const Instruction& conv, int operand, const Affine& index,
                  const Affine& term) {
  const auto& attrs = conv.attrs<ir::ConvAttrs>();
  const ir::Shape& filter = conv.operand(1).type.shape;
  const Extent outputs = filter.back();
  if (operand == 1) {
    return {term * outputs + nodes.Coordinate(index, conv.type.shape, conv.type.rank() - 1)};
  }
  const Extent group_inputs = filter[filter.size() - 2];
  const ir::Type& input = conv.operand(0).type;
  Axes result_axes = WithZeroStrides(conv.type.shape);
  result_axes.front().stride = input.size() / input.shape[0];
  result_axes.back() = {attrs.groups, group_inputs};
  result_axes.push_back({outputs / attrs.groups, 0});
  Axes term_axes = WithZeroStrides(attrs.window.sizes);
  term_axes.push_back({group_inputs, 1});
  return WindowAccess(nodes, conv, attrs.window, 1, index, result_axes, term, term_axes);
}

}  // namespace

bool IsStridedView(const Instruction& instruction) {
  return instruction.opcode >= Opcode::kBroadcast && instruction.opcode <= Opcode::kSlice;
}

const Instruction& ViewSource(const Instruction& instruction) {
  const Instruction* source = &instruction;
  while (IsStridedView(*source)) source = source->operands[0];
  return *source;
}

const Instruction& WithoutReshapes(const Instruction& instruction) {
  const Instruction* source = &instruction;
  while (source->opcode == Opcode::kReshape) source = source->operands[0];
  return *source;
}

std::optional<Extents> ViewStrides(const Instruction& instruction) {
  NodeBuilder nodes;
  Affine index;
  Dims axis_of_loop;
  for (int axis = 0; axis < instruction.type.rank(); ++axis) {
    const Extent extent = instruction.type.shape[axis];
    if (extent == 1) continue;
    index = index * extent + Affine::Of(nodes.AddLoop(extent, /*may_split=*/false));
    axis_of_loop.push_back(axis);
  }
  for (const Instruction* view = &instruction; IsStridedView(*view); view = view->operands[0]) {
    index = ViewAccess(nodes, *view, index);
  }
  Extents strides(instruction.type.rank());
  for (const Affine::Term& term : index.terms) {
    if (term.node >= std::ssize(axis_of_loop)) return std::nullopt;
    strides[axis_of_loop[term.node]] = term.factor;
  }
  return strides;
}

Extent TermCount(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::kReduce: return instruction.operand(0).type.size() / instruction.type.size();
    case Opcode::kReduceWindow:
    case Opcode::kWindowWinner:
      return NumElements(instruction.attrs<ir::ReduceWindowAttrs>().window.sizes);
    case Opcode::kDot: return NumElements(ContractedShape(instruction));
    case Opcode::kWinogradConv:
    case Opcode::kConv: return instruction.operand(1).type.size() / instruction.type.shape.back();
    default: return 0;
  }
}

bool NeedsRowLoops(const Instruction& instruction) {
  const bool is_depthwise =
      instruction.opcode == Opcode::kConv &&
      instruction.attrs<ir::ConvAttrs>().groups == instruction.type.shape.back();
  // Enough channels for a vector get a schedule of their own, which wants the loops.
  const bool is_window =
      (is_depthwise && instruction.type.shape.back() < 8) || IsPooling(instruction.opcode);
  return TermCount(instruction) > (is_window ? kMaxUnrolledWindow : kMaxUnrolledSum);
}

bool IsContraction(const Instruction& instruction) {
  return (instruction.opcode == Opcode::kDot || instruction.opcode == Opcode::kConv) &&
         NeedsRowLoops(instruction);
}

bool IsTransform(const Instruction& instruction) {
  return instruction.opcode == Opcode::kTileTransform ||
         instruction.opcode == Opcode::kWinogradConv;
}

Affine ViewAccess(NodeBuilder& nodes, const Instruction& view, const Affine& index) {
  if (view.opcode == Opcode::kReshape) return index;
  const Extents strides = RowMajorStrides(view.operand(0).type.shape);
  Axes axes = WithZeroStrides(view.type.shape);
  if (view.opcode == Opcode::kRestride) {
    for (size_t i = 0; i < axes.size(); ++i)
      axes[i].stride = view.attrs<ir::RestrideAttrs>().strides[i];
    return nodes.Remap(index, axes);
  }
  Extent offset = 0;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (view.opcode == Opcode::kBroadcast) {
      axes[view.attrs<ir::AxesAttrs>().axes[i]].stride = strides[i];
    } else if (view.opcode == Opcode::kTranspose) {
      axes[i].stride = strides[view.attrs<ir::AxesAttrs>().axes[i]];
    } else {
      const auto& slice = view.attrs<ir::SliceAttrs>();
      axes[i].stride = strides[i] * slice.strides[i];
      offset += strides[i] * slice.starts[i];
    }
  }
  return nodes.Remap(index, axes) + offset;
}

Access PadAccess(NodeBuilder& nodes, const Instruction& pad, const Affine& index) {
  const auto& attrs = pad.attrs<ir::PadAttrs>();
  ir::Shape input = pad.operand(0).type.shape;
  ir::Shape result = pad.type.shape;
  Extents low = attrs.low;
  // A pixel of a few channels is too short for a loop of its own, so it joins the axis before.
  if (const size_t rank = input.size(); rank >= 2 && input.back() == result.back() &&
                                        input.back() <= kMaxUnrolledSum &&
                                        attrs.interior[rank - 2] == 0) {
    for (Extents* dims : {&input, &result, &low}) {
      dims->pop_back();
      dims->back() *= pad.type.shape.back();
    }
  }
  const Extents strides = RowMajorStrides(input);
  Axes unpadded = WithZeroStrides(result);
  Access access;
  for (int axis = 0; axis < std::ssize(result); ++axis) {
    if (result[axis] == input[axis]) {
      unpadded[axis].stride = strides[axis];
      continue;
    }
    const auto [position, gap] =
        nodes.DivMod(nodes.Coordinate(index, result, axis) + -low[axis], attrs.interior[axis] + 1);
    access.index = access.index + nodes.AssumeInRange(position, input[axis]) * strides[axis];
    access.guard = nodes.Both(access.guard, nodes.InRange(position, input[axis]));
    access.guard = nodes.Both(access.guard, nodes.InRange(gap, 1));
  }
  access.index = access.index + nodes.Remap(index, unpadded);
  return access;
}

Access ConcatAccess(NodeBuilder& nodes, const Instruction& concat, int piece, const Affine& index) {
  const int axis = concat.attrs<ir::AxisAttrs>().axis;
  const ir::AxisSplit whole = ir::SplitAround(concat.type.shape, axis);
  const Extent length = concat.operand(piece).type.shape[axis];
  const Affine position =
      nodes.Coordinate(index, concat.type.shape, axis) + -PieceStart(concat, piece);
  const Axes others = {{whole.outer, length * whole.inner}, {whole.extent, 0}, {whole.inner, 1}};
  return {nodes.Remap(index, others) + nodes.AssumeInRange(position, length) * whole.inner,
          nodes.InRange(position, length)};
}

Affine ConcatDestination(NodeBuilder& nodes, const Instruction& concat, int piece,
                         const Affine& index) {
  const int axis = concat.attrs<ir::AxisAttrs>().axis;
  return BlockAccess(nodes, concat.operand(piece).type.shape, concat.type.shape, index) +
         (PieceStart(concat, piece) * RowMajorStrides(concat.type.shape)[axis]);
}

Affine BlockAccess(NodeBuilder& nodes, const ir::Shape& block, const ir::Shape& whole,
                   const Affine& index) {
  const Extents strides = RowMajorStrides(whole);
  Axes axes;
  for (size_t i = 0; i < block.size(); ++i) axes.push_back({block[i], strides[i]});
  return nodes.Remap(index, axes);
}

Access TapAccess(NodeBuilder& nodes, const Instruction& transform, std::span<const NodeId> tile,
                 std::span<const NodeId> tap, NodeId channel) {
  const ir::Shape& image = transform.operands.end()[-2]->type.shape;
  if (transform.opcode == Opcode::kWinogradConv) {
    const std::array loops = {tap[0], tap[1], tile[0], tile[1], tile[2], channel};
    Affine index;
    for (size_t i = 0; i < loops.size(); ++i) index = index * image[i] + Affine::Of(loops[i]);
    return {index};
  }
  const ir::Window& window = transform.attrs<ir::ConvAttrs>().window;
  Access access{Affine::Of(tile[0])};
  for (const int axis : {0, 1}) {
    const Affine position = Affine::Of(tile[axis + 1]) * window.strides[axis] +
                            Affine::Of(tap[axis]) * window.dilations[axis] + -window.low[axis];
    access.index = access.index * image[axis + 1] + nodes.AssumeInRange(position, image[axis + 1]);
    access.guard = nodes.Both(access.guard, nodes.InRange(position, image[axis + 1]));
  }
  access.index = access.index * image[3] + Affine::Of(channel);
  return access;
}

Access TermAccess(NodeBuilder& nodes, const Instruction& instruction, int operand,
                  const Affine& index, const Affine& term) {
  if (instruction.opcode == Opcode::kDot)
    return DotAccess(nodes, instruction, operand, index, term);
  if (instruction.opcode == Opcode::kConv || instruction.opcode == Opcode::kWinogradConv) {
    return ConvAccess(nodes, instruction, operand, index, term);
  }
  if (IsPooling(instruction.opcode)) {
    const ir::Window& window = instruction.attrs<ir::ReduceWindowAttrs>().window;
    return WindowAccess(nodes, instruction, window, 0, index,
                        WithZeroStrides(instruction.type.shape), term,
                        WithZeroStrides(window.sizes));
  }
  const Dims& reduced = instruction.attrs<ir::ReduceAttrs>().axes;
  const ir::Shape& input = instruction.operand(0).type.shape;
  const Extents strides = RowMajorStrides(input);
  Axes kept;
  Axes summed;
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    (std::ranges::binary_search(reduced, axis) ? summed : kept)
        .push_back({input[axis], strides[axis]});
  }
  return {nodes.Remap(index, kept) + nodes.Remap(term, summed)};
}

}  // namespace frit
