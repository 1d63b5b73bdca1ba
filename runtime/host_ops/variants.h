#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// What variant tensors hold.

struct TensorList final : VariantValue {
  static constexpr const char* kKind = "tensor list";

  DType dtype = DType::kInvalid;
  PartialShape element_shape;
  int64_t max_size = -1;         // Negative for no limit.
  std::vector<Tensor> elements;  // One that was never set is not valid(), and reads as zeros.
};

// As list ops take and give it: a vector of extents, or for an unknown rank the scalar -1.
absl::StatusOr<PartialShape> ElementShapeFromTensor(const Tensor& tensor);
Tensor ElementShapeToTensor(const PartialShape& shape, DType dtype);

struct OptionalValue final : VariantValue {
  static constexpr const char* kKind = "optional";

  std::optional<std::vector<Tensor>> components;
};

template <typename T>
Tensor ToVariant(T value) {
  return Tensor::Scalar<Variant>(std::make_shared<T>(std::move(value)));
}

// Null unless the tensor is one variant that holds a T.
template <typename T>
const T* FindVariant(const Tensor& tensor) {
  if (tensor.dtype() != DType::kVariant || tensor.size() != 1) return nullptr;
  return dynamic_cast<const T*>(tensor.elements<Variant>()[0].get());
}

template <typename T>
absl::StatusOr<const T*> FromVariant(const Tensor& tensor) {
  if (const T* value = FindVariant<T>(tensor)) return value;
  return absl::InvalidArgumentError(std::string("expected a variant that holds one ") + T::kKind);
}

// AddN and ZerosLike, which gradients apply to lists and optionals as they do to numbers. These
// take either.
absl::StatusOr<Tensor> AddValues(const Tensor& a, const Tensor& b);
absl::StatusOr<Tensor> ZerosLikeValue(const Tensor& value);

}  // namespace frit
