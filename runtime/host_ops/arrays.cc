#include "runtime/host_ops/arrays.h"

#include <algorithm>

#include "runtime/device/cpu_device.h"

namespace frit {

void CopyElements(const Tensor& source, int64_t from, Tensor& destination, int64_t to,
                  int64_t count) {
  const auto copy = [&]<typename T>(std::type_identity<T>, int64_t width) {
    std::copy_n(static_cast<const T*>(source.data()) + from * width, count * width,
                static_cast<T*>(destination.mutable_data()) + to * width);
  };
  switch (source.dtype()) {
    case DType::kString: {
      std::string* out = destination.mutable_elements<std::string>().data() + to;
      for (const std::string& text : source.elements<std::string>().subspan(from, count)) {
        CopyText(text, *out++);
      }
      return;
    }
    case DType::kResource: return copy(std::type_identity<ResourceHandle>(), 1);
    case DType::kVariant: return copy(std::type_identity<Variant>(), 1);
    default: return copy(std::type_identity<char>(), ByteWidth(source.dtype()));
  }
}

absl::Status RequireRank(const Tensor& tensor, int rank, absl::string_view what) {
  if (tensor.rank() == rank) return absl::OkStatus();
  return InvalidArgument(what, " must have rank ", rank, ", got ", tensor.TypeToString());
}

absl::Status RequireMinimumRank(const Tensor& tensor, int rank, absl::string_view what) {
  if (tensor.rank() >= rank) return absl::OkStatus();
  return InvalidArgument(what, " must have rank ", rank, " or more, got ", tensor.TypeToString());
}

absl::Status RequireShape(const Tensor& tensor, const Shape& shape, absl::string_view what) {
  if (tensor.shape() == shape) return absl::OkStatus();
  return InvalidArgument(what, " must have the shape ", DimsToString(shape), ", got ",
                         tensor.TypeToString());
}

absl::Status CheckRange(const Indices& values, int64_t limit, absl::string_view what) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] >= 0 && values[i] < limit) continue;
    return InvalidArgument(what, "[", i, "] = ", values[i], " is out of range [0, ", limit, ")");
  }
  return absl::OkStatus();
}

absl::Status RequirePrefix(const Tensor& data, const Tensor& labels, absl::string_view what) {
  if (std::ranges::mismatch(data.shape(), labels.shape()).in2 == labels.shape().end())
    return absl::OkStatus();
  return InvalidArgument("the data's shape ", DimsToString(data.shape()),
                         " must start with that of ", what, ", ", DimsToString(labels.shape()));
}

absl::StatusOr<std::string> ScalarString(const Tensor& tensor, absl::string_view what) {
  FRIT_RETURN_IF_ERROR(RequireRank(tensor, 0, what));
  return tensor.elements<std::string>()[0];
}

absl::StatusOr<float> ScalarFloat(const Tensor& tensor, absl::string_view what) {
  FRIT_RETURN_IF_ERROR(RequireRank(tensor, 0, what));
  return static_cast<float>(tensor.DoubleAt(0));
}

Indices ToIndices(const Tensor& integers) {
  const auto widen = [](auto elements) { return Indices(elements.begin(), elements.end()); };
  return integers.dtype() == DType::kInt32 ? widen(integers.elements<int32_t>())
                                           : widen(integers.elements<int64_t>());
}

Tensor IndexVector(const Indices& values, DType dtype) {
  return Tensor::FromIntegers(dtype, {std::ssize(values)}, values);
}

Tensor StringVector(std::vector<std::string> strings) {
  absl::StatusOr<Tensor> tensor = Tensor::Allocate(DType::kString, {std::ssize(strings)});
  if (!tensor.ok()) throw std::bad_alloc();
  std::ranges::move(strings, tensor->mutable_elements<std::string>().begin());
  return *std::move(tensor);
}

absl::StatusOr<Indices> RowSplits(const Tensor& splits, int64_t total, absl::string_view what) {
  FRIT_RETURN_IF_ERROR(RequireRank(splits, 1, what));
  Indices starts = ToIndices(splits);
  if (!starts.empty() && starts[0] == 0 && starts.back() == total &&
      std::ranges::is_sorted(starts)) {
    return starts;
  }
  return InvalidArgument(what, " must rise from 0 to the number of values, ", total);
}

int64_t BroadcastSource(int64_t index, const Shape& full, const Shape& shape) {
  int64_t source = 0;
  int64_t stride = 1;
  auto full_extent = full.rbegin();
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent, ++full_extent) {
    source += index % *full_extent % *extent * stride;
    stride *= *extent;
    index /= *full_extent;
  }
  return source;
}

Shape WithTrailingAxes(Shape leading, const Tensor& tensor, int first_axis) {
  leading.insert(leading.end(), tensor.shape().begin() + first_axis, tensor.shape().end());
  return leading;
}

absl::StatusOr<Tensor> TakeBlocks(const Tensor& source, const Indices& blocks, Shape shape,
                                  const Tensor& fill) {
  FRIT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(source.dtype(), std::move(shape)));
  if (result.size() == 0) return result;
  const int64_t block_size = result.size() / std::ssize(blocks);
  const int64_t fill_size = fill.size();
  int64_t start = 0;
  for (const int64_t block : blocks) {
    if (block >= 0) CopyElements(source, block * block_size, result, start, block_size);
    for (int64_t i = 0; block < 0 && i < block_size; i += fill_size) {
      CopyElements(fill, 0, result, start + i, fill_size);
    }
    start += block_size;
  }
  return result;
}

absl::StatusOr<Tensor> TakeRows(const Tensor& source, const Indices& rows, const Tensor& fill) {
  return TakeBlocks(source, rows, WithTrailingAxes({std::ssize(rows)}, source), fill);
}

absl::string_view ElementBytes(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString)
    return static_cast<const std::string*>(tensor.data())[index];
  const size_t width = ByteWidth(tensor.dtype());
  return {static_cast<const char*>(tensor.data()) + index * width, width};
}

Tensor ConvertNumbers(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const auto read_all = [&]<typename T>(T (Tensor::*read)(int64_t) const) {
    std::vector<T> values(tensor.size());
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = (tensor.*read)(i);
    return values;
  };
  return IsInteger(tensor.dtype())
             ? Tensor::FromIntegers(dtype, tensor.shape(), read_all(&Tensor::IntegerAt))
             : Tensor::FromDoubles(dtype, tensor.shape(), read_all(&Tensor::DoubleAt));
}

DType ArithmeticType(DType dtype) {
  if (IsInteger(dtype)) return DType::kUInt64;
  return dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

KernelFactory ParallelHostKernel(ParallelFunction compute) {
  return [compute = std::move(compute)](const Node& node, const KernelEnvironment& environment) {
    return HostKernel(
        [compute, host = environment.host](const Node& running, KernelContext& context) {
          return compute(running, context, host->pool());
        })(node, environment);
  };
}

}  // namespace frit
