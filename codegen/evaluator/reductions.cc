#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>
#include <vector>

#include "codegen/evaluator/element_kernel.h"
#include "codegen/evaluator/kernels.h"
#include "codegen/ir/builder.h"

namespace frit::ir::eval {
namespace {

Tensor Widened(const Tensor& x, ThreadPool* pool) {
  return Converted(x, AccumulatorType(x.dtype()), pool);
}

// Combines `count` adjacent rows by folding the second half onto the first until one is left. The
// loops are long and contiguous, and rounding errors grow only with the logarithm of `count`.
void FoldRows(const ElementKernel& kernel, const char* rows, int64_t count, int64_t row_elements,
              int64_t row_bytes, char* scratch, char* result) {
  for (; count > 1; count /= 2, rows = scratch) {
    const int64_t half = count / 2;
    kernel.Run({rows, rows + half * row_bytes}, scratch, half * row_elements);
    if (count % 2 == 1) kernel.Run({scratch, rows + 2 * half * row_bytes}, scratch, row_elements);
  }
  std::memcpy(result, rows, row_bytes);
}

// Takes [outer, extent, inner] to [outer, blocks, inner], for fewer blocks than `extent`.
Tensor ReduceBlocks(Opcode combine, const Tensor& x, ThreadPool* pool) {
  constexpr int64_t kBlockElements = 1 << 13;  // So that the folds stay in the nearest cache.
  constexpr int64_t kLeastBlockRows = 8;
  const AxisSplit split = SplitAround(x.shape(), 1);
  const int64_t block_rows =
      std::min(split.extent, std::max(kLeastBlockRows, kBlockElements / split.inner));
  const int64_t blocks = CeilDiv(split.extent, block_rows);
  const int64_t row_bytes = split.inner * ByteWidth(x.dtype());
  const ElementKernel kernel(combine, x.dtype());
  Tensor result = Allocate({x.dtype(), {split.outer, blocks, split.inner}});
  ForEachRange(pool, split.outer * blocks, block_rows * split.inner,
               [&](int64_t begin, int64_t end) {
                 Tensor scratch = Allocate({x.dtype(), {block_rows / 2, split.inner}});
                 for (int64_t block = begin; block < end; ++block) {
                   const int64_t first = block % blocks * block_rows;
                   FoldRows(kernel, Bytes(x) + (block / blocks * split.extent + first) * row_bytes,
                            std::min(block_rows, split.extent - first), split.inner, row_bytes,
                            MutableBytes(scratch), MutableBytes(result) + block * row_bytes);
                 }
               });
  return result;
}

// A window over several axes is the same as a window over each in turn.
Tensor ReduceWindowAxis(const Instruction& op, int axis, const Tensor& x, ThreadPool* pool) {
  const auto& attrs = op.attrs<ReduceWindowAttrs>();
  const Window& window = attrs.window;
  const AxisSplit split = SplitAround(x.shape(), axis);
  const int64_t positions = op.type.shape[axis];
  frit::Shape shape = x.shape();
  shape[axis] = positions;
  Tensor result = Filled(IdentityOf(attrs.combine, x.dtype()), shape, pool);
  const ElementKernel kernel(attrs.combine, x.dtype());
  const int64_t row_bytes = split.inner * ByteWidth(x.dtype());
  const int64_t dilation = window.dilations[axis];
  const int64_t cost = Least(window.sizes[axis], split.extent) * split.inner;
  ForEachRange(pool, split.outer * positions, cost, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const char* rows = Bytes(x) + row / positions * split.extent * row_bytes;
      char* out = MutableBytes(result) + row * row_bytes;
      const int64_t start = row % positions * window.strides[axis] - window.low[axis];
      for (int64_t tap = start >= 0 ? 0 : (-start - 1) / dilation + 1;
           tap < window.sizes[axis] && start + tap * dilation < split.extent; ++tap) {
        kernel.Run({out, rows + (start + tap * dilation) * row_bytes}, out, split.inner);
      }
    }
  });
  return result;
}

// Integers that sort as the elements do.
Tensor SortKeys(const Tensor& x, ThreadPool* pool) {
  const Tensor wide = Converted(x, IsFloat(x.dtype()) ? DType::kFloat64 : DType::kInt64, pool);
  Tensor keys = Allocate({DType::kInt64, x.shape()});
  const std::span<int64_t> out = keys.mutable_elements<int64_t>();
  if (IsFloat(x.dtype())) {
    std::ranges::transform(wide.elements<double>(), out.begin(), [](double value) -> int64_t {
      if (std::isnan(value)) return INT64_MAX;
      const int64_t magnitude = value == 0 ? 0 : std::bit_cast<int64_t>(std::abs(value));
      return value < 0 ? -magnitude : magnitude;
    });
  } else {
    const int64_t flip = x.dtype() == DType::kUInt64 ? INT64_MIN : 0;
    std::ranges::transform(wide.elements<int64_t>(), out.begin(),
                           [&](int64_t v) { return v ^ flip; });
  }
  return keys;
}

}  // namespace

Tensor EvaluateReduce(const Instruction& op, const Tensor& input, ThreadPool* pool) {
  const auto& [combine, axes] = op.attrs<ReduceAttrs>();
  if (input.size() == 0) return Filled(IdentityOf(combine, input.dtype()), op.type.shape, pool);
  Tensor x = Widened(input, pool);
  frit::Shape shape = x.shape();
  // One run of adjacent axes at a time, from the last.
  for (size_t end = axes.size(); end > 0;) {
    size_t begin = end - 1;
    while (begin > 0 && axes[begin - 1] + 1 == axes[begin]) --begin;
    const AxisSplit split = SplitAround(shape, axes[begin], end - begin);
    x = x.Reshaped({split.outer, split.extent, split.inner});
    while (x.dim(1) > 1) x = ReduceBlocks(combine, x, pool);
    shape.erase(shape.begin() + axes[begin], shape.begin() + axes[end - 1] + 1);
    end = begin;
  }
  return Converted(x.Reshaped(shape), op.type.dtype, pool);
}

Tensor EvaluateReduceWindow(const Instruction& op, const Tensor& input, ThreadPool* pool) {
  const Window& window = op.attrs<ReduceWindowAttrs>().window;
  Tensor x = Widened(input, pool);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_identity =
        window.sizes[axis] == 1 && window.strides[axis] == 1 && x.dim(axis) == op.type.shape[axis];
    if (!is_identity) x = ReduceWindowAxis(op, axis, x, pool);
  }
  return Converted(x, op.type.dtype, pool);
}

Tensor EvaluateScan(const Instruction& op, const Tensor& input, ThreadPool* pool) {
  const auto& scan = op.attrs<ReduceAttrs>();
  const Tensor x = Widened(input, pool);
  const AxisSplit split = SplitAround(x.shape(), scan.axes[0]);
  const ElementKernel kernel(scan.combine, x.dtype());
  const int64_t row_bytes = split.inner * ByteWidth(x.dtype());
  Tensor result = Allocate({x.dtype(), x.shape()});
  ForEachRange(pool, split.outer, split.extent * split.inner, [&](int64_t begin, int64_t end) {
    for (int64_t outer = begin; outer < end; ++outer) {
      const char* in = Bytes(x) + outer * split.extent * row_bytes;
      char* out = MutableBytes(result) + outer * split.extent * row_bytes;
      std::memcpy(out, in, row_bytes);
      for (int64_t row = 1; row < split.extent; ++row, out += row_bytes) {
        kernel.Run({out, in + row * row_bytes}, out + row_bytes, split.inner);
      }
    }
  });
  return Converted(result, op.type.dtype, pool);
}

Tensor EvaluateSortByByte(const Instruction& op, const Tensor& input) {
  Tensor result = Allocate(op.type);
  const std::span<uint64_t> out = result.mutable_elements<uint64_t>();
  const std::span<const uint64_t> in = input.elements<uint64_t>();
  std::vector<std::tuple<int64_t, uint8_t, int64_t>> order(in.size());
  for (int64_t i = 0; i < input.size(); ++i) order[i] = {i / input.dim(1), in[i], i};
  std::ranges::sort(order);
  std::ranges::transform(order, out.begin(), [&](const auto& key) { return in[std::get<2>(key)]; });
  return result;
}

Tensor EvaluateSortRows(const Instruction& op, const Tensor& input) {
  Tensor result = Allocate(op.type);
  for (int64_t row = 0; row < input.dim(0); ++row) {
    std::ranges::partial_sort_copy(
        input.elements<uint64_t>().subspan(row * input.dim(1), input.dim(1)),
        result.mutable_elements<uint64_t>().subspan(row * result.dim(1), result.dim(1)));
  }
  return result;
}

Tensor EvaluateLargest(const Instruction& op, const Tensor& input, ThreadPool* pool) {
  constexpr int64_t kCostPerElement = 4;
  const int64_t length = input.shape().back();
  const int64_t count = op.type.shape.back();
  const Tensor key_tensor = SortKeys(input, pool);
  const std::span<const int64_t> keys = key_tensor.elements<int64_t>();
  const int64_t rank_of_nan =
      IsFloat(input.dtype()) ? -std::bit_cast<int64_t>(HUGE_VAL) : INT64_MAX;
  Tensor result = Allocate(op.type);
  const std::span<int32_t> out = result.mutable_elements<int32_t>();
  ForEachRange(pool, input.size() / length, length * kCostPerElement,
               [&](int64_t begin, int64_t end) {
                 std::vector<std::pair<int64_t, int32_t>> run(length);
                 for (int64_t line = begin; line < end; ++line) {
                   for (int32_t i = 0; i < length; ++i) {
                     const int64_t key = keys[line * length + i];
                     run[i] = {~(key == INT64_MAX ? rank_of_nan : key), i};
                   }
                   std::partial_sort(run.begin(), run.begin() + count, run.end());
                   for (int64_t i = 0; i < count; ++i) out[line * count + i] = run[i].second;
                 }
               });
  return result;
}

Tensor EvaluateArgSort(const Instruction& op, const Tensor& input, ThreadPool* pool) {
  constexpr int64_t kCostPerElement = 32;
  const AxisSplit split = SplitAround(input.shape(), op.attrs<AxisAttrs>().axis);
  const Tensor key_tensor = SortKeys(input, pool);
  const std::span<const int64_t> keys = key_tensor.elements<int64_t>();
  Tensor result = Allocate(op.type);
  const std::span<int32_t> out = result.mutable_elements<int32_t>();
  ForEachRange(pool, split.outer * split.inner, split.extent * kCostPerElement,
               [&](int64_t begin, int64_t end) {
                 // Equal keys are ordered by position, which makes the sort stable.
                 std::vector<std::pair<int64_t, int32_t>> run(split.extent);
                 for (int64_t line = begin; line < end; ++line) {
                   const int64_t first =
                       line / split.inner * split.extent * split.inner + line % split.inner;
                   for (int32_t i = 0; i < split.extent; ++i)
                     run[i] = {keys[first + i * split.inner], i};
                   std::sort(run.begin(), run.end());
                   for (int32_t i = 0; i < split.extent; ++i)
                     out[first + i * split.inner] = run[i].second;
                 }
               });
  return result;
}

}  // namespace frit::ir::eval
