// Reductions over segments whose number depends on the data, and histograms.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/host_ops/families.h"
#include "runtime/host_ops/sparse_tensor.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

enum class Reduction : uint8_t { kSum, kMean, kSqrtN, kProd, kMin, kMax };

// Row rows[i] of the data goes into segment ids[i]. The ids are sorted.
struct Segments {
  Indices rows;
  Indices ids;
  int64_t count = 0;
};

// Integers are held as uint64_t, so what depends on their sign takes it from `is_signed`.
template <typename T>
bool IsLess(T a, T b, bool is_signed) {
  if constexpr (std::is_integral_v<T>) {
    if (is_signed) return static_cast<int64_t>(a) < static_cast<int64_t>(b);
  }
  return a < b;
}

template <typename T>
T Normalize(Reduction reduction, T sum, int64_t count, bool is_signed) {
  if constexpr (std::is_integral_v<T>) {
    if (reduction == Reduction::kMean && is_signed) return static_cast<int64_t>(sum) / count;
  } else {
    if (reduction == Reduction::kSqrtN) return sum / std::sqrt(static_cast<T>(count));
  }
  return reduction == Reduction::kMean ? sum / static_cast<T>(count) : sum;
}

template <typename T>
void Accumulate(Reduction reduction, const T* row, std::span<T> result, bool is_signed) {
  const auto apply = [&](const auto& combine) {
    for (size_t i = 0; i < result.size(); ++i) result[i] = combine(result[i], row[i]);
  };
  switch (reduction) {
    case Reduction::kProd: return apply(std::multiplies<T>());
    case Reduction::kMin:
      return apply([&](T a, T b) { return IsLess(b, a, is_signed) || std::isnan(b) ? b : a; });
    case Reduction::kMax:
      return apply([&](T a, T b) { return IsLess(a, b, is_signed) || std::isnan(b) ? b : a; });
    default: return apply(std::plus<T>());
  }
}

absl::StatusOr<Tensor> Reduce(Reduction reduction, const Tensor& data, const Segments& segments) {
  if (!std::ranges::is_sorted(segments.ids))
    return InvalidArgument("segment ids are not increasing");
  FRIT_RETURN_IF_ERROR(CheckRange(segments.ids, segments.count, "segment_ids"));
  FRIT_RETURN_IF_ERROR(CheckRange(segments.rows, data.dim(0), "indices"));
  const DType wide = ArithmeticType(data.dtype());
  // Converting would touch all of a large table, of which few rows are wanted.
  const bool is_gathered = wide != data.dtype();
  FRIT_ASSIGN_OR_RETURN(Tensor source, is_gathered ? TakeRows(data, segments.rows) : data);
  source = ConvertNumbers(source, wide);
  FRIT_ASSIGN_OR_RETURN(Tensor result,
                        Tensor::Allocate(wide, WithTrailingAxes({segments.count}, data)));
  const int64_t width = NumElements(WithTrailingAxes({}, data));
  const bool is_signed = IsSignedInteger(data.dtype());
  VisitArithmeticType(wide, [&]<typename T>(std::type_identity<T>) {
    const auto row = [&](size_t i) {
      return source.elements<T>().data() + (is_gathered ? i : segments.rows[i]) * width;
    };
    std::ranges::fill(result.mutable_elements<T>(), reduction == Reduction::kProd ? 1 : 0);
    for (size_t first = 0, end = 0; first < segments.ids.size(); first = end) {
      const std::span<T> values =
          result.mutable_elements<T>().subspan(segments.ids[first] * width, width);
      std::copy_n(row(first), width, values.begin());
      for (end = first + 1; end < segments.ids.size() && segments.ids[end] == segments.ids[first];
           ++end) {
        Accumulate(reduction, row(end), values, is_signed);
      }
      for (T& value : values) value = Normalize(reduction, value, end - first, is_signed);
    }
  });
  return ConvertNumbers(result, data.dtype());
}

// The inputs are the data, perhaps the rows to take, the ids, and perhaps the number of segments.
absl::Status ReduceSegments(Reduction reduction, KernelContext& context) {
  const std::span<Tensor> inputs = context.inputs;
  FRIT_RETURN_IF_ERROR(RequireMinimumRank(inputs[0], 1, "data"));
  const bool picks_rows = inputs.size() > 2;
  const Tensor& ids = inputs[picks_rows ? 2 : 1];
  if (picks_rows) FRIT_RETURN_IF_ERROR(RequireRank(inputs[1], 1, "indices"));
  FRIT_RETURN_IF_ERROR(RequireShape(ids, {inputs[picks_rows ? 1 : 0].dim(0)}, "segment_ids"));
  Segments segments = {picks_rows ? ToIndices(inputs[1]) : Indices(ids.size()), ToIndices(ids)};
  if (!picks_rows) std::iota(segments.rows.begin(), segments.rows.end(), 0);
  if (inputs.size() > 3) {
    FRIT_ASSIGN_OR_RETURN(segments.count, ScalarInteger(inputs[3], "num_segments"));
  } else if (!segments.ids.empty()) {
    segments.count = std::min<int64_t>(segments.ids.back(), INT64_MAX - 1) + 1;
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Reduce(reduction, inputs[0], segments));
  return absl::OkStatus();
}

absl::Status SpreadGradient(Reduction reduction, KernelContext& context) {
  const Tensor gradient =
      ConvertNumbers(context.inputs[0], ArithmeticType(context.inputs[0].dtype()));
  FRIT_RETURN_IF_ERROR(RequireMinimumRank(gradient, 1, "grad"));
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[1], 1, "indices"));
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[2], context.inputs[1].shape(), "segment_ids"));
  FRIT_ASSIGN_OR_RETURN(const int64_t row_count, ScalarInteger(context.inputs[3], "output_dim0"));
  const Segments segments = {ToIndices(context.inputs[1]), ToIndices(context.inputs[2])};
  FRIT_RETURN_IF_ERROR(CheckRange(segments.rows, row_count, "indices"));
  FRIT_RETURN_IF_ERROR(CheckRange(segments.ids, gradient.dim(0), "segment_ids"));
  Indices sizes;
  FRIT_RETURN_IF_ERROR(ResizeWithinLimits(sizes, gradient.dim(0)));
  for (const int64_t id : segments.ids) ++sizes[id];
  FRIT_ASSIGN_OR_RETURN(Tensor result,
                        Tensor::Zeros(gradient.dtype(), WithTrailingAxes({row_count}, gradient)));
  const int64_t width = NumElements(WithTrailingAxes({}, gradient));
  VisitArithmeticType(gradient.dtype(), [&]<typename T>(std::type_identity<T>) {
    for (size_t i = 0; i < segments.ids.size(); ++i) {
      const T weight = Normalize<T>(reduction, 1, sizes[segments.ids[i]], false);
      const T* terms = gradient.elements<T>().data() + segments.ids[i] * width;
      for (T& sum : result.mutable_elements<T>().subspan(segments.rows[i] * width, width))
        sum += weight * *terms++;
    }
  });
  context.outputs[0] = ConvertNumbers(result, context.inputs[0].dtype());
  return absl::OkStatus();
}

// Counts values[i] in row rows[i] of the result, which has the axes `leading` and then the bins.
// The last two inputs are the number of bins and the weights.
absl::Status CountValues(const Node& node, KernelContext& context, const Tensor& values,
                         const Indices& rows, Shape leading) {
  const Tensor& weights = context.inputs.back();
  FRIT_ASSIGN_OR_RETURN(const int64_t bins, ScalarInteger(context.inputs.last(2)[0], "size"));
  if (bins < 0) return InvalidArgument("size (", bins, ") must be non-negative");
  if (weights.size() > 0) FRIT_RETURN_IF_ERROR(RequireShape(weights, values.shape(), "weights"));
  const Indices keys = ToIndices(values);
  if (std::ranges::any_of(keys, [](int64_t key) { return key < 0; })) {
    return InvalidArgument("the values to count must be non-negative");
  }
  const bool* is_binary = node.FindAttr<bool>("binary_output");
  const Tensor terms = ConvertNumbers(weights, ArithmeticType(weights.dtype()));
  leading.push_back(bins);
  FRIT_ASSIGN_OR_RETURN(Tensor counts, Tensor::Zeros(terms.dtype(), leading));
  VisitArithmeticType(terms.dtype(), [&]<typename T>(std::type_identity<T>) {
    const auto sums = counts.mutable_elements<T>();
    const auto amounts = terms.elements<T>();
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i] >= bins) continue;
      T& sum = sums[rows[i] * bins + keys[i]];
      sum = is_binary != nullptr && *is_binary ? 1 : sum + (amounts.empty() ? 1 : amounts[i]);
    }
  });
  context.outputs[0] = ConvertNumbers(counts, weights.dtype());
  return absl::OkStatus();
}

absl::Status Bincount(const Node& node, KernelContext& context) {
  return CountValues(node, context, context.inputs[0], Indices(context.inputs[0].size()), {});
}

absl::Status DenseBincount(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  if (input.rank() < 2) return Bincount(node, context);
  FRIT_RETURN_IF_ERROR(RequireRank(input, 2, "input"));
  Indices rows(input.size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = i / input.dim(1);
  return CountValues(node, context, input, rows, {input.dim(0)});
}

absl::Status RaggedBincount(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const Indices splits,
                        RowSplits(context.inputs[0], context.inputs[1].size(), "splits"));
  Indices rows;
  for (size_t row = 0; row + 1 < splits.size(); ++row) rows.resize(splits[row + 1], row);
  return CountValues(node, context, context.inputs[1], rows, {std::ssize(splits) - 1});
}

absl::Status SparseBincount(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(
      const SparseTensor sparse,
      SparseTensor::From(context.inputs[0], context.inputs[1], context.inputs[2]));
  Indices rows(sparse.size());
  if (sparse.rank() < 2) return CountValues(node, context, sparse.values, rows, {});
  for (size_t entry = 0; entry < rows.size(); ++entry) rows[entry] = sparse.position(entry)[0];
  FRIT_RETURN_IF_ERROR(CheckRange(rows, sparse.shape[0], "indices"));
  return CountValues(node, context, sparse.values, rows, {sparse.shape[0]});
}

// Values beyond the range count in the bins at its ends.
absl::Status Histogram(const Node& node, KernelContext& context) {
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[1], {2}, "value_range"));
  FRIT_ASSIGN_OR_RETURN(const int64_t bins, ScalarInteger(context.inputs[2], "nbins"));
  const double low = context.inputs[1].DoubleAt(0);
  const double high = context.inputs[1].DoubleAt(1);
  if (!(low < high) || bins <= 0)
    return InvalidArgument("value_range must rise, and nbins be positive");
  const double step = high / static_cast<double>(bins) - low / static_cast<double>(bins);
  Indices counts;
  FRIT_RETURN_IF_ERROR(ResizeWithinLimits(counts, bins));
  for (int64_t i = 0; i < context.inputs[0].size(); ++i) {
    const double position = (context.inputs[0].DoubleAt(i) - low) / step;
    if (std::isnan(position)) return InvalidArgument("Histogram values must not contain NaN");
    ++counts[static_cast<int64_t>(std::clamp<double>(position, 0, bins - 1))];
  }
  context.outputs[0] = IndexVector(counts, node.output_types[0]);
  return absl::OkStatus();
}

KernelFactory SegmentKernel(absl::Status (*compute)(Reduction, KernelContext&),
                            Reduction reduction) {
  return HostKernel(
      [=](const Node&, KernelContext& context) { return compute(reduction, context); });
}

}  // namespace

void RegisterSegmentOps(OpRegistry& registry) {
  using enum Reduction;
  for (const auto& [name, reduction] :
       {std::pair("Sum", kSum), {"Mean", kMean}, {"Prod", kProd}, {"Min", kMin}, {"Max", kMax}}) {
    registry.Add(
        absl::StrCat("Segment", name,
                     "(data: T, segment_ids: Tindices) -> (output: T) {T: real, Tindices: index}"),
        SegmentKernel(ReduceSegments, reduction));
  }
  for (const auto& [name, reduction] :
       {std::pair("Sum", kSum), {"Mean", kMean}, {"SqrtN", kSqrtN}}) {
    const auto signature = [op = absl::StrCat("SparseSegment", name), is_sum = reduction == kSum](
                               const char* suffix, const char* last_input, const char* last_attr) {
      return absl::StrCat(op, suffix, "(data: T, indices: Tidx, segment_ids: Tsegmentids",
                          last_input, ") -> (output: T) {T: ", is_sum ? "real" : "floating",
                          ", Tidx: index = i32, Tsegmentids: index = i32", last_attr, "}");
    };
    registry.Add(signature("", "", ""), SegmentKernel(ReduceSegments, reduction));
    registry.Add(
        signature("WithNumSegments", ", num_segments: Tnumsegments", ", Tnumsegments: index = i32"),
        SegmentKernel(ReduceSegments, reduction));
    registry.Add(signature("Grad", ", output_dim0: i32", ""),
                 SegmentKernel(SpreadGradient, reduction));
  }

  registry.Add("Bincount(arr: i32, size: i32, weights: T) -> (bins: T) {T: i32|i64|f32|f64}",
               HostKernel(Bincount));
  registry.Add(
      "HistogramFixedWidth(values: T, value_range: T, nbins: i32) -> (out: dtype) {T: real, dtype: "
      "index = i32}",
      HostKernel(Histogram));
  const std::string rest =
      "size: Tidx, weights: T) -> (output: T) {Tidx: index, T: i32|i64|f32|f64, binary_output: "
      "bool = false}";
  registry.Add("DenseBincount(input: Tidx, " + rest, HostKernel(DenseBincount));
  registry.Add("RaggedBincount(splits: i64, values: Tidx, " + rest, HostKernel(RaggedBincount));
  registry.Add("SparseBincount(indices: i64, values: Tidx, dense_shape: i64, " + rest,
               HostKernel(SparseBincount));
}

}  // namespace frit
