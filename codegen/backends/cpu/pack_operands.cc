#include "codegen/backends/cpu/pack_operands.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "codegen/analysis/patterns.h"
#include "codegen/backends/cpu/multipliers.h"
#include "codegen/backends/cpu/packing.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/composites/factors.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;
using ir::SummedAxes;
using ir::Value;

// With fewer rows than this, packing would cost more than the product.
constexpr int64_t kMinRowsToPack = 4;
// With fewer input channels, a tile would spend its time on addresses. Once the input is padded,
// each row of the window is one run.
constexpr int64_t kMinChannelsPerTap = 16;
constexpr int64_t kMinStrideToPackRows = 64;
constexpr int64_t kMinPanelsToPackRows = 4;

// Whether the view reads a stored value in order.
bool IsDense(Value view) {
  Extents dense = RowMajorStrides(view.shape());
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.dim(axis) == 1) dense[axis] = 0;
  }
  return ViewStrides(*view.get()) == dense;
}

// `summed` lists the axes that run along a panel, slowest first. Each column keeps so many `terms`
// of the last side by side.
Value MakePanels(Value operand, int column_axis, const Dims& summed, Extent width, int terms) {
  const int rank = operand.rank();
  const Extent columns = operand.dim(column_axis);
  Extents high(rank);
  high[column_axis] = RoundUp(columns, width) - columns;
  // Padding would hide from the kernel how a tangled view divides its axes.
  const bool is_tangled = high[column_axis] != 0 && !ViewStrides(*operand.get());
  const Value padded = Pad(is_tangled ? Copy(operand) : operand, 0.0, Dims(rank), high);

  ir::Shape split;
  Dims moved;  // Where each axis starts in that.
  for (int axis = 0; axis < rank; ++axis) {
    moved.push_back(std::ssize(split));
    split.push_back(padded.dim(axis));
    if (axis != column_axis && (axis != summed.back() || terms == 1)) continue;
    const Extent inner = axis == column_axis ? width : Extent(terms);
    split.back() /= inner;
    split.push_back(inner);
  }
  Dims order;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != column_axis && std::ranges::count(summed, axis) == 0) order.push_back(moved[axis]);
  }
  order.push_back(moved[column_axis]);
  for (const int64_t axis : summed) order.push_back(moved[axis]);
  order.push_back(moved[column_axis] + 1);
  if (terms > 1) order.push_back(moved[summed.back()] + 1);
  Dims back(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;

  const Value view = Transpose(Reshape(padded, split), order);
  if (IsDense(view) && padded == operand) return operand;
  return SliceAxis(Reshape(Transpose(Copy(view), back), padded.shape()), column_axis, 0, columns);
}

// Packs each operand once, however many products read it.
class Packer {
 public:
  Value operator()(Value operand, int column_axis, const Dims& summed, Extent width,
                   int terms = 1) {
    Value& packed = packed_[{operand.get(), column_axis, summed, width, terms}];
    if (!packed) packed = MakePanels(operand, column_axis, summed, width, terms);
    return packed;
  }

 private:
  absl::flat_hash_map<std::tuple<const Instruction*, int, Dims, Extent, int>, Value> packed_;
};

// A transposed left operand would cost each tile a cache line for every step of the depth, again
// for every panel. Packed, those lines follow one another.
Value PackRows(Value lhs, const Dims& labels, const Dims& rhs_labels, const Instruction& dot,
               Extent width, const Target& target, Packer& pack) {
  const std::optional<Extents> strides = ViewStrides(*lhs.get());
  if (!strides) return Copy(lhs);
  const Dims summed = SummedAxes(labels, dot.type.rank());
  const int bytes = ByteWidth(lhs.dtype());
  const Extent span = TermCount(dot) * (*strides)[summed.back()] * bytes;
  if ((*strides)[summed.back()] < kMinStrideToPackRows || span <= target.l1_bytes ||
      dot.type.shape.back() < kMinPanelsToPackRows * width) {
    return lhs;
  }
  int row_axis = -1;
  for (int axis = 0; axis < lhs.rank(); ++axis) {
    const bool is_row = lhs.dim(axis) > 1 && std::ranges::count(rhs_labels, labels[axis]) == 0;
    if (is_row && (row_axis < 0 || labels[axis] > labels[row_axis])) row_axis = axis;
  }
  if (row_axis < 0) return lhs;
  return pack(lhs, row_axis, summed, cpu::NativeLanes(target, bytes));
}

// Whether the tiles can do without a packed copy of a right operand that changes.
bool CanStayUnpacked(Value rhs, int column_axis, const Dims& summed, const Instruction& dot,
                     const Target& target) {
  const Extent depth = TermCount(dot);
  const Extent rows = dot.type.size() / (rhs.size() / depth);
  if (rows < kMinRowsToPack) return true;
  const std::optional<Extents> strides = ViewStrides(*rhs.get());
  const Extent columns = rhs.dim(column_axis);
  if (!strides || (*strides)[column_axis] != 1 ||
      columns < cpu::NativeLanes(target, ByteWidth(rhs.dtype())))
    return false;
  const cpu::Packing packing =
      cpu::ChoosePacking({rhs.dtype(), rows, columns, depth, (*strides)[summed.back()]}, target);
  return packing == cpu::Packing::kNone || (packing == cpu::Packing::kOnTheWay &&
                                            summed.size() == 1 && rhs.dtype() == dot.type.dtype);
}

// See PairedPanelColumns. The last summed axis must hold whole pairs, side by side in `lhs`.
int PairedWidth(Value lhs, int summed_axis, Value rhs, Extent columns, const Target& target) {
  constexpr int64_t kLeastTerms = 4;
  const int width = cpu::PairedPanelColumns(target, lhs.dtype(), rhs.dtype(), columns);
  if (width == 0) return 0;
  const Extent terms = lhs.dim(summed_axis);
  const std::optional<Extents> strides = ViewStrides(*lhs.get());
  return terms >= kLeastTerms && terms % 2 == 0 && strides && (*strides)[summed_axis] == 1 ? width
                                                                                           : 0;
}

Value PackDot(const Instruction& dot, std::span<const Value> operands,
              const std::vector<bool>& stable, const Target& target, Packer& pack) {
  const int rank = dot.type.rank();
  if (rank == 0 || dot.type.shape.back() == 1) return {};
  auto [lhs_labels, rhs_labels] = dot.attrs<ir::DotAttrs>();
  // The right operand is the one that the result's last axis comes from.
  const bool swapped = std::ranges::count(lhs_labels, rank - 1) > 0;
  if (swapped) std::swap(lhs_labels, rhs_labels);
  if (std::ranges::count(lhs_labels, rank - 1) > 0) return {};
  Value lhs = operands[swapped ? 1 : 0];
  Value rhs = operands[swapped ? 0 : 1];

  const Dims summed = SummedAxes(rhs_labels, rank);
  const auto column_axis =
      static_cast<int>(std::ranges::find(rhs_labels, rank - 1) - rhs_labels.begin());
  if (column_axis == rhs.rank()) return {};
  const bool is_stable = stable[dot.operand(swapped ? 0 : 1).id];
  const Extent width = (is_stable ? cpu::WeightPanelColumns : cpu::PanelColumns)(
      target, dot.type.dtype, dot.type.shape.back());
  if (const int terms = cpu::TermsPerLane(lhs.dtype()); terms > 1) {
    return Dot(lhs, pack(rhs, column_axis, summed, width, terms), lhs_labels, rhs_labels, rank);
  }
  if (const int paired = is_stable ? PairedWidth(lhs, SummedAxes(lhs_labels, rank).back(), rhs,
                                                 dot.type.shape.back(), target)
                                   : 0;
      paired > 0) {
    return Dot(lhs, pack(rhs, column_axis, summed, paired, 2), lhs_labels, rhs_labels, rank);
  }
  if (is_stable || !CanStayUnpacked(rhs, column_axis, summed, dot, target))
    rhs = pack(rhs, column_axis, summed, width);
  return Dot(PackRows(lhs, lhs_labels, rhs_labels, dot, width, target, pack), rhs, lhs_labels,
             rhs_labels, rank);
}

Value PackConv(const Instruction& conv, std::span<const Value> operands, const Target& target,
               Packer& pack) {
  ir::ConvAttrs attrs = conv.attrs<ir::ConvAttrs>();
  const Extent outputs = conv.type.shape.back();
  if (attrs.groups != 1 || outputs == 1) return {};
  Value input = operands[0];
  const int rank = input.rank();
  const Extent channels = input.dim(-1);
  if (channels < kMinChannelsPerTap || channels * ByteWidth(input.dtype()) > cpu::kZeroBytes) {
    Extents low(rank);
    Extents high(rank);
    for (int axis = 1; axis < rank - 1; ++axis) {
      low[axis] = std::exchange(attrs.window.low[axis - 1], 0);
      high[axis] = std::exchange(attrs.window.high[axis - 1], 0);
    }
    input = Pad(input, 0.0, low, high);
  }
  if (IsStridedView(WithoutReshapes(*input.get()))) input = Copy(input);

  const Dims summed = ir::AxisRange(0, rank - 1);
  if (const int paired = PairedWidth(input, rank - 1, operands[1], outputs, target); paired > 0)
    return Conv(input, pack(operands[1], rank - 1, summed, paired, 2), attrs);
  const Extent width = cpu::WeightPanelColumns(target, conv.type.dtype, outputs);
  return Conv(input, pack(operands[1], rank - 1, summed, width, cpu::TermsPerLane(input.dtype())),
              attrs);
}

// A convolution of one plane of an image, whose every tap would have to pick that out.
bool RereadsWithGaps(const Instruction& op) {
  return op.opcode == Opcode::kConv && op.type.shape.back() == 1 && TermCount(op) > 2 &&
         op.operand(0).type.shape.back() == 1 &&
         ViewSource(op.operand(0)).type.size() >= 2 * op.operand(0).type.size();
}

}  // namespace

bool PackOperands(ir::Function& function, const Target& target) {
  const std::vector<bool> stable = FindStableValues(function);
  Packer pack;
  absl::flat_hash_map<const Instruction*, Value> copies;
  const auto gathered = [&](Value view) {
    Value& copy = copies[view.get()];
    return copy ? copy : copy = Copy(view);
  };
  return Rewrite(
      function, [&](ir::Function&, const Instruction& old, std::span<const Value> operands) {
        const DType dtype = old.type.dtype;
        const bool is_tiled =
            dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kInt32;
        if (is_tiled && RereadsWithGaps(old))
          return Conv(gathered(operands[0]), operands[1], old.attrs<ir::ConvAttrs>());
        if (!is_tiled || !IsContraction(old)) return Value();
        return old.opcode == Opcode::kDot ? PackDot(old, operands, stable, target, pack)
                                          : PackConv(old, operands, target, pack);
      });
}

}  // namespace frit
