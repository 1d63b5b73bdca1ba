// Ops that pick out elements, so that the size of their result depends on the data.

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"

namespace frit {
namespace {

Indices NonZeroOffsets(const Tensor& input) {
  Indices offsets;
  VisitPlainType(input.dtype(), [&]<typename T>(std::type_identity<T>) {
    using Compared = std::conditional_t<sizeof(T) == 2, float, T>;
    int64_t offset = 0;
    for (const T& value : input.elements<T>()) {
      if (static_cast<Compared>(value) != Compared()) offsets.push_back(offset);
      ++offset;
    }
  });
  return offsets;
}

absl::Status Where(const Node& /*node*/, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  const Indices offsets = NonZeroOffsets(input);
  FRIT_ASSIGN_OR_RETURN(context.outputs[0],
                        Tensor::Allocate(DType::kInt64, {std::ssize(offsets), input.rank()}));
  const Dims strides = RowMajorStrides(input.shape());
  auto coordinate = context.outputs[0].mutable_elements<int64_t>().begin();
  for (int64_t offset : offsets) {
    for (const int64_t stride : strides) {
      *coordinate++ = offset / stride;
      offset %= stride;
    }
  }
  return absl::OkStatus();
}

// Bytes that are equal when the elements are. NaN equals nothing, so it has none.
std::optional<absl::string_view> EqualityKey(const Tensor& tensor, int64_t index) {
  if (IsFloat(tensor.dtype())) {
    const double value = tensor.DoubleAt(index);
    if (std::isnan(value)) return std::nullopt;
    if (value == 0) return "";
  }
  return ElementBytes(tensor, index);
}

// The input seen as [outer, extent, inner], to be compared along the middle axis.
struct Slices {
  int64_t outer;
  int64_t extent;
  int64_t inner;

  int64_t Block(int64_t i, int64_t slice) const { return i * extent + slice; }

  std::optional<std::string> Key(const Tensor& tensor, int64_t slice) const {
    std::string key;
    for (int64_t i = 0; i < outer * inner; ++i) {
      const auto part = EqualityKey(tensor, Block(i / inner, slice) * inner + i % inner);
      if (!part) return std::nullopt;
      if (outer * inner > 1) absl::StrAppend(&key, part->size(), ":");
      key.append(part->data(), part->size());
    }
    return key;
  }
};

absl::StatusOr<int> UniqueAxis(std::span<const Tensor> inputs) {
  const int rank = inputs[0].rank();
  if (inputs.size() == 1 || inputs[1].size() == 0) {
    FRIT_RETURN_IF_ERROR(RequireRank(inputs[0], 1, "x"));
    return 0;
  }
  FRIT_RETURN_IF_ERROR(RequireShape(inputs[1], {1}, "axis"));
  const int64_t axis = inputs[1].IntegerAt(0);
  if (axis < -rank || axis >= rank)
    return InvalidArgument("axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

absl::Status Unique(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  FRIT_ASSIGN_OR_RETURN(const int axis, UniqueAxis(context.inputs));
  Shape shape = input.shape();
  const Slices slices = {NumElements(std::span(shape).first(axis)), shape[axis],
                         NumElements(std::span(shape).subspan(axis + 1))};
  absl::flat_hash_map<std::string, int64_t> numbers;
  Indices firsts;
  Indices counts;
  Indices assigned(slices.extent);
  for (int64_t slice = 0; slice < slices.extent; ++slice) {
    std::optional<std::string> key = slices.Key(input, slice);
    const int64_t fresh = std::ssize(firsts);
    assigned[slice] = key ? numbers.try_emplace(*std::move(key), fresh).first->second : fresh;
    if (assigned[slice] == fresh) firsts.push_back(slice);
    counts.resize(firsts.size());
    ++counts[assigned[slice]];
  }
  Indices blocks;
  for (int64_t i = 0; input.size() > 0 && i < slices.outer; ++i) {
    for (const int64_t slice : firsts) blocks.push_back(slices.Block(i, slice));
  }
  shape[axis] = std::ssize(firsts);
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], TakeBlocks(input, blocks, shape));
  context.outputs[1] = IndexVector(assigned, node.output_types[1]);
  if (context.outputs.size() > 2) context.outputs[2] = IndexVector(counts, node.output_types[2]);
  return absl::OkStatus();
}

absl::Status ListDiff(const Node& node, KernelContext& context) {
  const Tensor& x = context.inputs[0];
  const Tensor& y = context.inputs[1];
  FRIT_RETURN_IF_ERROR(RequireRank(x, 1, "x"));
  FRIT_RETURN_IF_ERROR(RequireRank(y, 1, "y"));
  absl::flat_hash_set<absl::string_view> excluded;
  for (int64_t i = 0; i < y.size(); ++i) {
    if (const auto key = EqualityKey(y, i)) excluded.insert(*key);
  }
  Indices kept;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (const auto key = EqualityKey(x, i); !key || !excluded.contains(*key)) kept.push_back(i);
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], TakeRows(x, kept));
  context.outputs[1] = IndexVector(kept, node.output_types[1]);
  return absl::OkStatus();
}

absl::Status Partition(const Node& /*node*/, KernelContext& context) {
  const Tensor& data = context.inputs[0];
  const Tensor& partitions = context.inputs[1];
  if (data.rank() < partitions.rank() ||
      !std::equal(partitions.shape().begin(), partitions.shape().end(), data.shape().begin())) {
    return InvalidArgument("data.shape must start with partitions.shape, got ",
                           DimsToString(data.shape()), " and ", DimsToString(partitions.shape()));
  }
  std::vector<Indices> members(context.outputs.size());
  int64_t position = 0;
  for (const int64_t partition : ToIndices(partitions)) {
    if (partition < 0 || partition >= std::ssize(members)) {
      return InvalidArgument("partitions[", position, "] = ", partition, " is not in [0, ",
                             members.size(), ")");
    }
    members[partition].push_back(position++);
  }
  for (size_t i = 0; i < members.size(); ++i) {
    const Shape shape = WithTrailingAxes({std::ssize(members[i])}, data, partitions.rank());
    FRIT_ASSIGN_OR_RETURN(context.outputs[i], TakeBlocks(data, members[i], shape));
  }
  return absl::OkStatus();
}

}  // namespace

void RegisterSelectionOps(OpRegistry& registry) {
  registry.Add("Where(input: T) -> (index: i64) {T: plain = bool}", HostKernel(Where));
  const std::string attrs = " {T: real|bool|string, out_idx: index = i32";
  registry.Add("Unique(x: T) -> (y: T, idx: out_idx)" + attrs + "}", HostKernel(Unique));
  registry.Add("UniqueWithCounts(x: T) -> (y: T, idx: out_idx, count: out_idx)" + attrs + "}",
               HostKernel(Unique));
  registry.Add(
      "UniqueV2(x: T, axis: Taxis) -> (y: T, idx: out_idx)" + attrs + ", Taxis: index = i64}",
      HostKernel(Unique));
  registry.Add("UniqueWithCountsV2(x: T, axis: Taxis) -> (y: T, idx: out_idx, count: out_idx)" +
                   attrs + ", Taxis: index = i64}",
               HostKernel(Unique));
  registry.Add("ListDiff(x: T, y: T) -> (out: T, idx: out_idx)" + attrs + "}",
               HostKernel(ListDiff));
  registry.Add(
      "DynamicPartition(data: T, partitions: i32) -> (outputs: num_partitions * T) "
      "{num_partitions: int, T: type}",
      HostKernel(Partition));
}

}  // namespace frit
