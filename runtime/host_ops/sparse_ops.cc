// Ops on sparse tensors.

#include <algorithm>

#include "runtime/host_ops/families.h"
#include "runtime/host_ops/sparse_tensor.h"
#include "runtime/host_ops/tensor_rows.h"

namespace frit {
namespace {

absl::StatusOr<SparseTensor> SparseInput(const KernelContext& context) {
  return SparseTensor::From(context.inputs[0], context.inputs[1], context.inputs[2]);
}

absl::Status ToDense(const Node& node, KernelContext& context) {
  const Tensor& indices = context.inputs[0];
  const Tensor& fill = context.inputs[3];
  FRIT_RETURN_IF_ERROR(RequireRank(fill, 0, "default_value"));
  const int64_t count = indices.rank() > 0 ? indices.dim(0) : 1;
  Tensor values = context.inputs[2];
  if (values.rank() == 0) {
    FRIT_ASSIGN_OR_RETURN(values, TakeBlocks(values, Indices(count), {count}));
  }
  FRIT_ASSIGN_OR_RETURN(
      const SparseTensor sparse,
      SparseTensor::From(indices.rank() < 2 ? indices.Reshaped({count, 1}) : indices, values,
                         context.inputs[1]));
  FRIT_ASSIGN_OR_RETURN(const Indices offsets, sparse.Offsets());
  if (const auto bad = std::ranges::adjacent_find(offsets, std::greater_equal());
      bad != offsets.end() && node.attr<bool>("validate_indices")) {
    const int64_t entry = bad - offsets.begin() + 1;
    return InvalidArgument("indices[", entry, "] = ", DimsToString(sparse.position(entry)),
                           bad[0] == bad[1] ? " is repeated" : " is out of order");
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], TakeBlocks(values, {-1}, sparse.shape, fill));
  for (int64_t entry = 0; entry < count; ++entry)
    CopyElements(values, entry, context.outputs[0], offsets[entry], 1);
  return absl::OkStatus();
}

absl::Status Reshape(const Node& /*node*/, KernelContext& context) {
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[0], 2, "input_indices"));
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[2], 1, "new_shape"));
  const Shape old_shape = context.inputs[1].ToDims();
  const int64_t count = context.inputs[0].dim(0);
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[1], {context.inputs[0].dim(1)}, "input_shape"));
  Shape shape = context.inputs[2].ToDims();
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  const std::optional<int64_t> total = CheckedNumElements(old_shape);
  const std::optional<int64_t> known = CheckedNumElements(shape);
  if (total && known > 0 && unknown != shape.end()) *unknown = *total / *known;
  if (!total || CheckedNumElements(shape) != total ||
      (*total == 0 && count > 0 && shape != old_shape)) {
    return InvalidArgument("cannot reshape a sparse ", DimsToString(old_shape), " to ",
                           DimsToString(context.inputs[2].ToDims()));
  }
  context.outputs[1] = IndexVector({shape.begin(), shape.end()});
  if (shape == old_shape) {
    context.outputs[0] = context.inputs[0];
    return absl::OkStatus();
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0],
                        Tensor::Allocate(DType::kInt64, {count, std::ssize(shape)}));
  const Dims strides = RowMajorStrides(shape);
  auto coordinate = context.inputs[0].elements<int64_t>().begin();
  auto result = context.outputs[0].mutable_elements<int64_t>().begin();
  for (int64_t entry = 0; entry < count; ++entry) {
    uint64_t offset = 0;
    for (const int64_t extent : old_shape) offset = offset * extent + *coordinate++;
    for (const int64_t stride : strides) {
      *result++ = static_cast<int64_t>(offset / stride);
      offset %= stride;
    }
  }
  return absl::OkStatus();
}

absl::Status FillEmptyRows(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const SparseTensor sparse, SparseInput(context));
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[3], 0, "default_value"));
  FRIT_ASSIGN_OR_RETURN(const Indices starts, sparse.RowStarts());
  const int64_t rows = sparse.shape[0];
  FRIT_ASSIGN_OR_RETURN(Tensor is_empty, Tensor::Allocate(DType::kBool, {rows}));
  SparseTensor filled = {.shape = sparse.shape};
  Indices next_slot(rows + 1);
  for (int64_t row = 0; row < rows; ++row) {
    is_empty.mutable_elements<bool>()[row] = starts[row] == starts[row + 1];
    next_slot[row + 1] = next_slot[row] + std::max<int64_t>(starts[row + 1] - starts[row], 1);
  }
  Indices sources(next_slot.back(), -1);
  filled.positions.resize(sources.size() * sparse.rank());
  for (int64_t row = 0; row < rows; ++row) filled.positions[next_slot[row] * sparse.rank()] = row;
  Indices slots(sparse.size());
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    const int64_t slot = slots[entry] = next_slot[sparse.position(entry)[0]]++;
    sources[slot] = entry;
    std::ranges::copy(sparse.position(entry), filled.positions.begin() + slot * sparse.rank());
  }
  FRIT_ASSIGN_OR_RETURN(filled.values, TakeRows(sparse.values, sources, context.inputs[3]));
  std::move(filled).MoveTo(context.outputs.first(2));
  context.outputs[2] = std::move(is_empty);
  context.outputs[3] = IndexVector(slots);
  return absl::OkStatus();
}

absl::Status OutputSorted(const SparseTensor& sparse, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(SparseTensor sorted, sparse.Select(sparse.SortedEntries()));
  std::move(sorted).MoveTo(context.outputs);
  return absl::OkStatus();
}

absl::Status Reorder(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const SparseTensor sparse, SparseInput(context));
  return OutputSorted(sparse, context);
}

absl::Status Concat(const Node& node, KernelContext& context) {
  const size_t count = context.inputs.size() / 3;
  const int64_t rank = count == 0 ? 0 : context.inputs[2 * count].size();
  int64_t axis = node.attr<int64_t>("concat_dim");
  if (axis < -rank || axis >= rank)
    return InvalidArgument("concat_dim ", axis, " is out of range for rank ", rank);
  if (axis < 0) axis += rank;
  SparseTensor joined = {.shape = context.inputs[2 * count].ToDims()};
  joined.shape[axis] = 0;
  for (size_t i = 0; i < count; ++i) {
    FRIT_ASSIGN_OR_RETURN(SparseTensor part,
                          SparseTensor::From(context.inputs[i], context.inputs[count + i],
                                             context.inputs[2 * count + i]));
    FRIT_RETURN_IF_ERROR(part.CheckBounds());
    const int64_t offset = joined.shape[axis];
    const int64_t extent = part.rank() == rank ? std::exchange(part.shape[axis], offset) : 0;
    if (part.shape != joined.shape || extent > INT64_MAX - offset) {
      return InvalidArgument("the shape of input ", i, " does not fit those before it");
    }
    for (int64_t entry = 0; entry < part.size(); ++entry)
      part.positions[entry * rank + axis] += offset;
    joined.positions.insert(joined.positions.end(), part.positions.begin(), part.positions.end());
    joined.shape[axis] += extent;
  }
  FRIT_ASSIGN_OR_RETURN(const auto values,
                        ConcatRows(context.inputs.subspan(count, count), node.output_types[1], {}));
  joined.values = values.first;
  return OutputSorted(joined, context);
}

absl::Status Slice(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(SparseTensor sparse, SparseInput(context));
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[3], {sparse.rank()}, "start"));
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[4], {sparse.rank()}, "size"));
  FRIT_RETURN_IF_ERROR(sparse.CheckBounds());
  const Dims starts = context.inputs[3].ToDims();
  for (int axis = 0; axis < sparse.rank(); ++axis) {
    const int64_t size = context.inputs[4].IntegerAt(axis);
    if (starts[axis] < 0 || size < 0) return InvalidArgument("start and size must not be negative");
    sparse.shape[axis] = std::clamp<int64_t>(sparse.shape[axis] - starts[axis], 0, size);
  }
  Indices inside;
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    bool is_inside = true;
    for (int axis = 0; axis < sparse.rank(); ++axis) {
      const int64_t coordinate = sparse.positions[entry * sparse.rank() + axis] -= starts[axis];
      is_inside = is_inside && coordinate >= 0 && coordinate < sparse.shape[axis];
    }
    if (is_inside) inside.push_back(entry);
  }
  FRIT_ASSIGN_OR_RETURN(SparseTensor slice, sparse.Select(inside));
  std::move(slice).MoveTo(context.outputs);
  return absl::OkStatus();
}

// Adds each value to its element of `dense`.
absl::StatusOr<Tensor> AddInto(const Tensor& dense, const Indices& offsets, const Tensor& values) {
  const DType wide = ArithmeticType(values.dtype());
  FRIT_ASSIGN_OR_RETURN(Tensor sums, ConvertNumbers(dense, wide).Clone());
  const Tensor terms = ConvertNumbers(values, wide);
  VisitArithmeticType(wide, [&]<typename T>(std::type_identity<T>) {
    const auto elements = sums.mutable_elements<T>();
    auto offset = offsets.begin();
    for (const T term : terms.elements<T>()) elements[*offset++] += term;
  });
  return ConvertNumbers(sums, values.dtype());
}

absl::Status AddDense(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const SparseTensor sparse, SparseInput(context));
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[3], sparse.shape, "b"));
  FRIT_ASSIGN_OR_RETURN(const Indices offsets, sparse.Offsets());
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], AddInto(context.inputs[3], offsets, sparse.values));
  return absl::OkStatus();
}

absl::Status ReduceSum(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(SparseTensor sparse, SparseInput(context));
  std::vector<bool> is_reduced(sparse.rank());
  for (const int64_t axis : ToIndices(context.inputs[3])) {
    if (axis < -sparse.rank() || axis >= sparse.rank()) {
      return InvalidArgument("axis ", axis, " is out of range for rank ", sparse.rank());
    }
    is_reduced[axis < 0 ? axis + sparse.rank() : axis] = true;
  }
  Shape shape;
  for (int axis = 0; axis < sparse.rank(); ++axis) {
    if (is_reduced[axis]) sparse.shape[axis] = 1;
    if (!is_reduced[axis] || node.attr<bool>("keep_dims")) shape.push_back(sparse.shape[axis]);
  }
  for (size_t i = 0; i < sparse.positions.size(); ++i) {
    if (is_reduced[i % sparse.rank()]) sparse.positions[i] = 0;
  }
  FRIT_ASSIGN_OR_RETURN(const Indices offsets, sparse.Offsets());
  FRIT_ASSIGN_OR_RETURN(const Tensor zeros,
                        Tensor::Zeros(ArithmeticType(sparse.values.dtype()), shape));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], AddInto(zeros, offsets, sparse.values));
  return absl::OkStatus();
}

absl::Status DenseMatMul(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const SparseTensor a, SparseInput(context));
  const DType wide = ArithmeticType(a.values.dtype());
  const Tensor b = ConvertNumbers(context.inputs[3], wide);
  const int a_inner = node.attr<bool>("adjoint_a") ? 0 : 1;
  const int b_inner = node.attr<bool>("adjoint_b") ? 1 : 0;
  if (a.rank() != 2 || b.rank() != 2 || a.shape[a_inner] != b.dim(b_inner)) {
    return InvalidArgument("cannot multiply ", DimsToString(a.shape), " by ",
                           DimsToString(b.shape()));
  }
  FRIT_RETURN_IF_ERROR(a.CheckBounds());
  const int64_t columns = b.dim(1 - b_inner);
  const Dims strides = RowMajorStrides(b.shape());
  const int64_t step = strides[1 - b_inner];
  FRIT_ASSIGN_OR_RETURN(Tensor product, Tensor::Zeros(wide, {a.shape[1 - a_inner], columns}));
  const Tensor weights = ConvertNumbers(a.values, wide);
  VisitArithmeticType(wide, [&]<typename T>(std::type_identity<T>) {
    for (int64_t entry = 0; entry < a.size(); ++entry) {
      const T weight = weights.elements<T>()[entry];
      T* sums = product.mutable_elements<T>().data() + a.position(entry)[1 - a_inner] * columns;
      const T* terms = b.elements<T>().data() + a.position(entry)[a_inner] * strides[b_inner];
      for (int64_t column = 0; column < columns; ++column)
        sums[column] += weight * terms[column * step];
    }
  });
  context.outputs[0] = ConvertNumbers(product, a.values.dtype());
  return absl::OkStatus();
}

}  // namespace

void RegisterSparseOps(OpRegistry& registry) {
  registry.Add(
      "SparseToDense(sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, "
      "default_value: T)"
      " -> (dense: T) {validate_indices: bool = true, T: type, Tindices: index}",
      HostKernel(ToDense));
  registry.Add(
      "SparseReshape(input_indices: i64, input_shape: i64, new_shape: i64) -> (output_indices: "
      "i64, output_shape: i64)",
      HostKernel(Reshape));
  registry.Add(
      "SparseFillEmptyRows(indices: i64, values: T, dense_shape: i64, default_value: T)"
      " -> (output_indices: i64, output_values: T, empty_row_indicator: bool, reverse_index_map: "
      "i64) {T: type}",
      HostKernel(FillEmptyRows));
  registry.Add(
      "SparseReorder(input_indices: i64, input_values: T, input_shape: i64) -> (output_indices: "
      "i64, output_values: T) {T: type}",
      HostKernel(Reorder));
  registry.Add(
      "SparseConcat(indices: N * i64, values: N * T, shapes: N * i64)"
      " -> (output_indices: i64, output_values: T, output_shape: i64) {concat_dim: int, N: int, T: "
      "type}",
      HostKernel(Concat));
  registry.Add(
      "SparseSlice(indices: i64, values: T, shape: i64, start: i64, size: i64)"
      " -> (output_indices: i64, output_values: T, output_shape: i64) {T: type}",
      HostKernel(Slice));
  registry.Add(
      "SparseTensorDenseAdd(a_indices: Tindices, a_values: T, a_shape: Tindices, b: T) -> (output: "
      "T) {T: real, Tindices: index}",
      HostKernel(AddDense));
  registry.Add(
      "SparseReduceSum(input_indices: i64, input_values: T, input_shape: i64, reduction_axes: i32)"
      " -> (output: T) {keep_dims: bool = false, T: real}",
      HostKernel(ReduceSum));
  registry.Add(
      "SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, a_shape: i64, b: T) -> (product: "
      "T)"
      " {T: real, Tindices: index = i64, adjoint_a: bool = false, adjoint_b: bool = false}",
      HostKernel(DenseMatMul));
}

}  // namespace frit
