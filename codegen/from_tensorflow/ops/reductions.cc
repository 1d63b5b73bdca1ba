// Reductions and scans along axes.

#include <cmath>

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

// Reduces `x`, which has the shape of input 0, as the node says.
Value ReduceAsAsked(const OpContext& op, Opcode combine, Value x) {
  return Reduce(combine, x, NormalizeAxes(op.FlatIntsInput(1), x.rank()),
                op.BoolAttr("keep_dims") ? kKeepDims : kDropDims);
}

template <Opcode kCombine>
Value LowerReduction(OpContext& op) {
  return Convert(ReduceAsAsked(op, kCombine, Widen(op.input(0))), op.output_type());
}

Value LowerMean(OpContext& op) {
  Value x = Widen(op.input(0));
  if (IsInteger(x.dtype()))
    x = Convert(x, IsSignedInteger(x.dtype()) ? DType::kInt64 : DType::kUInt64);
  const Value sum = ReduceAsAsked(op, Opcode::kAdd, x);
  const Extent count = sum.size() == 0 ? Extent(1) : x.size() / sum.size();
  return Convert(sum / count, op.output_type());
}

Value LowerEuclideanNorm(OpContext& op) {
  const Value sum = ReduceAsAsked(op, Opcode::kAdd, Square(Widen(op.input(0))));
  return Convert(Sqrt(IsFloat(sum.dtype()) ? sum : Convert(sum, DType::kFloat64)),
                 op.output_type());
}

Value LowerL2Loss(OpContext& op) {
  const Value x = Widen(op.input(0));
  return Convert(ReduceSum(Square(x), AxisRange(0, x.rank())) * 0.5, op.output_type());
}

// The first position of the extreme value. NaN is never that.
template <Opcode kExtreme>
Value LowerArgExtreme(OpContext& op) {
  Value x = op.input(0);
  op.scalar(1);
  const int axis = NormalizeAxis(op.IntInput(1), x.rank());
  Require(x.dim(axis) > 0, "axis ", axis, " of the shape ", x.shape(), " is empty");
  if (x.dtype() == DType::kBool) x = Convert(x, DType::kUInt8);
  if (kExtreme == Opcode::kMin) x = IsFloat(x.dtype()) ? -x : Not(x);
  x = Widen(AtLeastLowest(x));
  const Value positions = Select(Eq(x, ReduceMax(x, {axis}, kKeepDims)),
                                 Coordinates(op.function(), x.shape(), axis), x.dim(axis));
  return Convert(Reduce(Opcode::kMin, positions, {axis}), op.output_type());
}

// Each element, moved `distance` places further along `axis`.
Value ShiftAlong(Value x, int axis, Extent distance, double fill) {
  return PadAxis(SliceAxis(x, axis, 0, x.dim(axis) - distance), fill, axis, distance, 0);
}

// Applies `scan`, which is inclusive and forward, as the node says.
Value ScanAsAsked(const OpContext& op, double neutral, Value (*scan)(Value, int)) {
  op.scalar(1);
  const int axis = NormalizeAxis(op.IntInput(1), op.input(0).rank());
  if (op.input(0).size() == 0) return op.input(0);
  const Dims reversed = op.BoolAttr("reverse") ? Dims{axis} : Dims{};
  Value x = Reverse(Widen(op.input(0)), reversed);
  if (op.BoolAttr("exclusive")) x = ShiftAlong(x, axis, 1, neutral);
  return Convert(Reverse(scan(x, axis), reversed), op.output_type());
}

Value LogAddExp(Value a, Value b) {
  const Value larger = Max(a, b);
  return Select(Eq(larger, -INFINITY), larger, larger + Log1p(Exp(Min(a, b) - larger)));
}

// As a tree, because no one shift keeps every prefix's exponentials in range. Doubling steps repeat
// work but take the fewest kernels, so a large array is first halved by summing its pairs.
Value ScanLogAddExp(Value x, int axis) {
  constexpr int64_t kMostDoubled = 1 << 14;
  if (const Extent length = x.dim(axis); length > 2 && x.size() > kMostDoubled) {
    const Extent pairs = CeilDiv(length, 2);
    const Value evens = SliceAxis(x, axis, 0, pairs, 2);
    const Value odds =
        PadAxis(SliceAxis(x, axis, 1, length / 2, 2), -INFINITY, axis, 0, length % 2);
    const Value to_odds = Copy(ScanLogAddExp(Copy(LogAddExp(evens, odds)), axis));
    const Value to_evens = LogAddExp(evens, ShiftAlong(to_odds, axis, 1, -INFINITY));
    Shape shape = x.shape();
    shape[axis] = 2 * pairs;
    return SliceAxis(Reshape(Stack(std::array{to_evens, to_odds}, axis + 1), shape), axis, 0,
                     length);
  }
  for (int64_t distance = 1; distance < x.dim(axis); distance *= 2) {
    x = LogAddExp(x, ShiftAlong(x, axis, distance, -INFINITY));
  }
  return x;
}

template <Opcode kCombine>
Value LowerScan(OpContext& op) {
  return ScanAsAsked(op, kCombine == Opcode::kMul ? 1 : 0,
                     [](Value x, int axis) { return Scan(kCombine, x, axis); });
}

std::string ReductionSignature(const char* name, const char* types) {
  return absl::StrCat(name,
                      "(input: T, const reduction_indices: Tidx) -> (output: T) "
                      "{keep_dims: bool = false, T: ",
                      types, ", Tidx: index = i32}");
}

std::string ScanSignature(const char* name, const char* types) {
  return absl::StrCat(name,
                      "(x: T, const axis: Tidx) -> (out: T) "
                      "{exclusive: bool = false, reverse: bool = false, T: ",
                      types, ", Tidx: index = i32}");
}

}  // namespace

void AddReductionOps(OpTable& table) {
  table.Add(ReductionSignature("Sum", "numeric"), LowerReduction<Opcode::kAdd>).Linear();
  table.Add(ReductionSignature("Prod", "real"), LowerReduction<Opcode::kMul>);
  table.Add(ReductionSignature("Max", "real"), LowerReduction<Opcode::kMax>);
  table.Add(ReductionSignature("Min", "real"), LowerReduction<Opcode::kMin>);
  table.Add(ReductionSignature("Mean", "numeric"), LowerMean).Linear();
  table.Add(ReductionSignature("EuclideanNorm", "real"), LowerEuclideanNorm);
  const char* const of_bools =
      "(input: bool, const reduction_indices: Tidx) -> (output: bool) "
      "{keep_dims: bool = false, Tidx: index = i32}";
  table.Add(absl::StrCat("All", of_bools), LowerReduction<Opcode::kAnd>);
  table.Add(absl::StrCat("Any", of_bools), LowerReduction<Opcode::kOr>);
  table.Add("L2Loss(t: T) -> (output: T) {T: floating}", LowerL2Loss);

  const char* const to_position =
      "(input: T, const dimension: Tidx) -> (output: output_type) "
      "{T: real|bool, Tidx: index|i16 = i32, output_type: index|i16|u16 = i64}";
  table.Add(absl::StrCat("ArgMax", to_position), LowerArgExtreme<Opcode::kMax>);
  table.Add(absl::StrCat("ArgMin", to_position), LowerArgExtreme<Opcode::kMin>);

  table.Add(ScanSignature("Cumsum", "numeric"), LowerScan<Opcode::kAdd>).Linear();
  table.Add(ScanSignature("Cumprod", "real"), LowerScan<Opcode::kMul>);
  table.Add(ScanSignature("CumulativeLogsumexp", "floating"),
            [](OpContext& op) { return ScanAsAsked(op, -INFINITY, ScanLogAddExp); });
}

}  // namespace frit::ops
