#pragma once

#include <boost/pfr/core.hpp>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "jit/aot/runtime/library.h"
#include "runtime/tensor/tensor.h"

namespace frit::aot {

// Lays out the bytes that ReadDescription reads: tensors, and then what describes them.
class DataWriter {
 public:
  // Returns its offset. Tensors that share memory are stored once.
  int64_t Add(const Tensor& tensor) {
    const int64_t offset = RoundUp(std::ssize(bytes_), kBufferAlignment);
    const auto [entry, is_new] = offsets_.try_emplace({tensor.data(), tensor.byte_size()}, offset);
    if (!is_new) return entry->second;
    kept_.push_back(tensor);
    bytes_.resize(offset);
    bytes_.append(static_cast<const char*>(tensor.data()), tensor.byte_size());
    return offset;
  }

  template <typename Description>
  std::string Finish(const Description& description) && {
    const int64_t offset = std::ssize(bytes_);
    std::memcpy(bytes_.data(), &offset, sizeof(offset));
    Append(description);
    return std::move(bytes_);
  }

 private:
  template <typename T>
  void Append(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else if constexpr (std::is_aggregate_v<T>) {
      boost::pfr::for_each_field(value, [&](const auto& field) { Append(field); });
    } else {
      Append(uint64_t{value.size()});
      for (const auto& element : value) Append(element);
    }
  }

  std::string bytes_ = std::string(sizeof(int64_t), '\0');
  absl::flat_hash_map<std::pair<const void*, int64_t>, int64_t> offsets_;
  std::vector<Tensor> kept_;  // So that no other tensor gets the same address.
};

}  // namespace frit::aot
