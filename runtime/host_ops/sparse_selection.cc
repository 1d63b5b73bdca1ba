// Ops that pick out elements, so that the size of their result depends on the data.

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/sparse_tensor.h"
#include "runtime/tensor/tensor_limits.h"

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
  FRIT_RETURN_IF_ERROR(RequireMinimumRank(input, 1, "input"));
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
  Indices assigned;
  FRIT_RETURN_IF_ERROR(ResizeWithinLimits(assigned, slices.extent));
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
  FRIT_RETURN_IF_ERROR(RequirePrefix(data, partitions, "partitions"));
  const Indices assigned = ToIndices(partitions);
  FRIT_RETURN_IF_ERROR(CheckRange(assigned, std::ssize(context.outputs), "partitions"));
  std::vector<Indices> members(context.outputs.size());
  for (int64_t i = 0; i < std::ssize(assigned); ++i) members[assigned[i]].push_back(i);
  for (size_t i = 0; i < members.size(); ++i) {
    const Shape shape = WithTrailingAxes({std::ssize(members[i])}, data, partitions.rank());
    FRIT_ASSIGN_OR_RETURN(context.outputs[i], TakeBlocks(data, members[i], shape));
  }
  return absl::OkStatus();
}

// Takes the likeliest class at each time, and drops blanks and, if asked, repeats.
absl::Status DecodeGreedily(const Node& node, KernelContext& context) {
  const Tensor logits = ConvertNumbers(context.inputs[0], DType::kFloat64);
  FRIT_RETURN_IF_ERROR(RequireRank(logits, 3, "inputs"));
  const int64_t batch = logits.dim(1);
  const int64_t classes = logits.dim(2);
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[1], {batch}, "sequence_length"));
  const Indices lengths = ToIndices(context.inputs[1]);
  if (std::ranges::any_of(lengths, [&](int64_t length) { return length > logits.dim(0); })) {
    return FailedPrecondition("a sequence_length exceeds the ", logits.dim(0), " steps of inputs");
  }
  int64_t blank = node.attr<int64_t>("blank_index");
  if (blank < -classes || blank >= classes)
    return InvalidArgument("blank_index ", blank, " is no class");
  if (blank < 0) blank += classes;

  Indices splits = {0};
  Indices labels;
  std::vector<double> costs(batch);
  for (int64_t row = 0; row < batch; ++row) {
    for (int64_t time = 0, previous = -1; time < lengths[row]; ++time) {
      const auto scores =
          logits.elements<double>().subspan((time * batch + row) * classes, classes);
      const int64_t best = std::ranges::max_element(scores) - scores.begin();
      costs[row] -= scores[best];
      if (best != blank && !(best == previous && node.attr<bool>("merge_repeated")))
        labels.push_back(best);
      previous = best;
    }
    splits.push_back(std::ssize(labels));
  }
  SparseTensor::FromRows(splits, IndexVector(labels)).MoveTo(context.outputs);
  context.outputs[3] = Tensor::FromDoubles(node.output_types[3], {batch, 1}, costs);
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
  registry.Add(
      "CTCGreedyDecoder(inputs: T, sequence_length: i32) -> (decoded_indices: i64, decoded_values: "
      "i64,"
      " decoded_shape: i64, log_probability: T) {merge_repeated: bool = false, blank_index: int = "
      "-1, T: f32|f64 = f32}",
      HostKernel(DecodeGreedily));
}

}  // namespace frit
