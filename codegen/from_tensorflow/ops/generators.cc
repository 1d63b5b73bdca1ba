// Ops that fill a tensor from a few numbers.

#include <cmath>

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/variants.h"

namespace frit::ops {
namespace {

// More elements than could be allocated, and few enough to count in an int64_t.
constexpr int64_t kTooManyElements = int64_t{1} << 62;

Value LowerFill(OpContext& op) {
  Require(op.input(1).rank() <= 1 && op.input(1).size() == 1, "value must be a scalar, got shape ",
          op.input(1).shape());
  return BroadcastTo(Reshape(op.input(1), {}), op.ShapeInput(0));
}

Value LowerOnesLike(OpContext& op) {
  return FullLike(op.input(0), op.part() == OpContext::Part::kReal ? 1 : 0);
}

absl::Status ZeroVariant(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], ZerosLikeValue(context.inputs[0]));
  return absl::OkStatus();
}

Value LowerEmpty(OpContext& op) {
  return Full(op.function(), op.output_type(), op.ShapeInput(0), 0);
}

Extent CountIntegers(Extent start, Extent limit, Extent delta) {
  Require(delta != 0, "delta must not be 0");
  Require(delta > 0 ? start <= limit : start >= limit, "steps of ", delta, " do not lead from ",
          start, " to ", limit);
  // In unsigned numbers, which hold any distance.
  const auto count = [](int64_t distance, int64_t step, int direction) {
    const uint64_t length = static_cast<uint64_t>(distance) * direction;
    const uint64_t stride = std::max<uint64_t>(static_cast<uint64_t>(step) * direction, 1);
    return static_cast<int64_t>(length == 0 ? 0 : ((length - 1) / stride) + 1);
  };
  const Extent elements =
      delta == 1 ? limit - start : Extent::Of(count, limit - start, delta, delta > 0 ? 1 : -1);
  Require(elements >= 0 && elements < kTooManyElements, "the range has too many elements");
  return elements;
}

// The quotient is rounded in the range's own type, which decides whether a last element fits.
int64_t CountFloats(const OpContext& op) {
  const auto number = [&](int i) { return op.ConstantInput(i).DoubleAt(0); };
  const double start = number(0);
  const double limit = number(1);
  const double delta = number(2);
  Require(delta != 0, "delta must not be 0");
  Require(delta > 0 ? start <= limit : start >= limit, "steps of ", delta, " do not lead from ",
          start, " to ", limit);
  const auto round = [&](double x) {
    return Tensor::FromDoubles(op.output_type(), {}, std::span(&x, 1)).DoubleAt(0);
  };
  const double count = std::ceil(std::abs(round(round(limit - start) / delta)));
  Require(count < static_cast<double>(kTooManyElements),
          "the range has too many elements: ", count);
  return static_cast<int64_t>(count);
}

Value LowerRange(OpContext& op) {
  for (int i = 0; i < 3; ++i) {
    Require(op.input(i).rank() <= 1 && op.input(i).size() == 1, op.InputName(i),
            " must be a scalar, got shape ", op.input(i).shape());
  }
  const DType dtype = op.output_type();
  const Extent count = IsInteger(dtype)
                           ? CountIntegers(op.IntInput(0), op.IntInput(1), op.IntInput(2))
                           : Extent(CountFloats(op));
  const Value steps = Convert(Coordinates(op.function(), {count}, 0), dtype);
  return Reshape(op.input(0), {}) + steps * Reshape(op.input(2), {});
}

Value LowerLinSpace(OpContext& op) {
  const Value start = op.scalar(0);
  const Value stop = op.scalar(1);
  const Extent count = op.IntInput(2);
  Require(count > 0, "num must be positive, got ", count);
  if (count == 1) return Reshape(start, {1});
  const Value index = Coordinates(op.function(), {count}, 0);
  const Extent last = count - 1;
  return Select(Eq(index, last), stop,
                start + (stop - start) / last * Convert(index, start.dtype()));
}

Value LowerOneHot(OpContext& op) {
  const Value indices = op.input(0);
  const int64_t asked_axis = op.IntAttr("axis");
  Require(asked_axis >= -1, "axis must be -1 or more, got ", asked_axis);
  const int axis = NormalizeAxis(asked_axis, indices.rank() + 1);
  op.scalar(1);
  const Extent depth = op.IntInput(1);
  Require(depth >= 0, "depth must not be negative, got ", depth);
  Shape shape = indices.shape();
  shape.insert(shape.begin() + axis, depth);
  const DType index_type = indices.dtype() == DType::kInt64 ? DType::kInt64 : DType::kInt32;
  const Value classes = Iota(op.function(), {index_type, shape}, axis);
  return Select(Eq(InsertAxis(Convert(indices, index_type), axis), classes), op.scalar(2),
                op.scalar(3));
}

}  // namespace

void AddGeneratorOps(OpTable& table) {
  table
      .Add(
          "Fill(const dims: index_type, value: T) -> (output: T) "
          "{T: type, index_type: index = i32}",
          LowerFill)
      .Linear();
  table
      .Add("ZerosLike(shape x: T) -> (y: T) {T: plain|string|variant}",
           [](OpContext& op) { return FullLike(op.input(0), 0); })
      .Linear()
      .WithKernelFor(DType::kVariant, ZeroVariant);
  table.Add("OnesLike(shape x: T) -> (y: T) {T: plain}", LowerOnesLike).Linear();
  table
      .Add("Empty(const shape: i32) -> (output: dtype) {dtype: plain|string, init: bool = false}",
           LowerEmpty)
      .Linear();
  table.Add(
      "Range(const start: Tidx, const limit: Tidx, const delta: Tidx) -> (output: Tidx) "
      "{Tidx: index|floating = i32}",
      LowerRange);
  table.Add(
      "LinSpace(start: T, stop: T, const num: Tidx) -> (output: T) "
      "{T: floating, Tidx: index = i32}",
      LowerLinSpace);
  table
      .Add(
          "OneHot(indices: TI, const depth: i32, on_value: T, off_value: T) -> (output: T) "
          "{axis: int = -1, T: type, TI: index|i8|u8 = i64}",
          LowerOneHot)
      .Linear();
}

}  // namespace frit::ops
