#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/base/check.h"
#include "runtime/tensor/buffer.h"
#include "runtime/tensor/dtype.h"
#include "runtime/tensor/half.h"
#include "runtime/tensor/shape.h"

namespace frit {

class ResourceSlot;
// An element of a resource tensor: a name in a ResourceManager, whether or not anything lives
// there yet.
using ResourceHandle = std::shared_ptr<ResourceSlot>;

// An element of a variant tensor, such as a tensor list. Immutable once shared.
class VariantValue {
 public:
  virtual ~VariantValue() = default;
};
using Variant = std::shared_ptr<const VariantValue>;

template <typename T>
inline constexpr DType kDTypeOf = DType::kInvalid;
// clang-format off
template <> inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::kUInt8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::kUInt16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::kUInt32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::kUInt64;
template <> inline constexpr DType kDTypeOf<Float16> = DType::kFloat16;
template <> inline constexpr DType kDTypeOf<BFloat16> = DType::kBFloat16;
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat32;
template <> inline constexpr DType kDTypeOf<double> = DType::kFloat64;
template <> inline constexpr DType kDTypeOf<std::complex<float>> = DType::kComplex64;
template <> inline constexpr DType kDTypeOf<std::complex<double>> = DType::kComplex128;
template <> inline constexpr DType kDTypeOf<std::string> = DType::kString;
template <> inline constexpr DType kDTypeOf<ResourceHandle> = DType::kResource;
template <> inline constexpr DType kDTypeOf<Variant> = DType::kVariant;
// clang-format on

// A dense row-major array. Copies share the buffer, so only its sole owner may write to it.
class Tensor {
 public:
  Tensor() = default;
  Tensor(DType dtype, Shape shape, RefPtr<Buffer> buffer)
      : dtype_(dtype), shape_(std::move(shape)), buffer_(std::move(buffer)) {}

  // On the host. Plain elements are uninitialised; strings, handles and variants are empty.
  // Fails on a negative or impossibly large shape, and when memory runs out.
  static absl::StatusOr<Tensor> Allocate(DType dtype, Shape shape);
  static absl::StatusOr<Tensor> Zeros(DType dtype, Shape shape);

  // For small tensors. These throw std::bad_alloc as a container would.
  template <typename T>
  static Tensor Of(Shape shape, const std::vector<T>& values) {
    Tensor tensor = AllocateSmall(kDTypeOf<T>, std::move(shape));
    FRIT_CHECK(tensor.size() == std::ssize(values));
    std::copy(values.begin(), values.end(), tensor.mutable_elements<T>().begin());
    return tensor;
  }
  template <typename T>
  static Tensor Scalar(T value) {
    return Of<T>({}, {std::move(value)});
  }
  // Converts to any plain type, as a C++ cast would.
  static Tensor FromIntegers(DType dtype, Shape shape, std::span<const int64_t> values);
  static Tensor FromDoubles(DType dtype, Shape shape, std::span<const double> values);

  // False for a default-constructed tensor.
  bool valid() const { return dtype_ != DType::kInvalid; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t dim(int axis) const { return shape_[axis]; }
  int64_t size() const { return NumElements(shape_); }
  int64_t byte_size() const { return size() * ByteWidth(dtype_); }
  const RefPtr<Buffer>& buffer() const { return buffer_; }
  Device* device() const { return buffer_->device(); }
  // Whether writing to the buffer could be seen by nobody else.
  bool IsExclusive() const { return buffer_->IsUnique() && !buffer_->IsBorrowed(); }

  const void* data() const { return buffer_->data(); }
  void* mutable_data() { return buffer_->data(); }
  template <typename T>
  std::span<const T> elements() const {
    FRIT_CHECK(StorageType(dtype_) == kDTypeOf<T>);
    return {static_cast<const T*>(data()), static_cast<size_t>(size())};
  }
  template <typename T>
  std::span<T> mutable_elements() {
    FRIT_CHECK(StorageType(dtype_) == kDTypeOf<T>);
    return {static_cast<T*>(mutable_data()), static_cast<size_t>(size())};
  }

  // An element of any plain host tensor, converted; of a complex number, the real part.
  int64_t IntegerAt(int64_t index) const;
  double DoubleAt(int64_t index) const;
  Dims ToDims() const;

  // The same buffer under another shape with as many elements.
  Tensor Reshaped(Shape shape) const;
  // A host tensor's contents in a buffer of their own.
  absl::StatusOr<Tensor> Clone() const;
  // Whether two host tensors have the same type, shape and bytes.
  bool IsIdenticalTo(const Tensor& other) const;

  std::string TypeToString() const;  // "float32[2,3]".

 private:
  static Tensor AllocateSmall(DType dtype, Shape shape);

  DType dtype_ = DType::kInvalid;
  Shape shape_;
  RefPtr<Buffer> buffer_;
};

// Calls `visit(std::type_identity<T>())` with the C++ type of a plain `dtype`.
template <typename Visitor>
decltype(auto) VisitPlainType(DType dtype, const Visitor& visit) {
  switch (StorageType(dtype)) {
      // clang-format off
    case DType::kBool: return visit(std::type_identity<bool>());
    case DType::kInt8: return visit(std::type_identity<int8_t>());
    case DType::kInt16: return visit(std::type_identity<int16_t>());
    case DType::kInt32: return visit(std::type_identity<int32_t>());
    case DType::kInt64: return visit(std::type_identity<int64_t>());
    case DType::kUInt8: return visit(std::type_identity<uint8_t>());
    case DType::kUInt16: return visit(std::type_identity<uint16_t>());
    case DType::kUInt32: return visit(std::type_identity<uint32_t>());
    case DType::kUInt64: return visit(std::type_identity<uint64_t>());
    case DType::kFloat16: return visit(std::type_identity<Float16>());
    case DType::kBFloat16: return visit(std::type_identity<BFloat16>());
    case DType::kFloat32: return visit(std::type_identity<float>());
    case DType::kFloat64: return visit(std::type_identity<double>());
    case DType::kComplex64: return visit(std::type_identity<std::complex<float>>());
    case DType::kComplex128: return visit(std::type_identity<std::complex<double>>());
    // clang-format on
    default: FRIT_UNREACHABLE();
  }
}

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

}  // namespace frit
