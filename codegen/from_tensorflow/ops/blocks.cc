// Ops that trade spatial blocks for channels or for the batch.

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/windows.h"

namespace frit::ops {
namespace {

Extent BlockSize(const OpContext& op) {
  const Extent block = op.IntAttr("block_size");
  Require(block > 1, "block_size must be 2 or more, got ", block);
  return block;
}

Value LowerDepthToSpace(OpContext& op) {
  const ImageFormat format(op, 2);
  const Value x = format.Input(0);
  const Extent block = BlockSize(op);
  const Extent area = MultiplyExtents(block, block);
  Require(x.dim(3) % area == 0, "the depth ", x.dim(3), " must be divisible by ", area);
  const Extent depth = x.dim(3) / area;
  const Value blocks = Reshape(x, {x.dim(0), x.dim(1), x.dim(2), block, block, depth});
  return format.Restore(Reshape(Transpose(blocks, {0, 1, 3, 2, 4, 5}),
                                {x.dim(0), x.dim(1) * block, x.dim(2) * block, depth}));
}

Value LowerSpaceToDepth(OpContext& op) {
  const ImageFormat format(op, 2);
  const Value x = format.Input(0);
  const Extent block = BlockSize(op);
  Require(x.dim(1) % block == 0 && x.dim(2) % block == 0, "the height ", x.dim(1), " and width ",
          x.dim(2), " must be divisible by ", block);
  const Extent rows = x.dim(1) / block;
  const Extent columns = x.dim(2) / block;
  const Value blocks = Reshape(x, {x.dim(0), rows, block, columns, block, x.dim(3)});
  return format.Restore(Reshape(Transpose(blocks, {0, 1, 3, 2, 4, 5}),
                                {x.dim(0), rows, columns, block * block * x.dim(3)}));
}

// The number of elements in a block.
Extent ValidateBlock(Value x, const Dims& block) {
  Require(x.rank() > std::ssize(block), "the shape ", x.shape(), " has too few axes for the block ",
          block);
  Extent volume = 1;
  for (const Extent extent : block) {
    Require(extent > 0, "block extents must be positive, got ", block);
    volume = MultiplyExtents(volume, extent);
  }
  return volume;
}

// Values for the spatial axes, with zeros for the others.
Dims OnSpatialAxes(const Dims& spatial, int rank) {
  Dims all = JoinDims({{0}, spatial});
  all.resize(rank, 0);
  return all;
}

Value SpaceToBatch(const OpContext& op, const Dims& block, int paddings_input) {
  const int rank = op.input(0).rank();
  const int spatial = static_cast<int>(block.size());
  const Extent volume = ValidateBlock(op.input(0), block);
  const auto [low, high] = PaddingsInput(op, paddings_input, spatial);
  const Value x = Pad(op.input(0), 0, OnSpatialAxes(low, rank), OnSpatialAxes(high, rank));

  // [batch, outer 0, block 0, ..., rest] becomes [block 0, ..., batch, outer 0, ..., rest].
  Shape split = {x.dim(0)};
  Shape result = {MultiplyExtents(x.dim(0), volume)};
  Dims block_axes;
  Dims outer_axes = {0};
  for (int i = 0; i < spatial; ++i) {
    Require(x.dim(i + 1) % block[i] == 0, "the padded shape ", x.shape(),
            " is not divisible by the block ", block);
    result.push_back(x.dim(i + 1) / block[i]);
    split.insert(split.end(), {result.back(), block[i]});
    outer_axes.push_back(2 * i + 1);
    block_axes.push_back(2 * i + 2);
  }
  const Shape rest = SubDims(x.shape(), spatial + 1);
  const Dims order = JoinDims({block_axes, outer_axes, AxisRange(2 * spatial + 1, rank + spatial)});
  return Reshape(Transpose(Reshape(x, JoinDims({split, rest})), order), JoinDims({result, rest}));
}

Value BatchToSpace(const OpContext& op, const Dims& block, int crops_input) {
  const Value x = op.input(0);
  const int spatial = static_cast<int>(block.size());
  const Extent volume = ValidateBlock(x, block);
  Require(x.dim(0) % volume == 0, "the batch ", x.dim(0), " must be divisible by ", volume);
  const auto [low, high] = PaddingsInput(op, crops_input, spatial);

  Shape joined = x.shape();
  joined[0] /= volume;
  const Value split = Reshape(x, JoinDims({block, joined}));
  Shape cropped = joined;
  Dims order = {spatial};
  for (int i = 0; i < spatial; ++i) {
    order.insert(order.end(), {spatial + 1 + i, i});
    joined[i + 1] = MultiplyExtents(joined[i + 1], block[i]);
    cropped[i + 1] = joined[i + 1] - AddExtents(low[i], high[i]);
    Require(cropped[i + 1] >= 0, "the crops exceed the extent ", joined[i + 1]);
  }
  order = JoinDims({order, AxisRange(2 * spatial + 1, split.rank())});
  return Slice(Reshape(Transpose(split, order), joined), OnSpatialAxes(low, x.rank()), cropped);
}

Dims SquareBlock(const OpContext& op) {
  op.input(0, 4);
  return {BlockSize(op), BlockSize(op)};
}

}  // namespace

void AddBlockOps(OpTable& table) {
  table
      .Add(
          "DepthToSpace(input: T) -> (output: T) "
          "{T: type, block_size: int, data_format: 'NHWC'|'NCHW' = 'NHWC'}",
          LowerDepthToSpace)
      .Linear();
  table
      .Add(
          "SpaceToDepth(input: T) -> (output: T) "
          "{T: type, block_size: int, data_format: 'NHWC'|'NCHW' = 'NHWC'}",
          LowerSpaceToDepth)
      .Linear();
  table.Add(
      "SpaceToBatch(input: T, const paddings: Tpaddings) -> (output: T) "
      "{T: real, Tpaddings: index = i32, block_size: int}",
      [](OpContext& op) { return SpaceToBatch(op, SquareBlock(op), 1); });
  table.Add(
      "SpaceToBatchND(input: T, const block_shape: Tblock_shape, const paddings: Tpaddings) -> "
      "(output: T) {T: real, Tblock_shape: index = i32, Tpaddings: index = i32}",
      [](OpContext& op) { return SpaceToBatch(op, op.IntsInput(1), 2); });
  table.Add(
      "BatchToSpace(input: T, const crops: Tidx) -> (output: T) "
      "{T: real, block_size: int, Tidx: index = i32}",
      [](OpContext& op) { return BatchToSpace(op, SquareBlock(op), 1); });
  table.Add(
      "BatchToSpaceND(input: T, const block_shape: Tblock_shape, const crops: Tcrops) -> "
      "(output: T) {T: real, Tblock_shape: index = i32, Tcrops: index = i32}",
      [](OpContext& op) { return BatchToSpace(op, op.IntsInput(1), 2); });
}

}  // namespace frit::ops
