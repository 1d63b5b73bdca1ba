// The ops on tensors that stand for `(code - zero point) * scale`.

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/ops/any_layout.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/ranged_codes.h"

namespace frit::ops {
namespace {

// Scalars, or values that broadcast along one axis of their tensor.
struct UniformGrid {
  Value scales;
  Value zeros;
};

// A vector that runs along `axis` of a tensor of this shape, or if that is -1, a scalar.
Value AlongQuantizedAxis(const OpContext& op, int input, const Shape& shape, int64_t axis) {
  Require(axis >= -1 && axis < std::ssize(shape), "the axis ", axis, " does not fit the shape ",
          shape);
  const Shape expected = axis < 0 ? Shape{} : Shape{shape[axis]};
  Require(op.input(input).shape() == expected, op.InputName(input), " must have the shape ",
          expected, ", got ", op.input(input).shape());
  return axis < 0
             ? op.input(input)
             : Reshape(op.input(input), JoinDims({expected, Shape(shape.size() - 1 - axis, 1)}));
}

// From two inputs, and the attribute PREFIXquantization_axis.
UniformGrid GridAt(const OpContext& op, int first, const Shape& shape, const char* prefix) {
  const int64_t axis = op.IntAttr(absl::StrCat(prefix, "quantization_axis"));
  const UniformGrid grid{AlongQuantizedAxis(op, first, shape, axis),
                         AlongQuantizedAxis(op, first + 1, shape, axis)};
  Check(Gt(grid.scales, 0), absl::StatusCode::kInvalidArgument,
        op.InputName(first) + " must be positive");
  return grid;
}

Value Centred(Value codes, const UniformGrid& grid) {
  return Convert(codes, DType::kInt32) - grid.zeros;
}
Value PreciseScales(const UniformGrid& grid) { return Convert(grid.scales, DType::kFloat64); }

Value WithinLimits(const OpContext& op, Value codes, const char* prefix) {
  const auto limit = [&](const char* name) {
    return static_cast<double>(static_cast<int32_t>(op.IntAttr(absl::StrCat(prefix, name))));
  };
  return Convert(Max(Min(codes, limit("quantization_max_val")), limit("quantization_min_val")),
                 op.output_type());
}

Value NearestCodes(Value x, Value inverse_scales, Value zeros) {
  return Convert(Floor(x * inverse_scales + 0.5), DType::kInt32) + zeros;
}

// Multiplies i32 values by a positive f64 that is rounded to 31 bits, and rounds halves up.
Value Rescale(Value x, Value factor) {
  constexpr int kFractionBits = 52;
  constexpr int kDroppedBits = 22;
  constexpr double kUnit = 0x1p31;
  const Value bits = Bitcast(factor, DType::kInt64);
  const Value mantissa = (bits & (0x1p52 - 1)) | 0x1p52;
  const Value rounded = (mantissa + (1 << (kDroppedBits - 1))) >> kDroppedBits;
  const Value carries = Eq(rounded, kUnit);
  const Value exponent = (bits >> kFractionBits) - 1022 + Convert(carries, DType::kInt64);
  const Value multiplier =
      Select(Lt(exponent, -31), 0,
             Select(Gt(exponent, 30), kUnit - 1, Select(carries, kUnit / 2, rounded)));
  const Value shift = 31 - Clamp(exponent, -31, 30);
  const Value half = FullLike(shift, 1) << (shift - 1);
  return Convert(
      Clamp((Convert(x, DType::kInt64) * multiplier + half) >> shift, INT32_MIN, INT32_MAX),
      DType::kInt32);
}

Value LowerUniformQuantize(OpContext& op) {
  const UniformGrid grid = GridAt(op, 1, op.input(0).shape(), "");
  return WithinLimits(op, NearestCodes(op.input(0), 1 / grid.scales, grid.zeros), "");
}

Value LowerUniformDequantize(OpContext& op) {
  const UniformGrid grid = GridAt(op, 1, op.input(0).shape(), "");
  return Convert(Centred(op.input(0), grid), DType::kFloat32) * grid.scales;
}

Value OnGrid(Value codes, const UniformGrid& from, const UniformGrid& to) {
  return Rescale(Centred(codes, from), PreciseScales(from) / PreciseScales(to));
}

Value LowerUniformRequantize(OpContext& op) {
  const UniformGrid from = GridAt(op, 1, op.input(0).shape(), "input_");
  const UniformGrid to = GridAt(op, 3, op.input(0).shape(), "output_");
  Require(
      from.scales.rank() == 0 || to.scales.rank() == 0 || from.scales.rank() == to.scales.rank(),
      "the input and the output must have one axis");
  return WithinLimits(op, OnGrid(op.input(0), from, to) + to.zeros, "output_");
}

Value LowerUniformAdd(OpContext& op) {
  const UniformGrid to =
      GridAt(op, 6, CommonShape(op.input(0).shape(), op.input(1).shape()), "output_");
  const Value lhs = OnGrid(op.input(0), GridAt(op, 2, op.input(0).shape(), "lhs_"), to);
  return WithinLimits(
      op, lhs + OnGrid(op.input(1), GridAt(op, 4, op.input(1).shape(), "rhs_"), to) + to.zeros,
      "output_");
}

Value LowerUniformClip(OpContext& op) {
  const auto end = [&](int i) {
    return AlongQuantizedAxis(op, i, op.input(0).shape(), op.IntAttr("quantization_axis"));
  };
  return Min(Max(op.input(0), end(1)), end(2));
}

// A product of matrices or a convolution, which are alike once their results' features come last.
class UniformProduct {
 public:
  explicit UniformProduct(const OpContext& op) : op_(op) {
    if (op.HasAttr("padding")) {
      layout_.emplace(op, ConvLayout::Fields{1, 3, 2}, ConvLayout::Fields{4, 6, 5},
                      ConvLayout::Fields{7, 9, 8});
    } else {
      Require(op.input(0, 2).dim(1) == op.input(1, 2).dim(0), "the shapes ", op.input(0).shape(),
              " and ", op.input(1).shape(), " cannot be multiplied");
    }
    const int64_t axis = op.IntAttr("rhs_quantization_axis");
    Require(axis == -1 || axis == (layout_ ? layout_->filter.back() : 1),
            "the weights must be quantised as a whole, or by feature");
  }

  Value Quantized() const {
    Require(op_.IntAttr("lhs_quantization_axis") == -1, "the input must be quantised as a whole");
    const UniformGrid lhs = GridAt(op_, 2, op_.input(0).shape(), "lhs_");
    const UniformGrid rhs = GridAt(op_, 4, op_.input(1).shape(), "rhs_");
    const Value sums = Multiply(Centred(op_.input(0), lhs), Centred(op_.input(1), rhs));
    const int64_t axis = op_.IntAttr("output_quantization_axis");
    Require(axis == -1 || (rhs.scales.rank() > 0 && axis == (layout_ ? layout_->output.back() : 1)),
            "the result must be quantised as a whole, or like the weights");
    const UniformGrid to = GridAt(op_, 6, Restore(sums).shape(), "output_");
    const Value factors =
        PreciseScales(lhs) * Flatten(PreciseScales(rhs)) / Flatten(PreciseScales(to));
    return Restore(WithinLimits(op_, Rescale(sums, factors) + Flatten(to.zeros), "output_"));
  }

  // Quantises each member of a batch of floats over its own range.
  Value Hybrid() const {
    const UniformGrid rhs = GridAt(op_, 2, op_.input(1).shape(), "rhs_");
    const Value x = op_.input(0);
    Dims axes = AxisRange(0, x.rank());
    axes.erase(axes.begin() + (layout_ ? layout_->input.front() : 0));
    const auto end = [&](Opcode which) {
      return Convert(Elementwise(which, {Reduce(which, x, axes, kKeepDims), 0}), DType::kFloat64);
    };
    const Value min = end(Opcode::kMin);
    const Value max = end(Opcode::kMax);
    const double least = LeastCode(DType::kInt8);
    const double most = MostCode(DType::kInt8);
    const Value scales = Convert((max - min) / (most - least), DType::kFloat32);
    const Value inverses = Convert((most - least) / (max - min), DType::kFloat32);
    const Value is_usable = Ne(scales, 0) & IsFinite(inverses);
    // The zero point comes from the end of the range that rounds less.
    const Value below = min / Convert(scales, DType::kFloat64);
    const Value above = max / Convert(scales, DType::kFloat64);
    const Value zero =
        Select(Lt(Abs(below) - least, Abs(above) + most), least - below, most - above);
    const Value zeros =
        Convert(Select(is_usable, RoundHalfAway(Clamp(zero, least, most)), 0), DType::kInt32);
    const Value codes = Convert(
        Clamp(NearestCodes(x, Select(is_usable, inverses, 0), zeros), least, most), DType::kInt8);
    const Value sums = Multiply(Convert(codes, DType::kInt32) - zeros, Centred(op_.input(1), rhs));
    const Value by_member = Reshape(scales, JoinDims({{scales.size()}, Shape(x.rank() - 1, 1)}));
    return Restore(Convert(sums, DType::kFloat32) * by_member * Flatten(rhs.scales));
  }

 private:
  Value Restore(Value result) const { return layout_ ? layout_->Restore(result) : result; }

  Value Multiply(Value x, Value weights) const {
    if (!layout_) return Dot(x, weights, {0, 2}, {2, 1}, 2);
    RequireSupported(op_.IntAttr("batch_group_count") == 1, "batch_group_count must be 1");
    const size_t spatial = layout_->input.size() - 2;
    const auto steps = [&](const char* name) {
      const Dims given = op_.IntsAttr(name);
      Require(given.empty() || (given.size() == spatial && std::ranges::min(given) > 0), name,
              " must have ", spatial, " positive numbers");
      return given.empty() ? Dims(spatial, 1) : given;
    };
    const Dims gaps = steps("lhs_dilation");
    Window window{.strides = steps("window_strides"), .dilations = steps("rhs_dilation")};
    const std::string& padding = op_.StringAttr("padding");
    const Dims amounts = op_.IntsAttr("explicit_padding");
    Require(amounts.size() == (padding == "EXPLICIT" ? 2 * spatial : 0),
            "explicit_padding does not fit the padding ", padding);
    for (size_t axis = 0; axis < spatial; ++axis) {
      const Extent extent = ((x.dim(layout_->input[axis + 1]) - 1) * gaps[axis]) + 1;
      const Extent reach = ((weights.dim(layout_->filter[axis]) - 1) * window.dilations[axis]) + 1;
      const Extent stride = window.strides[axis];
      const Extent total =
          padding == "SAME" ? Greatest(((CeilDiv(extent, stride) - 1) * stride) + reach - extent, 0)
                            : Extent(0);
      window.low.push_back(amounts.empty() ? total / 2 : Extent(amounts[2 * axis]));
      window.high.push_back(amounts.empty() ? total - (total / 2)
                                            : Extent(amounts[(2 * axis) + 1]));
    }
    return layout_->Convolve(x, weights, window, gaps, op_.IntAttr("feature_group_count"));
  }

  const OpContext& op_;
  std::optional<ConvLayout> layout_;
};

std::string GridInputs(const char* prefix) {
  return absl::StrCat(", ", prefix, "scales: f32, ", prefix, "zero_points: i32");
}

std::string GridAttrs(const char* prefix) {
  return absl::StrCat(", ", prefix, "quantization_axis: int = -1, ", prefix,
                      "quantization_min_val: int, ", prefix, "quantization_max_val: int");
}

}  // namespace

void AddUniformOps(OpTable& table) {
  // `grids` are the prefixes of the scales, zero points and limits that it takes.
  const auto add = [&](const std::string& head, const std::string& tail,
                       std::initializer_list<const char*> grids, Value (*lower)(OpContext&)) {
    std::string inputs;
    std::string attrs;
    for (const char* prefix : grids) {
      inputs += GridInputs(prefix);
      attrs += GridAttrs(prefix);
    }
    table.Add(absl::StrCat(head, inputs, ") -> ", tail, attrs, "}"), lower);
  };
  add("UniformQuantize(input: Tin", "(output: Tout) {Tin: f32, Tout: qint8|qint32", {""},
      LowerUniformQuantize);
  add("UniformDequantize(input: Tin", "(output: Tout) {Tin: qint8|qint32, Tout: f32", {""},
      LowerUniformDequantize);
  add("UniformRequantize(input: Tin", "(output: Tout) {Tin: qint8|qint32, Tout: qint8|qint32",
      {"input_", "output_"}, LowerUniformRequantize);
  add("UniformQuantizedClipByValue(operand: T, min: T, max: T", "(output: T) {T: qint32", {""},
      LowerUniformClip);
  add("UniformQuantizedAdd(lhs: T, rhs: T", "(output: T) {T: qint32", {"lhs_", "rhs_", "output_"},
      LowerUniformAdd);
  const char* const window =
      ", window_strides: list(int) = [], padding: 'SAME'|'VALID'|'EXPLICIT', explicit_padding: "
      "list(int) = [], lhs_dilation: list(int) = [], rhs_dilation: list(int) = [], "
      "batch_group_count: int = 1, feature_group_count: int = 1, dimension_numbers: string = ''";
  for (const auto& [name, attrs] :
       {std::pair("UniformQuantizedDot", ""), std::pair("UniformQuantizedConvolution", window)}) {
    add(absl::StrCat(name, "(lhs: Tin, rhs: Tin"),
        absl::StrCat("(output: Tout) {Tin: qint8, Tout: qint32", attrs),
        {"lhs_", "rhs_", "output_"}, [](OpContext& op) { return UniformProduct(op).Quantized(); });
    add(absl::StrCat(name, "Hybrid(lhs: Tlhs, rhs: Trhs"),
        absl::StrCat("(output: Tout) {Tlhs: f32, Trhs: qint8, Tout: f32", attrs), {"rhs_"},
        [](OpContext& op) { return UniformProduct(op).Hybrid(); });
  }
}

}  // namespace frit::ops
