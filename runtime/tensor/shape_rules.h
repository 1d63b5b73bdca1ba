#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

// The functions of shape.h, for any kind of integer: the compiler has one of its own.

namespace frit {

// Leaves room to multiply by any element's width.
inline constexpr int64_t kMaxCountedElements = int64_t{1} << 56;

template <typename Integer>
std::optional<Integer> CheckedProduct(std::span<const Integer> shape) {
  Integer product = 1;
  bool is_empty = false;
  for (const Integer extent : shape) {
    if (extent < 0 || extent > kMaxCountedElements / product) return std::nullopt;
    if (extent > 0) {
      product *= extent;
    } else {
      is_empty = true;
    }
  }
  return is_empty ? Integer{0} : product;
}

template <typename List>
List StridesOf(std::span<const typename List::value_type> shape) {
  List strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

template <typename List>
std::optional<List> CommonShapeOf(std::span<const typename List::value_type> a,
                                  std::span<const typename List::value_type> b) {
  if (a.size() < b.size()) std::swap(a, b);
  List result(a.begin(), a.end());
  for (size_t i = 0; i < b.size(); ++i) {
    auto& extent = result[a.size() - b.size() + i];
    if (extent == 1) {
      extent = b[i];
    } else if (b[i] != 1 && b[i] != extent) {
      return std::nullopt;
    }
  }
  return result;
}

}  // namespace frit
