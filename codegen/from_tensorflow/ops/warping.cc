// Projective transforms of images, such as rotations. Positions are computed in f32 and in
// TensorFlow's order, because their rounding decides which pixels are read.

#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"

namespace frit::ops {
namespace {

// TensorFlow goes by way of a 64-bit integer.
Value Truncated(Value x) { return WithSignOf(Floor(Abs(x)), x); }

Value Reflected(Value position, Extent length) {
  const Value period = IntegerScalar(position.function(), DType::kFloat32, 2 * length);
  const Value near_start = (period * Truncated(-position / period)) + position;
  const Value before = Select(Lt(near_start, -length), near_start + period, -near_start - 1);
  const Value in_period = position - (period * Truncated(position / period));
  const Value after = Select(Ge(in_period, length), period - in_period - 1, in_period);
  return Select(Lt(position, 0), before, Select(Gt(position, length - 1), after, position));
}

Value Wrapped(Value position, Extent length) {
  const Value before = position + ((Truncated(-position / (length - 1)) + 1) * length);
  const Value after = position - (Truncated(position / (length - 1)) * length);
  return Select(Lt(position, 0), before, Select(Gt(position, length - 1), after, position));
}

// Where a position beyond the image reads from.
Value Refilled(Value position, Extent length, const std::string& mode) {
  if (mode == "CONSTANT") return position;
  if (length <= 1) return FullLike(position, 0);
  if (mode == "REFLECT") position = Reflected(position, length);
  if (mode == "WRAP") position = Wrapped(position, length);
  return Clamp(position, 0, length - 1);
}

// Halves go away from zero.
Value NearestWhole(Value x) {
  const Value below = Floor(Abs(x));
  return WithSignOf(Select(Lt(Abs(x) - below, 0.5), below, below + 1), x);
}

Value LowerProjectiveTransform(OpContext& op) {
  const Value images = op.input(0, 4);
  const Value transforms = op.input(1, 2);
  const Extents size = op.IntsInput(2);
  Require((transforms.dim(0) == images.dim(0) || transforms.dim(0) == 1) && transforms.dim(1) == 8,
          "transforms must have 8 columns, and one row or one for each image, got ",
          transforms.shape());
  Require(size.size() == 2 && size[0] > 0 && size[1] > 0,
          "output_shape must be two positive extents, got ", size);
  const Shape grid = {images.dim(0), size[0], size[1]};
  const Shape shape = JoinDims({grid, {images.dim(3)}});
  ThrowIfError(CheckLimits(images.dtype(), shape));
  const Value fill =
      Convert(op.num_inputs() > 3 ? op.scalar(3) : Scalar(op.function(), DType::kFloat32, 0),
              images.dtype());
  if (images.size() == 0) return BroadcastTo(fill, shape);

  const Value row = Convert(Coordinates(op.function(), grid, 1), DType::kFloat32);
  const Value column = Convert(Coordinates(op.function(), grid, 2), DType::kFloat32);
  const auto term = [&](int i) {
    return Reshape(TakeAt(transforms, 1, i), {transforms.dim(0), 1, 1});
  };
  const auto linear = [&](int first) { return (term(first) * column) + (term(first + 1) * row); };
  const Value projection = linear(6) + 1;
  const std::string& mode = op.StringAttr("fill_mode");
  const Value x = Refilled((linear(0) + term(2)) / projection, images.dim(2), mode);
  const Value y = Refilled((linear(3) + term(5)) / projection, images.dim(1), mode);

  const Value pixels =
      Reshape(images, {images.dim(0), images.dim(1) * images.dim(2), images.dim(3)});
  const auto by_pixel = [&](Value value) { return Broadcast(value, shape, {0, 1, 2}); };
  const auto read = [&](Value at_y, Value at_x) {
    const Value is_inside =
        Ge(at_y, 0) & Lt(at_y, images.dim(1)) & Ge(at_x, 0) & Lt(at_x, images.dim(2));
    const DType index = IndexTypeFor(pixels.dim(1));
    const Value number = (Convert(at_y, index) * images.dim(2)) + Convert(at_x, index);
    return Select(by_pixel(is_inside), Gather(pixels, number, 1, 1), fill);
  };
  Value result;
  if (op.StringAttr("interpolation") == "NEAREST") {
    result = read(NearestWhole(y), NearestWhole(x));
  } else {
    const Value top = Floor(y);
    const Value left = Floor(x);
    const auto across = [&](Value at_y) {
      return (by_pixel(left + 1 - x) * Convert(read(at_y, left), DType::kFloat32)) +
             (by_pixel(x - left) * Convert(read(at_y, left + 1), DType::kFloat32));
    };
    result = Convert((by_pixel(top + 1 - y) * across(top)) + (by_pixel(y - top) * across(top + 1)),
                     images.dtype());
  }
  return Select(by_pixel(Eq(projection, 0)), fill, result);
}

}  // namespace

void AddWarpingOps(OpTable& table) {
  for (const auto& [version, fill] : {std::pair{"V2", ""}, std::pair{"V3", ", fill_value: f32"}}) {
    table.Add(absl::StrCat("ImageProjectiveTransform", version,
                           "(images: dtype, transforms: f32, const output_shape: i32", fill,
                           ") -> (transformed_images: dtype) {dtype: u8|index|floating, "
                           "interpolation: 'NEAREST'|'BILINEAR', "
                           "fill_mode: 'CONSTANT'|'REFLECT'|'WRAP'|'NEAREST' = 'CONSTANT'}"),
              LowerProjectiveTransform);
  }
}

}  // namespace frit::ops
