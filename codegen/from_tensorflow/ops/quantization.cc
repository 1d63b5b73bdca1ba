// Simulated quantisation: rounding floats to the values that a few bits could hold.

#include <array>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

// Evenly spaced levels, nudged so that zero is one of them.
struct Levels {
  Value lowest;
  Value highest;
  Value step;
  Value inverse_step;
  Value is_unset;  // Where the range is [0, 0], as it is before training has seen any data.
};

// The range is in attributes, or in the two inputs after `x`: scalars, or vectors for its last
// axis.
Levels LevelsFor(const OpContext& op, int x_input) {
  const int64_t bits = op.IntAttr("num_bits");
  Require(bits >= 2 && bits <= 16, "num_bits must be in [2, 16], got ", bits);
  Value min;
  Value max;
  if (op.HasAttr("min")) {
    Require(op.FloatAttr("min") < op.FloatAttr("max"), "min must be less than max");
    min = Scalar(op.function(), DType::kFloat32, op.FloatAttr("min"));
    max = Scalar(op.function(), DType::kFloat32, op.FloatAttr("max"));
  } else {
    const bool per_channel = absl::StrContains(op.node().op, "PerChannel");
    const Shape shape = per_channel ? Shape{op.InputOfMinRank(x_input, 1).dim(-1)} : Shape{};
    min = op.input(x_input + 1);
    max = op.input(x_input + 2);
    Require(min.shape() == shape && max.shape() == shape, "min and max must have the shape ", shape,
            ", got ", min.shape(), " and ", max.shape());
  }
  const double first = op.BoolAttr("narrow_range") ? 1 : 0;
  const double last = (1 << bits) - 1;
  const Value step = (max - min) / FullLike(min, last - first);
  const Value zero = Floor(Clamp(first - min / step, first, last) + 0.5);
  return {(first - zero) * step, (last - zero) * step, step, (last - first) / (max - min),
          Eq(min, 0) & Eq(max, 0)};
}

Value LowerFakeQuant(OpContext& op) {
  const Levels levels = LevelsFor(op, 0);
  const Value zero = Floor(-levels.lowest * levels.inverse_step + 0.5);
  const Value above_lowest = Clamp(op.input(0), levels.lowest, levels.highest) - levels.lowest;
  const Value level = Floor(above_lowest * levels.inverse_step - zero + 0.5);
  return Select(levels.is_unset, 0, level * levels.step);
}

// The gradient goes to x within the range, and otherwise to the bound that x was clamped to.
Values LowerFakeQuantGradient(OpContext& op) {
  const Value gradient = op.input(0);
  const Value x = op.input(1);
  RequireSameShape(gradient, x);
  const Levels levels = LevelsFor(op, 1);
  const auto where = [&](Value condition) {
    return gradient * Convert(condition, DType::kFloat32);
  };
  Values outputs = {where(levels.is_unset | (Ge(x, levels.lowest) & Le(x, levels.highest)))};
  if (op.HasAttr("min")) return outputs;
  for (const Value clamped : {Lt(x, levels.lowest), Gt(x, levels.highest)}) {
    const Value sum = ReduceSum(where(clamped), AxisRange(0, x.rank() - levels.step.rank()));
    outputs.push_back(Select(levels.is_unset, 0, sum));
  }
  return outputs;
}

// The range, given or measured, for all of x or for each position along the op's `axis`.
std::pair<Value, Value> RangeToQuantize(const OpContext& op, Value x) {
  Dims reduced = AxisRange(0, x.rank());
  Shape shape(x.rank(), 1);
  if (const int64_t axis = op.IntAttr("axis"); axis != -1) {
    Require(axis >= 0 && axis < x.rank(), "axis ", axis, " does not fit the shape ", x.shape());
    reduced.erase(reduced.begin() + axis);
    shape[axis] = x.dim(axis);
  }
  if (!op.BoolAttr("range_given"))
    return {Reduce(Opcode::kMin, x, reduced, kKeepDims), ReduceMax(x, reduced, kKeepDims)};
  const Value min = Reshape(op.input(1), shape);
  const Value max = Reshape(op.input(2), shape);
  if (op.IntAttr("axis") == -1) {
    Check(Le(min, max), absl::StatusCode::kInvalidArgument,
          "input_min, {1}, exceeds input_max, {2}", std::array{min, max});
  }
  return {min, max};
}

// Here zero is the level 0, and the step is the least with which the levels cover the range.
Value LowerQuantizeAndDequantize(OpContext& op) {
  Value x = op.input(0);
  const bool is_signed = op.BoolAttr("signed_input");
  const int64_t bits = op.HasAttr("num_bits") ? Extent(op.IntAttr("num_bits")) : op.IntInput(3);
  Require(bits > 0 && bits < (is_signed ? 62 : 63), "num_bits is out of range: ", bits);
  const double last = std::ldexp(1.0, static_cast<int>(is_signed ? bits - 1 : bits)) - 1;
  const double first = !is_signed ? 0 : op.BoolAttr("narrow_range") ? -last : -last - 1;

  const auto [min, max] = RangeToQuantize(op, x);
  const auto scale_for = [](double level, Value bound) {
    return Select(Gt(level * bound, 0), level / bound, -LowestLike(bound));
  };
  const Value min_decides = Lt(scale_for(first, min), scale_for(last, max));
  const Value scale = Select(min_decides, scale_for(first, min), scale_for(last, max));
  const Value step =
      Select(min_decides, min, max) / Select(min_decides, FullLike(min, first), last);
  if (op.BoolAttr("range_given"))
    x = Clamp(x, Select(min_decides, min, first * step), Select(min_decides, last * step, max));
  const bool halves_up = op.HasAttr("round_mode") && op.StringAttr("round_mode") == "HALF_UP";
  return (halves_up ? Floor(x * scale + 0.5) : Round(x * scale)) * step;
}

void AddQuantizeAndDequantizeOps(OpTable& table) {
  const std::string inputs = "(input: T, input_min: T, input_max: T";
  const std::string rest =
      ") -> (output: T) {T: floating, signed_input: bool = true, narrow_range: bool = false, axis: "
      "int = -1, ";
  for (const char* name : {"QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"}) {
    table.Add(absl::StrCat(name, inputs, rest,
                           "num_bits: int = 8, range_given: bool = false, round_mode: "
                           "'HALF_TO_EVEN'|'HALF_UP' = 'HALF_TO_EVEN'}"),
              LowerQuantizeAndDequantize);
  }
  table.Add(absl::StrCat("QuantizeAndDequantizeV3", inputs, ", const num_bits: i32", rest,
                         "range_given: bool = true}"),
            LowerQuantizeAndDequantize);
}

}  // namespace

void AddQuantizationOps(OpTable& table) {
  AddQuantizeAndDequantizeOps(table);
  const std::string name = "FakeQuantWithMinMax";
  const std::string bits = "num_bits: int = 8, narrow_range: bool = false}";
  const std::string range = "{min: float = -6.0, max: float = 6.0, " + bits;
  table.Add(name + "Args(inputs: f32) -> (outputs: f32) " + range, LowerFakeQuant);
  table.Add(name + "ArgsGradient(gradients: f32, inputs: f32) -> (backprops: f32) " + range,
            LowerFakeQuantGradient);
  for (const char* kind : {"Vars", "VarsPerChannel"}) {
    table.Add(
        absl::StrCat(name, kind, "(inputs: f32, min: f32, max: f32) -> (outputs: f32) {", bits),
        LowerFakeQuant);
    table.Add(
        absl::StrCat(name, kind,
                     "Gradient(gradients: f32, inputs: f32, min: f32, max: f32) -> "
                     "(backprops_wrt_input: f32, backprop_wrt_min: f32, backprop_wrt_max: f32) {",
                     bits),
        LowerFakeQuantGradient);
  }
}

}  // namespace frit::ops
