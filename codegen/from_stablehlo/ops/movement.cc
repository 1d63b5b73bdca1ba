// Ops that make or rearrange elements without looking at them.

#include "codegen/analysis/patterns.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"
#include "codegen/from_stablehlo/ops/slices.h"

namespace frit::stablehlo {
namespace {

Array LowerConstant(OpContext& op) { return op.lowering().ConstantOf(op.attr("value")); }

Array LowerIota(OpContext& op) {
  const auto& [dtype, shape] = op.result_type();
  const int axis = op.Axis("iota_dimension", op.result_type().rank());
  if (IsInteger(dtype)) return Iota(op.function(), {dtype, shape}, axis);
  return ConvertTo(Coordinates(op.function(), shape, axis), dtype);
}

Value LowerBroadcast(OpContext& op) {
  if (op.lowering().is_mapping()) return op.input(0);
  const Dims& shape = op.result_type().shape;
  Dims axes = op.Axes("broadcast_dimensions", op.result_type().rank());
  const Value x = SortAxes(op.input(0), axes);
  std::ranges::sort(axes);
  Extents kept_shape;
  Dims kept_axes;
  for (int i = 0; i < x.rank(); ++i) {
    if (x.dim(i) != shape[axes[i]]) continue;
    kept_shape.push_back(x.dim(i));
    kept_axes.push_back(axes[i]);
  }
  if (x.size() == NumElements(shape) && SplatOf(x) == nullptr) return Reshape(x, shape);
  return Broadcast(Reshape(x, kept_shape), shape, kept_axes);
}

Value LowerReshape(OpContext& op) {
  return op.lowering().is_mapping() ? op.input(0) : Reshape(op.input(0), op.result_type().shape);
}

Value LowerTranspose(OpContext& op) {
  return Transpose(op.input(0), op.Axes("permutation", op.input(0).rank()));
}

Value LowerReverse(OpContext& op) {
  return Reverse(op.input(0), op.Axes("dimensions", op.input(0).rank()));
}

Value LowerSlice(OpContext& op) {
  const Value x = op.input(0);
  return Slice(x, op.attr("start_indices").Integers(), op.result_type().shape,
               op.PerAxis("strides", x.rank(), 1));
}

Value LowerPad(OpContext& op) {
  const Value x = op.input(0);
  return PadOrCrop(x, op.input(1), op.PerAxis("edge_padding_low", x.rank(), INT64_MIN),
                   op.PerAxis("edge_padding_high", x.rank(), INT64_MIN),
                   op.PerAxis("interior_padding", x.rank(), 0));
}

Value LowerConcatenate(OpContext& op) {
  return Concat(op.inputs(), op.Axis("dimension", op.input(0).rank()));
}

Value LowerDynamicSlice(OpContext& op) {
  return SliceFrom(op.input(0), op.inputs(1), op.result_type().shape);
}

Value LowerDynamicUpdate(OpContext& op) {
  return UpdateFrom(op.input(0), op.input(1), op.inputs(2));
}

}  // namespace

void AddMovement(OpTable& table) {
  table.Add("constant_v1 value", LowerConstant).Mappable();
  table.Add("iota_v1 iota_dimension", LowerIota);
  table.Add("broadcast_in_dim_v1 broadcast_dimensions", LowerBroadcast).Linear().Mappable();
  table.Add("reshape_v1", LowerReshape).Linear().Mappable();
  table.Add("transpose_v1 permutation", LowerTranspose).Linear();
  table.Add("reverse_v1 dimensions", LowerReverse).Linear();
  table.Add("slice_v1 limit_indices start_indices strides", LowerSlice).Linear();
  table.Add("pad_v1 edge_padding_high edge_padding_low interior_padding", LowerPad).Linear();
  table.Add("concatenate_v1 dimension", LowerConcatenate).Linear();
  table.Add("dynamic_slice_v1 slice_sizes", LowerDynamicSlice).Linear();
  table.Add("dynamic_update_slice_v1", LowerDynamicUpdate).Linear();
}

}  // namespace frit::stablehlo
