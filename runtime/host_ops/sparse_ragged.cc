// Ops on ragged tensors: values, and for each ragged axis a partition of the next into rows.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/host_ops/families.h"
#include "runtime/host_ops/sparse_tensor.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

// Row splits, outermost first.
using NestedSplits = std::vector<Indices>;

absl::StatusOr<Indices> SplitsFromRowIds(const Tensor& row_ids, int64_t rows, int64_t total) {
  FRIT_RETURN_IF_ERROR(RequireShape(row_ids, {total}, "value_rowids"));
  const SparseTensor entries = {ToIndices(row_ids), row_ids, {std::max<int64_t>(rows, 0)}};
  if (!std::ranges::is_sorted(entries.positions))
    return InvalidArgument("value_rowids must be sorted");
  return entries.RowStarts();
}

absl::StatusOr<NestedSplits> ReadSplits(std::span<const Tensor> tensors, const Tensor& values) {
  FRIT_RETURN_IF_ERROR(RequireMinimumRank(values, 1, "values"));
  if (tensors.empty()) return InvalidArgument("a ragged tensor needs row splits");
  NestedSplits nested;
  for (size_t level = 0; level < tensors.size(); ++level) {
    const int64_t total =
        level + 1 < tensors.size() ? tensors[level + 1].size() - 1 : values.dim(0);
    FRIT_ASSIGN_OR_RETURN(nested.emplace_back(), RowSplits(tensors[level], total, "row splits"));
  }
  return nested;
}

// Partitions are ROW_SPLITS, or VALUE_ROWIDS, which need the size of the first axis before them.
absl::StatusOr<NestedSplits> ReadPartitions(const std::vector<std::string>& kinds,
                                            std::span<const Tensor> tensors, const Tensor& values) {
  if (kinds.size() != tensors.size()) return InvalidArgument("each row partition needs a type");
  std::vector<Tensor> splits;
  int64_t rows = 0;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == "FIRST_DIM_SIZE" && i == 0 && tensors[i].size() == 1) {
      rows = tensors[i].IntegerAt(0);
    } else if (kinds[i] == "VALUE_ROWIDS" && i > 0) {
      FRIT_ASSIGN_OR_RETURN(const Indices starts,
                            SplitsFromRowIds(tensors[i], rows, tensors[i].size()));
      splits.push_back(IndexVector(starts));
      rows = starts.back();
    } else if (kinds[i] == "ROW_SPLITS" && tensors[i].size() > 0) {
      splits.push_back(tensors[i]);
      rows = tensors[i].IntegerAt(tensors[i].size() - 1);
    } else {
      return InvalidArgument("row partition ", i, " is no valid ", kinds[i]);
    }
  }
  return ReadSplits(splits, values);
}

// The rows of values, as the entries of a sparse tensor.
SparseTensor LocateRows(const NestedSplits& nested) {
  SparseTensor located = {Indices(nested[0].size() - 1), {}, {std::ssize(nested[0]) - 1}};
  std::iota(located.positions.begin(), located.positions.end(), 0);
  for (const Indices& splits : nested) {
    Indices deeper;
    int64_t widest = 0;
    for (size_t row = 0; row + 1 < splits.size(); ++row) {
      widest = std::max(widest, splits[row + 1] - splits[row]);
      for (int64_t column = 0; column < splits[row + 1] - splits[row]; ++column) {
        std::ranges::copy(located.position(row), std::back_inserter(deeper));
        deeper.push_back(column);
      }
    }
    located.positions = std::move(deeper);
    located.shape.push_back(widest);
  }
  return located;
}

absl::Status ToSparse(const Node& /*node*/, KernelContext& context) {
  const Tensor& values = context.inputs.back();
  FRIT_ASSIGN_OR_RETURN(NestedSplits nested,
                        ReadSplits(context.inputs.first(context.inputs.size() - 1), values));
  // The values' own axes are ragged ones whose rows happen to be equally long.
  for (int axis = 1; axis < values.rank(); ++axis) {
    Indices splits;
    FRIT_RETURN_IF_ERROR(ResizeWithinLimits(splits, nested.back().back() + 1));
    for (size_t row = 0; row < splits.size(); ++row) splits[row] = row * values.dim(axis);
    nested.push_back(std::move(splits));
  }
  SparseTensor sparse = LocateRows(nested);
  std::copy(values.shape().begin() + 1, values.shape().end(),
            sparse.shape.end() - (values.rank() - 1));
  sparse.values = values.Reshaped({values.size()});
  std::move(sparse).MoveTo(context.outputs);
  return absl::OkStatus();
}

// `requested` is the scalar -1, or an extent or -1 for each axis. Only ragged axes may change.
absl::StatusOr<Shape> DenseShape(const Tensor& requested, Shape natural, int ragged_axes) {
  if (requested.rank() == 0) return natural;
  FRIT_RETURN_IF_ERROR(RequireShape(requested, {std::ssize(natural)}, "shape"));
  for (int axis = 0; axis < std::ssize(natural); ++axis) {
    const int64_t extent = requested.IntegerAt(axis);
    if (extent == -1) continue;
    if (axis >= ragged_axes && extent != natural[axis])
      return InvalidArgument("shape does not fit the values");
    natural[axis] = extent;
  }
  return natural;
}

absl::StatusOr<Tensor> BroadcastFill(const Tensor& fill, const Shape& element) {
  if (BroadcastShapes(fill.shape(), element) != element) {
    return InvalidArgument("default_value ", DimsToString(fill.shape()),
                           " does not fit elements of ", DimsToString(element));
  }
  Indices sources;
  FRIT_RETURN_IF_ERROR(ResizeWithinLimits(sources, NumElements(element)));
  for (size_t i = 0; i < sources.size(); ++i)
    sources[i] = BroadcastSource(i, element, fill.shape());
  return TakeBlocks(fill, sources, element);
}

absl::Status ToTensor(const Node& node, KernelContext& context) {
  const Tensor& values = context.inputs[1];
  FRIT_ASSIGN_OR_RETURN(const NestedSplits nested,
                        ReadPartitions(node.attr<std::vector<std::string>>("row_partition_types"),
                                       context.inputs.subspan(3), values));
  const SparseTensor rows = LocateRows(nested);
  FRIT_ASSIGN_OR_RETURN(
      const Shape shape,
      DenseShape(context.inputs[0], WithTrailingAxes(rows.shape, values), rows.rank()));
  FRIT_ASSIGN_OR_RETURN(const Tensor fill,
                        BroadcastFill(context.inputs[2], WithTrailingAxes({}, values)));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], TakeBlocks(values, {-1}, shape, fill));
  for (int64_t row = 0; row < values.dim(0); ++row) {
    int64_t offset = 0;
    for (int axis = 0; axis < rows.rank() && offset >= 0; ++axis) {
      const int64_t coordinate = rows.position(row)[axis];
      offset = coordinate < shape[axis] ? offset * shape[axis] + coordinate : -1;
    }
    if (offset >= 0)
      CopyElements(values, row * fill.size(), context.outputs[0], offset * fill.size(),
                   fill.size());
  }
  return absl::OkStatus();
}

absl::Status Gather(const Node& node, KernelContext& context) {
  const Tensor& indices = context.inputs.back();
  const Tensor& values = context.inputs.last(2)[0];
  FRIT_ASSIGN_OR_RETURN(const NestedSplits nested,
                        ReadSplits(context.inputs.first(context.inputs.size() - 2), values));
  if (indices.rank() == 0 || context.outputs.size() != nested.size() + indices.rank()) {
    return InvalidArgument("OUTPUT_RAGGED_RANK does not fit indices of ", indices.TypeToString());
  }
  auto output = context.outputs.begin();
  int64_t row_count = 1;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    row_count *= indices.dim(axis - 1);
    Indices splits;
    FRIT_RETURN_IF_ERROR(ResizeWithinLimits(splits, row_count + 1));
    for (size_t row = 0; row < splits.size(); ++row) splits[row] = row * indices.dim(axis);
    *output++ = IndexVector(splits, node.output_types[0]);
  }
  Indices rows = ToIndices(indices);
  for (const Indices& splits : nested) {
    Indices children;
    Indices gathered = {0};
    for (const int64_t row : rows) {
      if (row < 0 || row >= std::ssize(splits) - 1)
        return InvalidArgument("index ", row, " is not in [0, ", splits.size() - 1, ")");
      for (int64_t child = splits[row]; child < splits[row + 1]; ++child) children.push_back(child);
      gathered.push_back(std::ssize(children));
    }
    *output++ = IndexVector(gathered, node.output_types[0]);
    rows = std::move(children);
  }
  FRIT_ASSIGN_OR_RETURN(*output, TakeRows(values, rows));
  return absl::OkStatus();
}

template <typename T>
absl::Status RangeOf(const Node& node, KernelContext& context, int64_t rows) {
  const auto at = [&](int input, int64_t row) {
    return context.inputs[input].elements<T>()[context.inputs[input].rank() == 0 ? 0 : row];
  };
  Indices splits = {0};
  for (int64_t row = 0; row < rows; ++row) {
    if (at(2, row) == 0) return InvalidArgument("Requires delta != 0");
    using Real = std::conditional_t<std::is_integral_v<T>, long double, T>;
    const Real count = std::ceil((static_cast<Real>(at(1, row)) - at(0, row)) / at(2, row));
    if (!(count + splits.back() < 0x1p31)) return InvalidArgument("the ranges are too long");
    splits.push_back(splits.back() + static_cast<int64_t>(std::max<Real>(count, 0)));
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[1], Tensor::Allocate(kDTypeOf<T>, {splits.back()}));
  const auto values = context.outputs[1].mutable_elements<T>();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i)
      values[i] = i == splits[row] ? at(0, row) : values[i - 1] + at(2, row);
  }
  context.outputs[0] = IndexVector(splits, node.output_types[0]);
  return absl::OkStatus();
}

absl::Status Range(const Node& node, KernelContext& context) {
  std::optional<int64_t> rows;
  for (const Tensor& input : context.inputs) {
    if (input.rank() == 0) continue;
    rows = rows.value_or(input.dim(0));
    FRIT_RETURN_IF_ERROR(
        RequireShape(input, {*rows}, "each of starts, limits and deltas that is no scalar"));
  }
  switch (node.output_types[1]) {
    case DType::kInt32: return RangeOf<int32_t>(node, context, rows.value_or(1));
    case DType::kInt64: return RangeOf<int64_t>(node, context, rows.value_or(1));
    case DType::kFloat32: return RangeOf<float>(node, context, rows.value_or(1));
    default: return RangeOf<double>(node, context, rows.value_or(1));
  }
}

}  // namespace

void RegisterRaggedOps(OpRegistry& registry) {
  registry.Add(
      "RaggedTensorToTensor(shape: Tshape, values: T, default_value: T,"
      " row_partition_tensors: num_row_partition_tensors * Tindex) -> (result: T)"
      " {T: type, Tindex: index, Tshape: index, num_row_partition_tensors: int, "
      "row_partition_types: list(string)}",
      HostKernel(ToTensor));
  registry.Add(
      "RaggedTensorToSparse(rt_nested_splits: RAGGED_RANK * Tsplits, rt_dense_values: T)"
      " -> (sparse_indices: i64, sparse_values: T, sparse_dense_shape: i64)"
      " {RAGGED_RANK: int, T: type, Tsplits: index = i64}",
      HostKernel(ToSparse));
  registry.Add(
      "RaggedGather(params_nested_splits: PARAMS_RAGGED_RANK * Tsplits, params_dense_values: "
      "Tvalues, indices: Tindices)"
      " -> (output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits, output_dense_values: Tvalues)"
      " {Tvalues: type, Tindices: index, Tsplits: index = i64, PARAMS_RAGGED_RANK: int, "
      "OUTPUT_RAGGED_RANK: int}",
      HostKernel(Gather));
  registry.Add(
      "RaggedRange(starts: T, limits: T, deltas: T) -> (rt_nested_splits: Tsplits, "
      "rt_dense_values: T)"
      " {T: f32|f64|i32|i64 = i32, Tsplits: index = i64}",
      HostKernel(Range));
}

}  // namespace frit
