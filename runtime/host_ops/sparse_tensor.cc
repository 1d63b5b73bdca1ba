#include "runtime/host_ops/sparse_tensor.h"

#include <algorithm>
#include <numeric>

#include "runtime/tensor/tensor_limits.h"

namespace frit {

absl::StatusOr<SparseTensor> SparseTensor::From(const Tensor& indices, const Tensor& values,
                                                const Tensor& shape) {
  FRIT_RETURN_IF_ERROR(RequireRank(values, 1, "a sparse tensor's values"));
  FRIT_RETURN_IF_ERROR(RequireRank(shape, 1, "a sparse tensor's shape"));
  FRIT_RETURN_IF_ERROR(
      RequireShape(indices, {values.size(), shape.size()}, "a sparse tensor's indices"));
  SparseTensor sparse = {ToIndices(indices), values, shape.ToDims()};
  if (std::ranges::any_of(sparse.shape, [](int64_t extent) { return extent < 0; })) {
    return InvalidArgument("no sparse tensor can have the shape ", DimsToString(sparse.shape));
  }
  return sparse;
}

SparseTensor SparseTensor::FromRows(const Indices& splits, Tensor values) {
  SparseTensor sparse = {{}, std::move(values), {std::ssize(splits) - 1, 0}};
  sparse.positions.reserve(2 * splits.back());
  for (int64_t row = 0; row < sparse.shape[0]; ++row) {
    const int64_t length = splits[row + 1] - splits[row];
    for (int64_t column = 0; column < length; ++column)
      sparse.positions.insert(sparse.positions.end(), {row, column});
    sparse.shape[1] = std::max(sparse.shape[1], length);
  }
  return sparse;
}

absl::Status SparseTensor::CheckBounds() const {
  for (size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] >= 0 && positions[i] < shape[i % rank()]) continue;
    return InvalidArgument("indices[", i / rank(), "] = ", DimsToString(position(i / rank())),
                           " is out of bounds: need 0 <= index < ", DimsToString(shape));
  }
  return absl::OkStatus();
}

absl::StatusOr<Indices> SparseTensor::Offsets() const {
  FRIT_RETURN_IF_ERROR(CheckBounds());
  if (!CheckedNumElements(shape))
    return InvalidArgument("the shape ", DimsToString(shape), " is too large");
  Indices offsets(size());
  for (size_t i = 0; i < positions.size(); ++i) {
    int64_t& offset = offsets[i / rank()];
    offset = offset * shape[i % rank()] + positions[i];
  }
  return offsets;
}

absl::StatusOr<Indices> SparseTensor::RowStarts() const {
  if (rank() == 0) return InvalidArgument("a sparse scalar has no rows");
  if (shape[0] > INT32_MAX) return InvalidArgument(shape[0], " rows are too many");
  Indices starts;
  FRIT_RETURN_IF_ERROR(ResizeWithinLimits(starts, shape[0] + 1));
  for (int64_t entry = 0; entry < size(); ++entry) {
    const int64_t row = position(entry)[0];
    if (row < 0 || row >= shape[0]) {
      return InvalidArgument("indices(", entry, ", 0) is invalid: ", row, " is not in [0, ",
                             shape[0], ")");
    }
    ++starts[row + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

Indices SparseTensor::SortedEntries() const {
  Indices entries(size());
  std::iota(entries.begin(), entries.end(), 0);
  std::ranges::sort(entries, [&](int64_t a, int64_t b) {
    const auto [in_a, in_b] = std::ranges::mismatch(position(a), position(b));
    return in_a == position(a).end() ? a < b : *in_a < *in_b;
  });
  return entries;
}

absl::StatusOr<SparseTensor> SparseTensor::Select(const Indices& entries) const {
  SparseTensor selected = {.shape = shape};
  for (const int64_t entry : entries)
    std::ranges::copy(position(entry), std::back_inserter(selected.positions));
  FRIT_ASSIGN_OR_RETURN(selected.values, TakeRows(values, entries));
  return selected;
}

void SparseTensor::MoveTo(std::span<Tensor> outputs) && {
  outputs[0] = IndexVector(positions).Reshaped({size(), rank()});
  outputs[1] = std::move(values);
  if (outputs.size() > 2) outputs[2] = IndexVector({shape.begin(), shape.end()});
}

}  // namespace frit
