// Ops that read, compute with or change shapes, and move no element.

#include <algorithm>

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

void RequireFits(Extent extent, DType dtype) {
  Require(dtype == DType::kInt64 || IndexTypeFor(extent) == DType::kInt32, extent,
          " does not fit in ", dtype);
}

Values LowerShapes(OpContext& op) {
  Values shapes;
  for (const Value x : op.inputs(0, op.num_inputs())) {
    for (const Extent extent : x.shape()) RequireFits(extent, op.output_type());
    shapes.push_back(IntegerVector(op.function(), op.output_type(), x.shape()));
  }
  return shapes;
}

Value LowerSize(OpContext& op) {
  RequireFits(op.input(0).size(), op.output_type());
  return IntegerScalar(op.function(), op.output_type(), op.input(0).size());
}

Value LowerRank(OpContext& op) {
  return IntegerScalar(op.function(), DType::kInt32, op.input(0).rank());
}

Value LowerExpandDims(OpContext& op) {
  return InsertAxis(op.input(0), NormalizeAxis(op.IntInput(1), op.input(0).rank() + 1));
}

Value LowerSqueeze(OpContext& op) {
  const Value x = op.input(0);
  Dims axes = op.IntsAttr("squeeze_dims");
  for (int64_t& axis : axes) {
    axis = NormalizeAxis(axis, x.rank());
    Require(x.dim(axis) == 1, "cannot squeeze axis ", axis, " of the shape ", x.shape());
  }
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool squeezed = axes.empty() ? x.dim(axis) == 1 : std::ranges::count(axes, axis) > 0;
    if (!squeezed) shape.push_back(x.dim(axis));
  }
  return Reshape(x, std::move(shape));
}

Value LowerBroadcastArgs(OpContext& op) {
  return IntegerVector(op.function(), op.output_type(),
                       CommonShape(op.IntsInput(0), op.IntsInput(1)));
}

// For each operand of a broadcast, the axes over which its gradient is summed.
Values LowerBroadcastGradientArgs(OpContext& op) {
  const Shape shapes[] = {op.IntsInput(0), op.IntsInput(1)};
  const int64_t rank = std::ssize(CommonShape(shapes[0], shapes[1]));
  Values results;
  for (const Shape& shape : shapes) {
    const int64_t missing = rank - std::ssize(shape);
    Dims axes;
    for (int64_t axis = 0; axis < rank && shapes[0] != shapes[1]; ++axis) {
      if (axis < missing || shape[axis - missing] == 1) axes.push_back(axis);
    }
    results.push_back(IntegerVector(op.function(), op.output_type(), axes));
  }
  return results;
}

Values LowerConcatOffset(OpContext& op) {
  Shape common = op.IntsInput(1);
  const int axis = NormalizeAxis(op.IntInput(0), static_cast<int>(common.size()));
  Extents offset(common.size(), 0);
  Values offsets;
  for (int i = 1; i < op.num_inputs(); ++i) {
    const Shape shape = op.IntsInput(i);
    if (shape.size() == common.size()) common[axis] = shape[axis];
    Require(shape == common, "shapes may differ only along axis ", axis, ": ", op.IntsInput(1),
            " vs. ", shape);
    offsets.push_back(IntegerVector(op.function(), op.output_type(), offset));
    offset[axis] = AddExtents(offset[axis], shape[axis]);
  }
  return offsets;
}

// For each axis of `from`, its position in `to`.
Dims MatchFormats(const std::string& from, const std::string& to) {
  Dims positions;
  for (const char axis : from) positions.push_back(static_cast<int64_t>(to.find(axis)));
  Require(std::ranges::is_permutation(positions, AxisRange(0, std::ssize(to))), "the formats '",
          from, "' and '", to, "' must be permutations of each other");
  return positions;
}

Value LowerDataFormatDimMap(OpContext& op) {
  const Dims positions = MatchFormats(op.StringAttr("src_format"), op.StringAttr("dst_format"));
  const auto rank = static_cast<double>(positions.size());
  Require(rank == 4 || rank == 5, "a format must have 4 or 5 letters");
  return Gather(IntegerVector(op.function(), op.output_type(), positions),
                (op.input(0) + rank) % rank, 0);
}

Value LowerDataFormatVecPermute(OpContext& op) {
  const Value x = op.input(0);
  std::string from = op.StringAttr("src_format");
  std::string to = op.StringAttr("dst_format");
  Require(x.rank() == 1 || (x.rank() == 2 && x.dim(1) == 2),
          "x must be a vector or have two columns, got shape ", x.shape());
  if (x.dim(0) + 2 == std::ssize(from)) {
    const auto is_not_spatial = [](char axis) { return axis == 'N' || axis == 'C'; };
    std::erase_if(from, is_not_spatial);
    std::erase_if(to, is_not_spatial);
  }
  Require(x.dim(0) == std::ssize(from), "the shape ", x.shape(), " does not fit the format ", from);
  return Gather(x, IntegerVector(op.function(), DType::kInt32, MatchFormats(to, from)), 0);
}

}  // namespace

void AddShapeOps(OpTable& table) {
  const auto add = [&](const char* signature, auto* lower) {
    table.Add(signature, lower).Linear().Cheap();
  };
  add("Shape(shape input: T) -> (output: out_type) {T: type, out_type: index = i32}", LowerShapes);
  add("ShapeN(shape input: N * T) -> (output: N * out_type) "
      "{N: int, T: type, out_type: index = i32}",
      LowerShapes);
  add("Size(shape input: T) -> (output: out_type) {T: type, out_type: index = i32}", LowerSize);
  add("Rank(shape input: T) -> (output: i32) {T: type}", LowerRank);
  add("Reshape(tensor: T, const shape: Tshape) -> (output: T) {T: type, Tshape: index = i32}",
      LowerReshape);
  add("ExpandDims(input: T, const dim: Tdim) -> (output: T) {T: type, Tdim: index = i32}",
      LowerExpandDims);
  add("Squeeze(input: T) -> (output: T) {T: type, squeeze_dims: list(int) = []}", LowerSqueeze);
  add("BroadcastArgs(const s0: T, const s1: T) -> (r0: T) {T: index = i32}", LowerBroadcastArgs);
  add("BroadcastGradientArgs(const s0: T, const s1: T) -> (r0: T, r1: T) {T: index = i32}",
      LowerBroadcastGradientArgs);
  add("ConcatOffset(const concat_dim: i32, const shape: N * shape_type) -> "
      "(offset: N * shape_type) {N: int, shape_type: index = i32}",
      LowerConcatOffset);
  add("DataFormatDimMap(x: T) -> (y: T) "
      "{T: index = i32, src_format: string = 'NHWC', dst_format: string = 'NCHW'}",
      LowerDataFormatDimMap);
  add("DataFormatVecPermute(x: T) -> (y: T) "
      "{T: index = i32, src_format: string = 'NHWC', dst_format: string = 'NCHW'}",
      LowerDataFormatVecPermute);
}

}  // namespace frit::ops
