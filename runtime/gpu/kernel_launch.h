#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/gpu/driver.h"

namespace frit {

struct LaunchShape {
  std::array<uint32_t, 3> blocks = {1, 1, 1};
  std::array<uint32_t, 3> threads = {1, 1, 1};  // Per block.
  uint32_t dynamic_shared_bytes = 0;

  bool operator==(const LaunchShape&) const = default;
};

// A kernel's parameters, laid out as the members of a struct, in the form that the driver takes.
class PackedParameters {
 public:
  explicit PackedParameters(std::span<const std::byte> bytes)
      : size_(bytes.size()),
        list_{cuda::AsPointer(cuda::kLaunchParameterBuffer), const_cast<std::byte*>(bytes.data()),
              cuda::AsPointer(cuda::kLaunchParameterSize), &size_, nullptr} {}
  PackedParameters(const PackedParameters&) = delete;
  PackedParameters& operator=(const PackedParameters&) = delete;

  void** list() { return size_ == 0 ? nullptr : list_.data(); }

 private:
  size_t size_;
  std::array<void*, 5> list_;
};

}  // namespace frit
