// The ops on quantised tensors that carry a range; see ranged_codes.h.

#include <limits>

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/products.h"
#include "codegen/from_tensorflow/ops/ranged_codes.h"
#include "codegen/from_tensorflow/ops/windows.h"

namespace frit::ops {
namespace {

constexpr auto kBadRange = absl::StatusCode::kInvalidArgument;

CodeRange RangeAt(const OpContext& op, int first) {
  return {op.scalar(first), op.scalar(first + 1)};
}

// Inputs 1 and 2, for all of input 0 or for each position along the op's `axis`.
CodeRange RangeAlongAxis(const OpContext& op) {
  const Value x = op.input(0);
  const int64_t axis = op.IntAttr("axis");
  Require(axis >= -1 && axis < x.rank(), "axis ", axis, " does not fit the shape ", x.shape());
  RequireSupported(axis < 0 || op.StringAttr("mode") != "MIN_FIRST", "MIN_FIRST takes no axis");
  Shape shape(axis < 0 ? 0 : x.rank(), 1);
  if (axis >= 0) shape[axis] = x.dim(axis);
  const auto end = [&](int i) {
    Require(op.input(i).size() == NumElements(shape), op.InputName(i), " must have ",
            NumElements(shape), " elements, got shape ", op.input(i).shape());
    return Reshape(op.input(i), shape);
  };
  return {end(1), end(2)};
}

double LeastScaledCode(const OpContext& op, DType codes) {
  return LeastCode(codes) + (op.BoolAttr("narrow_range") ? 1 : 0);
}

Values LowerQuantize(OpContext& op) {
  const DType dtype = op.output_type();
  const std::string& mode = op.StringAttr("mode");
  const bool to_even = op.StringAttr("round_mode") == "HALF_TO_EVEN";
  Require(!to_even || mode == "SCALED", "HALF_TO_EVEN needs the mode SCALED");
  auto [min, max] = RangeAlongAxis(op);
  Check(Not(Lt(max, min)), kBadRange, "min_range, {1}, exceeds max_range, {2}",
        std::array{min, max});
  const Value least_span = Max(Max(Abs(min), Abs(max)), 1) * op.FloatAttr("ensure_minimum_range");
  min = Min(min, 0);
  max = Max(Max(max, min + least_span), 0);

  Value codes;
  if (mode == "MIN_FIRST") {
    codes = ToCodes(op.input(0), {min, max}, dtype);
  } else if (mode == "MIN_COMBINED") {
    const Value scale =
        Convert((MostCode(dtype) - LeastCode(dtype)) / Convert(max - min, DType::kFloat64),
                DType::kFloat32);
    const Value steps = (Clamp(op.input(0), min, max) - min) * scale;
    codes = IsSignedInteger(dtype) ? RoundHalfAway(steps + LeastCode(dtype)) : steps + 0.5;
  } else {
    const auto scale_for = [](double code, Value end) {
      return Select(Gt(code * end, 0), code / end, std::numeric_limits<float>::max());
    };
    const Value scale =
        Min(scale_for(LeastScaledCode(op, dtype), min), scale_for(MostCode(dtype), max));
    min = LeastScaledCode(op, dtype) / scale;
    max = MostCode(dtype) / scale;
    const Value steps = Clamp(op.input(0), min, max) * scale;
    codes = to_even ? Round(steps) : RoundHalfAway(steps);
  }
  const Shape ends = min.rank() == 0 ? Shape{} : Shape{min.size()};
  return {Convert(codes, dtype), Reshape(min, ends), Reshape(max, ends)};
}

Value LowerDequantize(OpContext& op) {
  const DType dtype = op.input(0).dtype();
  const std::string& mode = op.StringAttr("mode");
  Require(op.output_type() == DType::kFloat32 || mode == "MIN_COMBINED",
          "bfloat16 needs the mode MIN_COMBINED");
  const auto [min, max] = RangeAlongAxis(op);
  if (mode == "MIN_FIRST") return FromCodes(op.input(0), {min, max});
  const Value codes = Convert(op.input(0), DType::kFloat32);
  if (mode == "SCALED") {
    const Value step = max / MostCode(dtype);
    return codes * (IsSignedInteger(dtype) ? Max(min / LeastScaledCode(op, dtype), step) : step);
  }
  const Value steps = IsSignedInteger(dtype) ? codes - LeastCode(dtype) : codes;
  return Convert(steps * ((max - min) / (MostCode(dtype) - LeastCode(dtype))) + min,
                 op.output_type());
}

Values LowerRequantize(OpContext& op) {
  const CodeRange to = RangeAt(op, 3);
  Check(Le(to.min, 0) & Ge(to.max, to.min), kBadRange,
        "the requested range, from {1} to {2}, must start at or below 0",
        std::array{to.min, to.max});
  return {Requantize(op.input(0), RangeAt(op, 1), to), to.min, to.max};
}

CodeRange UsedRange(const OpContext& op) {
  const auto end = [&](Opcode which) {
    return ScalarFromCode(Reduce(which, Flatten(op.input(0)), {0}), RangeAt(op, 1));
  };
  return {Min(end(Opcode::kMin), 0), end(Opcode::kMax)};
}

Values LowerShrinkRange(OpContext& op) {
  const CodeRange to = UsedRange(op);
  return {Requantize(op.input(0), RangeAt(op, 1), to), to.min, to.max};
}

void CheckNotEmpty(const CodeRange& range) {
  Check(Gt(range.max, range.min), kBadRange, "the range from {1} to {2} is empty",
        std::array{range.min, range.max});
}

// Inputs 0 and 1, less the codes of zero, by `multiply`.
Values RangedProduct(const OpContext& op, absl::FunctionRef<Value(Value, Value)> multiply) {
  const std::array ranges = {RangeAt(op, 2), RangeAt(op, 4)};
  const auto factor = [&](int i) {
    return Convert(op.input(i), DType::kInt32) - ScalarToCode(0, ranges[i], DType::kUInt8);
  };
  const Value a = factor(0);
  const Value product = multiply(a, factor(1));
  if (op.node().op != "QuantizedConv2D") std::ranges::for_each(ranges, CheckNotEmpty);
  const auto [min, max] = RangeOfProduct(ranges[0], ranges[1]);
  return {product, min, max};
}

Values LowerQuantizedConvolution(OpContext& op) {
  const Dims strides = op.IntsAttr("strides");
  RequireSupported(strides.size() == 4 && strides == Dims{1, strides[1], strides[1], 1} &&
                       AllEqual(op.IntsAttr("dilations"), 1),
                   "it takes equal strides, and no dilations");
  return RangedProduct(op, [&](Value image, Value filter) {
    const ImageFormat format(op, 2);
    Require(image.rank() == 4 && filter.rank() == 4 && image.dim(3) == filter.dim(2), "the shapes ",
            image.shape(), " and ", filter.shape(), " are not those of an image and its filter");
    const Sliding sliding =
        Slide(op, format, image.shape(), {1, filter.dim(0), filter.dim(1), 1}, strides, Dims(4, 1));
    Require(NumElements(sliding.output) > 0 && filter.size() > 0, "the result is empty");
    // TensorFlow's kernel centres its windows even where they do not reach the image's edges.
    Window window = sliding.Spatial();
    const int rounding = op.StringAttr("padding") == "VALID" ? 1 : 0;
    for (const int axis : {0, 1}) {
      const Extent excess =
          ((sliding.output[axis + 1] - 1) * strides[1]) + filter.dim(axis) - image.dim(axis + 1);
      const Extent low = (excess + rounding) / 2;
      const Extent skipped = Greatest(-low, 0);
      image = SliceAxis(image, axis + 1, skipped, image.dim(axis + 1) - skipped);
      window.low[axis] = low + skipped;
      window.high[axis] = Greatest(excess - low, 0);
    }
    return Conv(image, filter, {window});
  });
}

Values LowerQuantizedBiasAdd(OpContext& op) {
  constexpr double kHeadroom = 1 << 17;
  Require(op.input(1, 1).size() == op.InputOfMinRank(0, 2).dim(-1) && op.input(1).size() > 0,
          "the bias ", op.input(1).shape(), " does not fit the shape ", op.input(0).shape());
  const CodeRange a = RangeAt(op, 2);
  const CodeRange b = RangeAt(op, 4);
  const Value most = Max(Max(a.max, -a.min), Max(b.max, -b.min)) * kHeadroom;
  const CodeRange to{-most, most};
  const auto term = [&](int i, const CodeRange& from) {
    return ToCodes(FromCodes(op.input(i), from), to, DType::kInt32);
  };
  return {term(0, a) + (term(1, b) + ScalarToCode(0, to, DType::kInt32)), to.min, to.max};
}

Values LowerQuantizedAdd(OpContext& op) {
  constexpr double kHeadroom = 1 << 14;
  const int smaller = op.input(0).size() < op.input(1).size() ? 0 : 1;
  Shape tail = op.input(smaller).shape();
  tail.erase(tail.begin(), std::ranges::find_if(tail, [](Extent extent) { return extent != 1; }));
  const Value whole = op.input(1 - smaller);
  const bool repeats = std::ssize(tail) <= whole.rank() &&
                       std::equal(tail.rbegin(), tail.rend(), whole.shape().rbegin());
  RequireSupported(repeats && op.input(smaller).size() > 0,
                   "one operand must be the other's last axes, and not be empty");
  const std::array ranges = {RangeAt(op, 2), RangeAt(op, 4)};
  std::ranges::for_each(ranges, CheckNotEmpty);
  const Value most =
      Max(Abs(Min(ranges[0].min, ranges[1].min)), Abs(Max(ranges[0].max, ranges[1].max))) *
      kHeadroom;
  const CodeRange to{-most, most};
  const auto term = [&](int i) {
    const auto recoded = [&](Value code) {
      return ScalarToCode(Convert(ScalarFromCode(code, ranges[i]), DType::kFloat64), to,
                          DType::kInt32);
    };
    const Value x = op.input(i);
    // TensorFlow converts one lone code, and otherwise draws a line through the first two.
    if (x.size() == 1 && (i == 0 || op.input(0).size() > 1)) return recoded(x);
    const Value start = recoded(Scalar(x.function(), x.dtype(), 0));
    return start +
           Convert(x, DType::kInt32) * (recoded(Scalar(x.function(), x.dtype(), 1)) - start);
  };
  const Value first = term(0);
  return {first + term(1), to.min, to.max};
}

template <bool kHasSix>
Values LowerQuantizedRelu(OpContext& op) {
  const Value x = op.input(0);
  Require(op.output_type() == x.dtype(), "out_type must be the input's");
  const CodeRange range = RangeAt(op, 1);
  const auto code = [&](double real) {
    return Convert(
        Clamp(ScalarToCode(real, range, x.dtype()), LeastCode(x.dtype()), MostCode(x.dtype())),
        x.dtype());
  };
  return {kHasSix ? Clamp(x, code(0), code(6)) : Max(x, code(0)), range.min, range.max};
}

template <Opcode kCombine>
Values LowerQuantizedPool(OpContext& op) {
  const Value x = ImageFormat(op, 2).Input(0);
  const Sliding sliding = SpatialWindow(op, ImageFormat(op, 2), x.shape());
  const Value pooled =
      kCombine == Opcode::kMax
          ? Pool(kCombine, x, sliding)
          : Average(Pool(kCombine, Convert(x, DType::kInt32), sliding), x.shape(), sliding);
  return {Convert(pooled, x.dtype()), op.scalar(1), op.scalar(2)};
}

Values LowerQuantizedConcat(OpContext& op) {
  const int count = (op.num_inputs() - 1) / 3;
  const auto range_of = [&](int i) {
    return CodeRange{op.scalar(1 + count + i), op.scalar(1 + (2 * count) + i)};
  };
  CodeRange all{Min(range_of(0).min, 0), range_of(0).max};
  for (int i = 1; i < count; ++i)
    all = {Min(all.min, range_of(i).min), Max(all.max, range_of(i).max)};
  Values pieces = op.inputs(1, count);
  for (int i = 0; i < count; ++i) {
    const CodeRange own = range_of(i);
    pieces[i] = Select(Eq(own.min, all.min) & Eq(own.max, all.max), pieces[i],
                       ToCodes(FromCodes(pieces[i], own), all, DType::kUInt8));
  }
  const int64_t axis = op.IntInput(0);
  Require(axis >= 0 && axis < pieces[0].rank(), "axis ", axis, " does not fit the shape ",
          pieces[0].shape());
  return {Concat(pieces, static_cast<int>(axis)), all.min, all.max};
}

void AddRangedConversions(OpTable& table) {
  const std::string modes =
      "mode: 'MIN_COMBINED'|'MIN_FIRST'|'SCALED' = 'MIN_COMBINED', narrow_range: bool = false, "
      "axis: int = -1";
  table.Add(
      "QuantizeV2(input: f32, min_range: f32, max_range: f32) -> (output: T, output_min: f32, "
      "output_max: f32) {T: qint8|quint8|qint16|quint16, round_mode: "
      "'HALF_AWAY_FROM_ZERO'|'HALF_TO_EVEN' = 'HALF_AWAY_FROM_ZERO', ensure_minimum_range: float = "
      "0.01, " +
          modes + "}",
      LowerQuantize);
  table.Add(
      "Dequantize(input: T, min_range: f32, max_range: f32) -> (output: dtype) {T: quantized, "
      "dtype: f32|bf16 = f32, " +
          modes + "}",
      LowerDequantize);
  const std::string wide = "(input: Tinput, input_min: f32, input_max: f32";
  const std::string narrow =
      ") -> (output: out_type, output_min: f32, output_max: f32) {Tinput: qint32, out_type: "
      "quint8}";
  table.Add("Requantize" + wide + ", requested_output_min: f32, requested_output_max: f32" + narrow,
            LowerRequantize);
  table.Add("QuantizeDownAndShrinkRange" + wide + narrow, LowerShrinkRange);
  table.Add(
      "RequantizationRange" + wide + ") -> (output_min: f32, output_max: f32) {Tinput: qint32}",
      [](OpContext& op) {
        const auto [min, max] = UsedRange(op);
        return Values{min, max};
      });
}

}  // namespace

void AddRangedOps(OpTable& table) {
  AddRangedConversions(table);
  table.Add(
      "QuantizedMatMul(a: T1, b: T2, min_a: f32, max_a: f32, min_b: f32, max_b: f32) -> (out: "
      "Toutput, min_out: f32, max_out: f32) {T1: quint8, T2: quint8, Toutput: qint32 = qint32, "
      "transpose_a: bool = false, transpose_b: bool = false}",
      [](OpContext& op) {
        return RangedProduct(op, [&](Value a, Value b) { return MatMul(op, a, b); });
      });
  table.Add(
      "QuantizedMul(x: T1, y: T2, min_x: f32, max_x: f32, min_y: f32, max_y: f32) -> (z: Toutput, "
      "min_z: f32, max_z: f32) {T1: quint8, T2: quint8, Toutput: qint32 = qint32}",
      [](OpContext& op) { return RangedProduct(op, [](Value x, Value y) { return x * y; }); });
  table.Add(
      "QuantizedAdd(x: T1, y: T2, min_x: f32, max_x: f32, min_y: f32, max_y: f32) -> (z: Toutput, "
      "min_z: f32, max_z: f32) {T1: quint8, T2: quint8, Toutput: qint32 = qint32}",
      LowerQuantizedAdd);
  table.Add(
      "QuantizedConv2D(input: Tinput, filter: Tfilter, min_input: f32, max_input: f32, min_filter: "
      "f32, max_filter: f32) -> (output: out_type, min_output: f32, max_output: f32) {Tinput: "
      "quint8, Tfilter: quint8, out_type: qint32 = qint32, strides: list(int), padding: "
      "'SAME'|'VALID', dilations: list(int) = [1,1,1,1]}",
      LowerQuantizedConvolution);
  table.Add(
      "QuantizedBiasAdd(input: T1, bias: T2, min_input: f32, max_input: f32, min_bias: f32, "
      "max_bias: f32) -> (output: out_type, min_out: f32, max_out: f32) {T1: quint8, T2: quint8, "
      "out_type: qint32}",
      LowerQuantizedBiasAdd);
  const std::string activation =
      "(features: Tinput, min_features: f32, max_features: f32) -> (activations: out_type, "
      "min_activations: f32, max_activations: f32) {Tinput: quint8|qint32, out_type: quint8|qint32 "
      "= quint8}";
  table.Add("QuantizedRelu" + activation, LowerQuantizedRelu<false>);
  table.Add("QuantizedRelu6" + activation, LowerQuantizedRelu<true>);
  const std::string pool =
      "(input: T, min_input: f32, max_input: f32) -> (output: T, min_output: f32, max_output: f32) "
      "{T: quint8, ksize: list(int), strides: list(int), padding: 'SAME'|'VALID'}";
  table.Add("QuantizedMaxPool" + pool, LowerQuantizedPool<Opcode::kMax>);
  table.Add("QuantizedAvgPool" + pool, LowerQuantizedPool<Opcode::kAdd>);
  table.Add(
      "QuantizedReshape(tensor: T, const shape: Tshape, input_min: f32, input_max: f32) -> "
      "(output: T, output_min: f32, output_max: f32) {T: quint8|qint32, Tshape: index = i32}",
      [](OpContext& op) { return Values{LowerReshape(op), op.scalar(2), op.scalar(3)}; });
  table.Add(
      "QuantizedConcat(const concat_dim: i32, values: N * T, input_mins: N * f32, input_maxes: N * "
      "f32) -> (output: T, output_min: f32, output_max: f32) {N: int, T: quint8}",
      LowerQuantizedConcat);
}

}  // namespace frit::ops
