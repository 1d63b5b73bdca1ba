#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/program/script.h"

namespace frit::aot {

// All that a library says of its model, beside the kernels. An `offset` is into the library's data.
struct Library {
  // An argument, a result or a variable.
  struct Port {
    std::string name;
    int64_t bytes = 0;
    int source = -1;  // Its register, if it has one.
    // Of a variable's first value, or of the one value that an argument may have. Negative if none.
    int64_t offset = -1;
    int successor = -1;        // The register of a variable's new value.
    bool is_unseeded = false;  // The variable is a random op's counter and key.
  };

  std::vector<std::string> features;  // What the processor must have.
  Script script;
  int kernel_count = 0;
  // For each output of the plan that ends the script: a result whose memory it is to take, or -1.
  int final_plan = -1;
  std::vector<int> destinations;
  std::vector<int64_t> constant_offsets;
  std::vector<Port> arguments;
  std::vector<Port> results;
  std::vector<Port> variables;
};

// Becomes a value of whichever type it is asked for, by reading what DataWriter stored. The bytes
// need no version, because a library links only with the runtime that it was written with.
class DescriptionReader {
 public:
  explicit DescriptionReader(const std::byte*& next) : next_(next) {}

  template <typename T>
  operator T() const {
    if constexpr (std::is_scalar_v<T>) {
      T value;
      std::memcpy(&value, std::exchange(next_, next_ + sizeof(T)), sizeof(T));
      return value;
    } else if constexpr (std::is_aggregate_v<T>) {
      return Fields<T>();
    } else {
      T elements;
      const uint64_t size = *this;
      elements.reserve(size);
      for (uint64_t i = 0; i < size; ++i) elements.push_back(operator typename T::value_type());
      return elements;
    }
  }

 private:
  // One reader for each field. Braces evaluate them in order.
  template <typename T, typename... Readers>
  T Fields(const Readers&... readers) const {
    if constexpr (requires(const DescriptionReader& another) { T{readers..., another}; }) {
      return Fields<T>(readers..., *this);
    } else {
      return T{readers...};
    }
  }

  const std::byte*& next_;
};

// A library's data starts with the offset of its description.
template <typename Description>
Description ReadDescription(const std::byte* data) {
  const std::byte* next = data;
  const int64_t offset = DescriptionReader(next);
  next = data + offset;
  return DescriptionReader(next);
}

}  // namespace frit::aot
