#include "codegen/from_tensorflow/ops/ranged_codes.h"

#include <algorithm>
#include <cmath>

#include "codegen/composites/arrays.h"

namespace frit::ops {
namespace {

Value AsDouble(Value x) { return Convert(x, DType::kFloat64); }
Value AsSingle(Value x) { return Convert(x, DType::kFloat32); }
Value AsLong(Value x) { return Convert(x, DType::kInt64); }

double CodeCount(DType codes) { return std::ldexp(1.0, 8 * ByteWidth(codes)); }

// From the least code's real to one step past the greatest's.
Value WholeSpan(const CodeRange& range, DType codes) {
  return AsDouble(range.max - range.min) * (CodeCount(codes) / (CodeCount(codes) - 1));
}

}  // namespace

double LeastCode(DType codes) { return IsSignedInteger(codes) ? -CodeCount(codes) / 2 : 0; }
double MostCode(DType codes) { return LeastCode(codes) + CodeCount(codes) - 1; }

Value RoundHalfAway(Value x) {
  const Value whole = Floor(Abs(x));
  return WithSignOf(Select(Ge(Abs(x) - whole, 0.5), whole + 1, whole), x);
}

Value ToCodes(Value x, const CodeRange& range, DType codes) {
  constexpr double kMostSingleInteger = 2147483520;
  const Value scale = Select(Eq(range.max, range.min), 0,
                             AsSingle((CodeCount(codes) - 1) / AsDouble(range.max - range.min)));
  const Value code =
      RoundHalfAway(x * scale) - (RoundHalfAway(range.min * scale) - LeastCode(codes));
  return Convert(Clamp(code, LeastCode(codes), std::min(MostCode(codes), kMostSingleInteger)),
                 codes);
}

Value FromCodes(Value codes, const CodeRange& range) {
  const Value step = AsSingle(AsDouble(range.max - range.min) / (CodeCount(codes.dtype()) - 1));
  const Value min =
      Select(Eq(range.max, range.min), range.min, RoundHalfAway(range.min / step) * step);
  return AsSingle(codes) * step + (min - LeastCode(codes.dtype()) * step);
}

Value ScalarToCode(Term x, const CodeRange& range, DType codes) {
  const Value scale = CodeCount(codes) / WholeSpan(range, codes);
  const Value steps = Select(Eq(range.max, range.min), 0,
                             RoundHalfAway(x * scale) - RoundHalfAway(AsDouble(range.min) * scale));
  return Convert(Clamp(steps + LeastCode(codes), INT32_MIN, INT32_MAX), DType::kInt32);
}

Value ScalarFromCode(Value code, const CodeRange& range) {
  const Value step = WholeSpan(range, code.dtype()) / CodeCount(code.dtype());
  const Value min = RoundHalfAway(range.min / AsSingle(step)) * AsSingle(step);
  return Select(Eq(range.max, range.min), range.min,
                AsSingle(AsDouble(min) + (AsDouble(code) - LeastCode(code.dtype())) * step));
}

Value Requantize(Value codes, const CodeRange& from, const CodeRange& to) {
  constexpr int kFractionBits = 16;
  constexpr double kOne = 1 << kFractionBits;
  const double most = MostCode(DType::kUInt8);
  const Value span = AsDouble(to.max - to.min);
  const auto over_span = [&](Term x) { return Select(Eq(span, 0), 0, x / span); };
  const Value scale = AsLong(over_span(most * kOne * AsDouble(from.max - from.min)));
  const Value centre = AsLong((from.min + from.max) * 0.5 * AsSingle(over_span(most)) * kOne);
  const Value start = AsLong(RoundHalfAway(over_span(kOne * (AsDouble(to.min) * most))));
  const Value fixed = ((AsLong(codes) * scale) >> 32) + (centre - start + (kOne / 2));
  return Convert(Clamp(fixed >> kFractionBits, 0, most), DType::kUInt8);
}

CodeRange RangeOfProduct(const CodeRange& a, const CodeRange& b) {
  const double most = MostCode(DType::kUInt8);
  // In f64, where even a reciprocal gives the quotient that f32 would.
  const auto step = [&](const CodeRange& range) {
    return AsSingle(AsDouble(range.max - range.min) / most);
  };
  const Value unit = step(a) * step(b);
  return {unit * LeastCode(DType::kInt32), unit * MostCode(DType::kInt32)};
}

}  // namespace frit::ops
