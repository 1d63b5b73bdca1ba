#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "runtime/tensor/tensor.h"

namespace frit {

static_assert(std::endian::native == std::endian::little, "the formats assume little-endian hosts");

// Each Take function consumes the front of `bytes`, and gives nothing if there is too little.

inline std::optional<absl::string_view> TakeBytes(absl::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) return std::nullopt;
  const absl::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return front;
}

template <typename T>
std::optional<T> TakeFixed(absl::string_view& bytes) {
  const std::optional<absl::string_view> front = TakeBytes(bytes, sizeof(T));
  if (!front) return std::nullopt;
  T value;
  std::memcpy(&value, front->data(), sizeof(T));
  return value;
}

template <typename T>
void AppendFixed(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

// Seven bits to a byte, low bits first.
std::optional<uint64_t> TakeVarint(absl::string_view& bytes);
void AppendVarint(std::string& bytes, uint64_t value);

// The elements of a plain host tensor.
inline absl::string_view RawBytes(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), static_cast<size_t>(tensor.byte_size())};
}

// Makes raw bytes from a file into valid elements: swaps them if they are big-endian, and turns
// each bool into 0 or 1.
void NormalizeElements(Tensor& tensor, bool big_endian);

}  // namespace frit
