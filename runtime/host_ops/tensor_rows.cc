#include "runtime/host_ops/tensor_rows.h"

#include <algorithm>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

Shape WithFirstAxis(int64_t extent, Shape shape) {
  shape.insert(shape.begin(), extent);
  return shape;
}

absl::StatusOr<Shape> RowShape(const Tensor& tensor) {
  if (tensor.rank() == 0) return InvalidArgument("expected at least a vector, got a scalar");
  return Shape(tensor.shape().begin() + 1, tensor.shape().end());
}

absl::Status MismatchedPart(size_t index, const Tensor& part, DType dtype,
                            absl::string_view shape) {
  return InvalidArgument("element ", index, " is ", part.TypeToString(), ", but should be ",
                         DTypeName(dtype), shape);
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> UnstackRows(const Tensor& tensor) {
  FRIT_ASSIGN_OR_RETURN(const Shape shape, RowShape(tensor));
  std::vector<Tensor> rows;
  FRIT_RETURN_IF_ERROR(ResizeWithinLimits(rows, tensor.dim(0)));
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    FRIT_ASSIGN_OR_RETURN(rows[i], Tensor::Allocate(tensor.dtype(), shape));
    CopyElements(tensor, i * rows[i].size(), rows[i], 0, rows[i].size());
  }
  return rows;
}

absl::StatusOr<std::vector<Tensor>> SplitRows(const Tensor& tensor, const Tensor& lengths) {
  FRIT_ASSIGN_OR_RETURN(const Shape shape, RowShape(tensor));
  const auto mismatch = [&] {
    return InvalidArgument("the lengths ", DimsToString(lengths.ToDims()),
                           " must be a vector that adds up to ", tensor.dim(0));
  };
  std::vector<Tensor> parts;
  int64_t row = 0;
  for (const int64_t length : lengths.ToDims()) {
    if (length < 0 || length > tensor.dim(0) - row) return mismatch();
    FRIT_ASSIGN_OR_RETURN(Tensor part,
                          Tensor::Allocate(tensor.dtype(), WithFirstAxis(length, shape)));
    CopyElements(tensor, row * NumElements(shape), part, 0, part.size());
    parts.push_back(std::move(part));
    row += length;
  }
  if (lengths.rank() != 1 || row != tensor.dim(0)) return mismatch();
  return parts;
}

absl::StatusOr<Tensor> StackRows(std::span<const Tensor> parts, DType dtype,
                                 const Shape& row_shape) {
  const auto allocate =
      std::ranges::all_of(parts, &Tensor::valid) ? Tensor::Allocate : Tensor::Zeros;
  FRIT_ASSIGN_OR_RETURN(Tensor result,
                        allocate(dtype, WithFirstAxis(std::ssize(parts), row_shape)));
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    const Tensor& part = parts[i];
    if (!part.valid()) continue;
    if (part.dtype() != dtype || part.shape() != row_shape) {
      return MismatchedPart(i, part, dtype, DimsToString(row_shape));
    }
    CopyElements(part, 0, result, i * part.size(), part.size());
  }
  return result;
}

absl::StatusOr<Tensor> StackPaddedRows(std::span<const Tensor> parts, DType dtype,
                                       Shape row_shape) {
  if (PartialShape{row_shape}.IsFullyKnown()) return StackRows(parts, dtype, row_shape);
  for (size_t axis = 0; axis < row_shape.size(); ++axis) {
    row_shape[axis] = std::max<int64_t>(row_shape[axis], 0);
    for (const Tensor& part : parts)
      row_shape[axis] = std::max(row_shape[axis], part.shape()[axis]);
  }
  FRIT_ASSIGN_OR_RETURN(Tensor result,
                        Tensor::Zeros(dtype, WithFirstAxis(std::ssize(parts), row_shape)));
  const Dims strides = RowMajorStrides(result.shape());
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    const Tensor& part = parts[i];
    const int64_t run = part.shape().back();
    for (int64_t from = 0; from < part.size(); from += run) {
      int64_t to = i * strides[0];
      int64_t rest = from;
      for (int axis = part.rank() - 1; axis >= 0; --axis) {
        to += rest % part.dim(axis) * strides[axis + 1];
        rest /= part.dim(axis);
      }
      CopyElements(part, from, result, to, run);
    }
  }
  return result;
}

absl::StatusOr<std::pair<Tensor, Tensor>> ConcatRows(std::span<const Tensor> parts, DType dtype,
                                                     const Shape& row_shape) {
  const PartialShape expected{WithFirstAxis(PartialShape::kUnknown, row_shape)};
  std::vector<int64_t> lengths;
  int64_t rows = 0;
  for (const Tensor& part : parts) {
    if (part.dtype() != dtype || !expected.Accepts(part.shape())) {
      return MismatchedPart(lengths.size(), part, dtype, expected.ToString());
    }
    rows += lengths.emplace_back(part.dim(0));
  }
  FRIT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(dtype, WithFirstAxis(rows, row_shape)));
  int64_t offset = 0;
  for (const Tensor& part : parts) {
    CopyElements(part, 0, result, offset, part.size());
    offset += part.size();
  }
  return std::pair(std::move(result), Tensor::Of<int64_t>({std::ssize(lengths)}, lengths));
}

absl::StatusOr<Tensor> AddTensors(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape() || !IsPlain(a.dtype())) {
    return InvalidArgument("cannot add ", a.TypeToString(), " and ", b.TypeToString());
  }
  FRIT_ASSIGN_OR_RETURN(Tensor sum, Tensor::Allocate(a.dtype(), a.shape()));
  VisitPlainType(a.dtype(), [&]<typename T>(std::type_identity<T>) {
    constexpr bool kIsHalf = std::is_class_v<T> && !IsComplex(kDTypeOf<T>);
    // Unsigned, so that integers wrap.
    using Wide =
        std::conditional_t<std::is_integral_v<T>, uint64_t, std::conditional_t<kIsHalf, float, T>>;
    std::ranges::transform(
        a.elements<T>(), b.elements<T>(), sum.mutable_elements<T>().begin(),
        [](T x, T y) { return static_cast<T>(static_cast<Wide>(x) + static_cast<Wide>(y)); });
  });
  return sum;
}

absl::StatusOr<PartialShape> MergeShapes(const PartialShape& a, const PartialShape& b) {
  if (!a.dims || !b.dims) return a.dims ? a : b;
  PartialShape merged = a;
  bool agree = a.dims->size() == b.dims->size();
  for (size_t i = 0; agree && i < a.dims->size(); ++i) {
    int64_t& extent = (*merged.dims)[i];
    const int64_t other = (*b.dims)[i];
    if (extent == PartialShape::kUnknown) extent = other;
    agree = other == PartialShape::kUnknown || other == extent;
  }
  if (agree) return merged;
  return InvalidArgument("the element shapes ", a.ToString(), " and ", b.ToString(),
                         " do not agree");
}

}  // namespace frit
