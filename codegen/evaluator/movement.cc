#include <algorithm>
#include <cstring>
#include <numeric>

#include "codegen/evaluator/element_kernel.h"
#include "codegen/evaluator/kernels.h"

namespace frit::ir::eval {
namespace {

// The elements of `x` at `from`, in a new tensor.
Tensor Read(const Tensor& x, const Placement& from, const frit::Shape& shape, ThreadPool* pool) {
  Tensor result = Allocate({x.dtype(), shape});
  StridedCopy(x.dtype(), shape, from, Dense(shape)).Run(x.data(), result.mutable_data(), pool);
  return result;
}

void Write(const Tensor& x, Tensor& result, const Placement& to, ThreadPool* pool) {
  StridedCopy(x.dtype(), x.shape(), Dense(x.shape()), to)
      .Run(x.data(), result.mutable_data(), pool);
}

Tensor Copied(const Tensor& x, ThreadPool* pool) {
  return Read(x, Dense(x.shape()), x.shape(), pool);
}

// A box of extents `box` within an array of `shape`. Empty `steps` are all 1.
Placement BoxIn(const frit::Shape& shape, const frit::Shape& box, const Dims& starts,
                const Dims& steps = {}) {
  Placement placement = Dense(shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    placement.offset += starts[i] * placement.strides[i];
    // A step that is never taken may be large enough to overflow.
    if (!steps.empty() && box[i] > 1) placement.strides[i] *= steps[i];
  }
  return placement;
}

// As i64, with unsigned values too large for it made the largest.
Tensor WideIndices(const Tensor& indices, ThreadPool* pool) {
  Tensor wide = Converted(indices, DType::kInt64, pool);
  if (indices.dtype() != DType::kUInt64) return wide;
  for (int64_t& index : wide.mutable_elements<int64_t>()) index = index < 0 ? INT64_MAX : index;
  return wide;
}

Placement ClampedBox(const frit::Shape& shape, const frit::Shape& box, Inputs starts) {
  Dims clamped;
  for (size_t i = 0; i < shape.size(); ++i) {
    const int64_t start = WideIndices(starts[i], nullptr).IntegerAt(0);
    clamped.push_back(std::clamp<int64_t>(start, 0, shape[i] - box[i]));
  }
  return BoxIn(shape, box, clamped);
}

Tensor EvaluateIota(const Instruction& op, ThreadPool* pool) {
  const int axis = op.attrs<AxisAttrs>().axis;
  Tensor line = Allocate({DType::kInt64, {op.type.shape[axis]}});
  const std::span<int64_t> positions = line.mutable_elements<int64_t>();
  std::iota(positions.begin(), positions.end(), int64_t{0});
  Placement from{0, Dims(op.type.rank(), 0)};
  from.strides[axis] = 1;
  return Read(Converted(line, op.type.dtype, pool), from, op.type.shape, pool);
}

Tensor EvaluatePad(const Instruction& op, const Tensor& x, const Tensor& fill, ThreadPool* pool) {
  const auto& pad = op.attrs<PadAttrs>();
  Dims steps(x.rank(), 1);
  for (int i = 0; i < x.rank(); ++i) steps[i] += x.dim(i) > 1 ? pad.interior[i] : Extent(0);
  Tensor result = Filled(fill, op.type.shape, pool);
  Write(x, result, BoxIn(result.shape(), x.shape(), pad.low, steps), pool);
  return result;
}

Tensor EvaluateConcat(const Instruction& op, Inputs pieces, ThreadPool* pool) {
  const int axis = op.attrs<AxisAttrs>().axis;
  Tensor result = Allocate(op.type);
  Placement to = Dense(result.shape());
  for (const Tensor& piece : pieces) {
    Write(piece, result, to, pool);
    to.offset += piece.dim(axis) * to.strides[axis];
  }
  return result;
}

Tensor EvaluateGather(const Instruction& op, const Tensor& x, const Tensor& narrow_indices,
                      ThreadPool* pool) {
  const auto& gather = op.attrs<GatherAttrs>();
  const AxisSplit split = SplitAround(x.shape(), gather.axis);
  // With no row to clamp to, the result is zero.
  if (split.extent == 0)
    return Filled(Tensor::FromIntegers(x.dtype(), {}, Dims{0}), op.type.shape, pool);
  const Tensor wide = WideIndices(narrow_indices, pool);
  const std::span<const int64_t> indices = wide.elements<int64_t>();
  const int64_t batches = NumElements(std::span(x.shape()).first(gather.batch_axes));
  const int64_t per_batch = std::ssize(indices) / batches;
  const int64_t outer_per_batch = split.outer / batches;
  const int64_t row_bytes = split.inner * ByteWidth(x.dtype());
  Tensor result = Allocate(op.type);
  ForEachRange(pool, split.outer * per_batch, split.inner + 8, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t outer = row / per_batch;
      const int64_t index = indices[outer / outer_per_batch * per_batch + row % per_batch];
      const int64_t source = outer * split.extent + std::clamp<int64_t>(index, 0, split.extent - 1);
      std::memcpy(MutableBytes(result) + row * row_bytes, Bytes(x) + source * row_bytes, row_bytes);
    }
  });
  return result;
}

Tensor EvaluateScatter(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  const Opcode combine = op.attrs<ScatterAttrs>().combine;
  Tensor result = Copied(inputs[0], pool);
  const Tensor wide = WideIndices(inputs[1], pool);
  const AxisSplit split = SplitAround(result.shape(), 0);
  const int64_t row_bytes = split.inner * ByteWidth(result.dtype());
  std::optional<ElementKernel> kernel;
  if (combine != Opcode::kCopy) kernel.emplace(combine, result.dtype());
  const char* update = Bytes(inputs[2]);
  for (const int64_t index : wide.elements<int64_t>()) {
    if (index >= 0 && index < split.extent) {
      char* row = MutableBytes(result) + index * row_bytes;
      if (kernel) {
        kernel->Run({row, update}, row, split.inner);
      } else {
        std::memcpy(row, update, row_bytes);
      }
    }
    update += row_bytes;
  }
  return result;
}

}  // namespace

Placement BroadcastPlacement(const Instruction& broadcast) {
  const Dims& axes = broadcast.attrs<AxesAttrs>().axes;
  const Dims strides = RowMajorStrides(broadcast.operand(0).type.shape);
  Placement placement{0, Dims(broadcast.type.rank(), 0)};
  for (size_t i = 0; i < axes.size(); ++i) placement.strides[axes[i]] = strides[i];
  return placement;
}

Tensor Filled(const Tensor& scalar, const frit::Shape& shape, ThreadPool* pool) {
  return Read(scalar, {0, Dims(shape.size(), 0)}, shape, pool);
}

Tensor Transposed(const Tensor& x, const Dims& axes, ThreadPool* pool) {
  const Dims strides = RowMajorStrides(x.shape());
  frit::Shape shape;
  Placement from;
  Dims moved;
  for (const int64_t axis : axes) {
    shape.push_back(x.dim(axis));
    from.strides.push_back(strides[axis]);
    if (x.dim(axis) != 1) moved.push_back(axis);
  }
  return std::ranges::is_sorted(moved) ? x.Reshaped(shape) : Read(x, from, shape, pool);
}

Tensor EvaluateMovement(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  if (op.opcode == Opcode::kIota) return EvaluateIota(op, pool);
  const Tensor& x = inputs[0];
  const frit::Shape& shape = op.type.shape;
  switch (op.opcode) {
    case Opcode::kBroadcast:
      if (x.size() == op.type.size()) return x.Reshaped(shape);
      return Read(x, BroadcastPlacement(op), shape, pool);
    case Opcode::kReshape: return x.Reshaped(shape);
    case Opcode::kTranspose: return Transposed(x, op.attrs<AxesAttrs>().axes, pool);
    case Opcode::kRestride:
      return Read(inputs[0], {0, op.attrs<RestrideAttrs>().strides}, op.type.shape, pool);
    case Opcode::kSlice: {
      const auto& slice = op.attrs<SliceAttrs>();
      return Read(x, BoxIn(x.shape(), shape, slice.starts, slice.strides), shape, pool);
    }
    case Opcode::kPad: return EvaluatePad(op, x, inputs[1], pool);
    case Opcode::kConcat: return EvaluateConcat(op, inputs, pool);
    case Opcode::kDynamicSlice:
      return Read(x, ClampedBox(x.shape(), shape, inputs.subspan(1)), shape, pool);
    case Opcode::kDynamicUpdateSlice: {
      Tensor result = Copied(x, pool);
      Write(inputs[1], result, ClampedBox(shape, inputs[1].shape(), inputs.subspan(2)), pool);
      return result;
    }
    case Opcode::kGather: return EvaluateGather(op, x, inputs[1], pool);
    case Opcode::kScatter: return EvaluateScatter(op, inputs, pool);
    case Opcode::kCopy: return Copied(x, pool);
    default: FRIT_UNREACHABLE();
  }
}

}  // namespace frit::ir::eval
