#include "runtime/tensor/tensor.h"

#include <atomic>
#include <cstring>
#include <memory>

#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"
#include "runtime/tensor/run_memory.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

// Holds elements that have constructors and destructors.
template <typename T>
class ObjectBuffer final : public Buffer {
 public:
  ObjectBuffer(RefPtr<Buffer> memory, int64_t count)
      : Buffer(memory->data(), count * int64_t{sizeof(T)}),
        memory_(std::move(memory)),
        objects_(static_cast<T*>(data()), count) {
    std::ranges::uninitialized_value_construct(objects_);
  }
  ~ObjectBuffer() override { std::ranges::destroy(objects_); }

  absl::Status ChargeText() override {
    if constexpr (std::is_same_v<T, std::string>) {
      if (is_text_charged_.test_and_set()) return absl::OkStatus();
      int64_t bytes = 0;
      for (const std::string& text : objects_) bytes += std::ssize(text);
      return text_charge_.Add(bytes);
    }
    return absl::OkStatus();
  }

 private:
  RefPtr<Buffer> memory_;
  std::span<T> objects_;
  MemoryCharge text_charge_;
  std::atomic_flag is_text_charged_;
};

template <typename Visitor>
decltype(auto) VisitObjectType(DType dtype, const Visitor& visit) {
  if (dtype == DType::kString) return visit(std::type_identity<std::string>());
  if (dtype == DType::kResource) return visit(std::type_identity<ResourceHandle>());
  FRIT_CHECK(dtype == DType::kVariant);
  return visit(std::type_identity<Variant>());
}

absl::StatusOr<RefPtr<Buffer>> AllocateObjects(DType dtype, int64_t count) {
  return VisitObjectType(dtype,
                         [&]<typename T>(std::type_identity<T>) -> absl::StatusOr<RefPtr<Buffer>> {
                           FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> memory,
                                                 AllocateHostBuffer(count * int64_t{sizeof(T)}));
                           return RefPtr<Buffer>(new ObjectBuffer<T>(std::move(memory), count));
                         });
}

template <typename To, typename From>
To ConvertElement(From value) {
  if constexpr (IsComplex(kDTypeOf<From>)) {
    return ConvertElement<To>(value.real());
  } else if constexpr (std::is_class_v<From>) {
    return ConvertElement<To>(static_cast<float>(value));
  } else if constexpr (IsComplex(kDTypeOf<To>)) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

template <typename From>
Tensor Filled(Tensor tensor, std::span<const From> values) {
  FRIT_CHECK(tensor.size() == std::ssize(values));
  VisitPlainType(tensor.dtype(), [&]<typename T>(std::type_identity<T>) {
    std::ranges::transform(values, tensor.mutable_elements<T>().begin(), ConvertElement<T, From>);
  });
  return tensor;
}

template <typename To>
To ElementAt(const Tensor& tensor, int64_t index) {
  return VisitPlainType(tensor.dtype(), [&]<typename T>(std::type_identity<T>) {
    return ConvertElement<To>(static_cast<const T*>(tensor.data())[index]);
  });
}

}  // namespace

absl::StatusOr<Tensor> Tensor::Allocate(DType dtype, Shape shape) {
  if (dtype == DType::kInvalid) return InvalidArgument("a tensor needs a valid element type");
  FRIT_RETURN_IF_ERROR(CheckTensorLimits(dtype, shape));
  const int64_t count = NumElements(shape);
  absl::StatusOr<RefPtr<Buffer>> buffer =
      IsPlain(dtype) ? AllocateHostBuffer(count * ByteWidth(dtype)) : AllocateObjects(dtype, count);
  if (!buffer.ok()) {
    return Annotate(buffer.status(), "allocating ", DTypeName(dtype), DimsToString(shape));
  }
  return Tensor(dtype, std::move(shape), *std::move(buffer));
}

absl::StatusOr<Tensor> Tensor::Zeros(DType dtype, Shape shape) {
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Allocate(dtype, std::move(shape)));
  if (IsPlain(dtype)) std::memset(tensor.mutable_data(), 0, tensor.byte_size());
  return tensor;
}

Tensor Tensor::AllocateSmall(DType dtype, Shape shape) {
  absl::StatusOr<Tensor> tensor = Allocate(dtype, std::move(shape));
  if (!tensor.ok()) throw LimitError(std::string(tensor.status().message()));
  return *std::move(tensor);
}

Tensor Tensor::FromIntegers(DType dtype, Shape shape, std::span<const int64_t> values) {
  return Filled(AllocateSmall(dtype, std::move(shape)), values);
}

Tensor Tensor::FromDoubles(DType dtype, Shape shape, std::span<const double> values) {
  return Filled(AllocateSmall(dtype, std::move(shape)), values);
}

int64_t Tensor::IntegerAt(int64_t index) const { return ElementAt<int64_t>(*this, index); }
double Tensor::DoubleAt(int64_t index) const { return ElementAt<double>(*this, index); }

Dims Tensor::ToDims() const {
  Dims dims(size());
  for (int64_t i = 0; i < std::ssize(dims); ++i) dims[i] = IntegerAt(i);
  return dims;
}

Tensor Tensor::Reshaped(Shape shape) const {
  FRIT_CHECK(NumElements(shape) == size());
  return {dtype_, std::move(shape), buffer_};
}

absl::StatusOr<Tensor> Tensor::Clone() const {
  FRIT_CHECK(device() == nullptr);
  FRIT_ASSIGN_OR_RETURN(Tensor copy, Allocate(dtype_, shape_));
  if (!IsPlain(dtype_)) {
    VisitObjectType(dtype_, [&]<typename T>(std::type_identity<T>) {
      std::ranges::copy(elements<T>(), copy.mutable_elements<T>().begin());
    });
  } else if (size() > 0) {
    std::memcpy(copy.mutable_data(), data(), byte_size());
  }
  return copy;
}

bool Tensor::IsIdenticalTo(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (buffer_ == other.buffer_ || size() == 0) return true;
  if (IsPlain(dtype_)) return std::memcmp(data(), other.data(), byte_size()) == 0;
  return VisitObjectType(dtype_, [&]<typename T>(std::type_identity<T>) {
    return std::ranges::equal(elements<T>(), other.elements<T>());
  });
}

std::string Tensor::TypeToString() const { return DTypeName(dtype_) + DimsToString(shape_); }

}  // namespace frit
