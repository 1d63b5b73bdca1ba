// Ops that rank elements, or find where they belong among sorted ones.

#include "codegen/from_tensorflow/ops/searching.h"

#include <algorithm>
#include <cmath>

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

// Of equal elements the first comes first, and NaN ranks with minus infinity.
Values LowerTopK(OpContext& op) {
  const Value x = op.InputOfMinRank(0, 1);
  const int64_t k = op.HasAttr("k") ? Extent(op.IntAttr("k")) : op.IntInput(1);
  const int axis = x.rank() - 1;
  Require(k >= 0 && k <= x.dim(axis), "k must be in [0, ", x.dim(axis), "], got ", k);
  if (k == 0 || x.size() == 0) {
    const Value none = SliceAxis(x, axis, 0, k);
    return {none, Full(op.function(), op.output_type(1), none.shape(), 0)};
  }
  const Value positions = Largest(x, k);
  return {Gather(x, positions, axis, axis), Convert(positions, op.output_type(1))};
}

Value LowerInTopK(OpContext& op) {
  const Value predictions = op.input(0, 2);
  const Value targets = op.input(1, 1);
  Require(targets.size() == predictions.dim(0), "there are ", targets.size(),
          " targets for predictions of the shape ", predictions.shape());
  const Value k = op.HasAttr("k") ? IntegerScalar(op.function(), DType::kInt64, op.IntAttr("k"))
                                  : Convert(op.scalar(2), DType::kInt64);
  const Value threshold = Gather(predictions, InsertAxis(targets, 1), 1, 1);
  const Value better = ReduceSum(Convert(Gt(predictions, threshold), DType::kInt32), {1});
  return Lt(Convert(better, DType::kInt64), k) & InRange(targets, predictions.dim(1)) &
         Reduce(Opcode::kAnd, IsFinite(predictions), {1});
}

template <bool kOrEqual>
Value LowerBound(OpContext& op) {
  const Value sorted = op.input(0, 2);
  const Value values = op.input(1, 2);
  Require(sorted.dim(0) == values.dim(0), "the shapes ", sorted.shape(), " and ", values.shape(),
          " must have as many rows");
  return Convert(CountBefore(sorted, values, kOrEqual), op.output_type());
}

Value LowerBucketize(OpContext& op) {
  const auto& boundaries = op.node().attr<std::vector<float>>("boundaries");
  Require(std::ranges::is_sorted(boundaries), "the boundaries must be sorted");
  const Value x = op.input(0);
  const DType compared = x.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const Value sorted = Constant(op.function(), Tensor::Of({std::ssize(boundaries)}, boundaries));
  return CountBefore(Convert(sorted, compared), Convert(x, compared), true);
}

}  // namespace

Value CountBefore(Value sorted, Value values, bool or_equal) {
  const int axis = sorted.rank() - 1;
  Value first = Full(values.function(), IndexTypeFor(sorted.dim(axis)), values.shape(), 0);
  Value count =
      BroadcastTo(IntegerScalar(first.function(), first.dtype(), sorted.dim(axis)), first.shape());
  for (int64_t most = sorted.dim(axis); most > 0; most /= 2) {
    const Value half = count >> 1;
    const Value probe = Gather(sorted, first + half, axis, axis);
    const Value is_before = Gt(count, 0) & (or_equal ? Not(Lt(values, probe)) : Lt(probe, values));
    first = Select(is_before, first + half + 1, first);
    count = Select(is_before, count - half - 1, half);
  }
  return first;
}

void AddSearchingOps(OpTable& table) {
  table.Add("TopK(input: T) -> (values: T, indices: i32) {k: int, sorted: bool = true, T: real}",
            LowerTopK);
  table.Add(
      "TopKV2(input: T, const k: Tk) -> (values: T, indices: index_type) "
      "{sorted: bool = true, T: real, Tk: index|i16 = i32, index_type: index|i16 = i32}",
      LowerTopK);
  table.Add("InTopK(predictions: f32, targets: T) -> (precision: bool) {k: int, T: index = i32}",
            LowerInTopK);
  table.Add("InTopKV2(predictions: f32, targets: T, k: T) -> (precision: bool) {T: index = i32}",
            LowerInTopK);
  const std::string search =
      "(sorted_inputs: T, values: T) -> (output: out_type) {T: real, out_type: index = i32}";
  table.Add("LowerBound" + search, LowerBound<false>);
  table.Add("UpperBound" + search, LowerBound<true>);
  table.Add("Bucketize(input: T) -> (output: i32) {T: index|f32|f64, boundaries: list(float)}",
            LowerBucketize);
}

}  // namespace frit::ops
