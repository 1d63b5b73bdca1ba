#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>

#include "jit/aot/runtime/instance.h"

namespace frit::aot {

// The elements of float16 and bfloat16 tensors.
struct Float16Bits {
  uint16_t bits;
};
struct BFloat16Bits {
  uint16_t bits;
};

// Of a dense, row-major tensor.
template <size_t kRank>
struct Extents {
  std::array<int64_t, kRank> shape;
  size_t size;  // In elements.
};

// What every generated class has. An object has its own variables, and is not thread-safe.
template <typename Generated>
class Compiled {
 public:
  // Names one of this model's variables.
  template <typename T, size_t kRank>
  struct Variable : Extents<kRank> {
    size_t index;
  };

  // Valid until the next Run, Set or Bind.
  template <typename T, size_t kRank>
  std::span<const T> Get(const Variable<T, kRank>& variable) const {
    return {reinterpret_cast<const T*>(instance_->Get(variable.index).data()), variable.size};
  }

  // Copies the value.
  template <typename T, size_t kRank>
  Status Set(const Variable<T, kRank>& variable, std::span<const std::type_identity_t<T>> value) {
    return instance_->Set(variable.index, std::as_bytes(value));
  }

  // From now on the variable is what `memory` holds, and runs update it there. After writing to
  // that memory yourself, bind it again: a model keeps packed copies of what it only reads.
  template <typename T, size_t kRank>
  Status Bind(const Variable<T, kRank>& variable, std::span<std::type_identity_t<T>> memory) {
    return instance_->Bind(variable.index, std::as_writable_bytes(memory));
  }

 protected:
  Compiled(const std::byte* data, const cpu::KernelFunction* kernels, const Options& options)
      : instance_(std::make_unique<Instance>(data, kernels, options)) {}

  Status Invoke(std::initializer_list<Instance::Bytes> arguments,
                std::initializer_list<Instance::WritableBytes> results) {
    return instance_->Run({arguments.begin(), arguments.size()}, {results.begin(), results.size()});
  }

 private:
  std::unique_ptr<Instance> instance_;
};

}  // namespace frit::aot
