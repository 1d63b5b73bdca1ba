// Part of <frit/frit.hpp>.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "frit/error.hpp"
#include "frit/frit.h"

namespace frit {
inline namespace v1 {

enum class DType : FritDType {
  kUnknown = FRIT_DTYPE_UNKNOWN,
  kBool = FRIT_BOOL,
  kInt8 = FRIT_INT8,
  kInt16 = FRIT_INT16,
  kInt32 = FRIT_INT32,
  kInt64 = FRIT_INT64,
  kUInt8 = FRIT_UINT8,
  kUInt16 = FRIT_UINT16,
  kUInt32 = FRIT_UINT32,
  kUInt64 = FRIT_UINT64,
  kFloat16 = FRIT_FLOAT16,
  kBFloat16 = FRIT_BFLOAT16,
  kFloat32 = FRIT_FLOAT32,
  kFloat64 = FRIT_FLOAT64,
  kComplex64 = FRIT_COMPLEX64,
  kComplex128 = FRIT_COMPLEX128,
  kQInt8 = FRIT_QINT8,
  kQUInt8 = FRIT_QUINT8,
  kQInt16 = FRIT_QINT16,
  kQUInt16 = FRIT_QUINT16,
  kQInt32 = FRIT_QINT32,
  kString = FRIT_STRING,
  kResource = FRIT_RESOURCE,
  kVariant = FRIT_VARIANT,
};

inline const char* Name(DType dtype) { return frit_dtype_name(static_cast<FritDType>(dtype)); }

// Specialise it to use your own 16-bit floats, such as Eigen::half.
template <typename T>
inline constexpr DType kDTypeOf = DType::kUnknown;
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
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat32;
template <> inline constexpr DType kDTypeOf<double> = DType::kFloat64;
template <> inline constexpr DType kDTypeOf<std::complex<float>> = DType::kComplex64;
template <> inline constexpr DType kDTypeOf<std::complex<double>> = DType::kComplex128;
// clang-format on

template <typename T>
concept Element = kDTypeOf<T> != DType::kUnknown;

using Shape = std::vector<int64_t>;

// A dense row-major array. Copying one takes constant time, and changing one never changes another.
class Tensor {
 public:
  Tensor() = default;
  // Filled with zeros, or empty strings.
  Tensor(DType dtype, const Shape& shape)
      : handle_(detail::Make<FritTensor>(frit_tensor_create, static_cast<FritDType>(dtype),
                                         shape.data(), shape.size())) {}
  Tensor(const Tensor& other) : Tensor(CopyOf(other.handle())) {}
  Tensor(Tensor&&) = default;
  Tensor& operator=(Tensor other) noexcept {
    handle_.swap(other.handle_);
    return *this;
  }

  template <Element T>
  static Tensor Of(const Shape& shape, const std::vector<T>& values) {
    Tensor tensor(kDTypeOf<T>, shape);
    tensor.RequireSize(values.size());
    std::copy(values.begin(), values.end(), tensor.mutable_values<T>().begin());
    return tensor;
  }
  template <Element T>
  static Tensor Scalar(T value) {
    return Of<T>({}, {value});
  }
  static Tensor OfStrings(const Shape& shape, const std::vector<std::string>& values) {
    Tensor tensor(DType::kString, shape);
    tensor.RequireSize(values.size());
    for (size_t i = 0; i < values.size(); ++i) tensor.set_string(i, values[i]);
    return tensor;
  }
  // Over the caller's memory, such as a std::vector's, with no copy. The memory must outlive the
  // tensor and its copies, and may change between runs.
  template <std::ranges::contiguous_range Values>
    requires Element<std::ranges::range_value_t<Values>> && std::ranges::borrowed_range<Values>
  static Tensor View(const Shape& shape, Values&& values) {
    using T = std::ranges::range_value_t<Values>;
    return Adopt(detail::Make<FritTensor>(frit_tensor_borrow, static_cast<FritDType>(kDTypeOf<T>),
                                          shape.data(), shape.size(), std::ranges::data(values),
                                          std::ranges::size(values) * sizeof(T), nullptr, nullptr));
  }

  DType dtype() const { return static_cast<DType>(frit_tensor_dtype(handle())); }
  Shape shape() const {
    const int64_t* extents = frit_tensor_shape(handle());
    return {extents, extents + frit_tensor_rank(handle())};
  }
  size_t size() const { return frit_tensor_size(handle()); }

  // These throw unless T is the element type.
  template <Element T>
  std::span<const T> values() const {
    RequireType(kDTypeOf<T>);
    return {static_cast<const T*>(frit_tensor_data(handle())), size()};
  }
  template <Element T>
  std::span<T> mutable_values() {
    RequireType(kDTypeOf<T>);
    return {static_cast<T*>(detail::Make<void>(frit_tensor_mutable_data, handle_.get())), size()};
  }
  template <Element T>
  T scalar() const {
    RequireSize(1);
    return values<T>()[0];
  }
  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(frit_tensor_data(handle())),
            frit_tensor_byte_size(handle())};
  }
  std::span<std::byte> mutable_bytes() {
    void* data = detail::Make<void>(frit_tensor_mutable_data, handle_.get());
    return {static_cast<std::byte*>(data), frit_tensor_byte_size(handle())};
  }

  std::string_view string(size_t index) const {
    const char* bytes = nullptr;
    size_t length = 0;
    detail::Check(frit_tensor_get_string(handle(), index, &bytes, &length));
    return {bytes, length};
  }
  void set_string(size_t index, std::string_view value) {
    detail::Check(frit_tensor_set_string(handle_.get(), index, value.data(), value.size()));
  }

  // To and from the C API.
  const FritTensor* handle() const { return handle_.get(); }
  static Tensor Adopt(FritTensor* handle) {
    Tensor tensor;
    tensor.handle_.reset(handle);
    return tensor;
  }
  static Tensor CopyOf(const FritTensor* handle) {
    return Adopt(handle ? detail::Make<FritTensor>(frit_tensor_copy, handle) : nullptr);
  }

 private:
  struct Free {
    void operator()(FritTensor* tensor) const { frit_tensor_free(tensor); }
  };

  void RequireType(DType wanted) const {
    if (dtype() == wanted) return;
    throw Error(FRIT_INVALID_ARGUMENT,
                std::string("the tensor holds ") + Name(dtype()) + ", not " + Name(wanted));
  }
  void RequireSize(size_t wanted) const {
    if (size() == wanted) return;
    throw Error(FRIT_INVALID_ARGUMENT, "the tensor has " + std::to_string(size()) +
                                           " elements, not " + std::to_string(wanted));
  }

  std::unique_ptr<FritTensor, Free> handle_;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

namespace detail {

using TensorMap = std::unique_ptr<FritTensorMap, void (*)(FritTensorMap*)>;

// Frees the map.
inline Tensors FromC(FritTensorMap* handle) {
  const TensorMap map(handle, frit_tensor_map_free);
  Tensors arrays;
  for (size_t i = 0; i < frit_tensor_map_size(handle); ++i) {
    arrays[frit_tensor_map_name(handle, i)] = Tensor::CopyOf(frit_tensor_map_tensor(handle, i));
  }
  return arrays;
}

inline TensorMap ToC(const Tensors& arrays) {
  TensorMap map(Make<FritTensorMap>(frit_tensor_map_create), frit_tensor_map_free);
  for (const auto& [name, array] : arrays) {
    Check(frit_tensor_map_set(map.get(), name.c_str(), array.handle()));
  }
  return map;
}

}  // namespace detail

inline Tensors ReadNpz(const std::string& path) {
  return detail::FromC(detail::Make<FritTensorMap>(frit_npz_read, path.c_str()));
}

inline void WriteNpz(const std::string& path, const Tensors& arrays) {
  detail::Check(frit_npz_write(path.c_str(), detail::ToC(arrays).get()));
}

}  // namespace v1
}  // namespace frit
