#pragma once

#include <bit>
#include <cstdint>

namespace frit {

// The 16-bit floats are storage formats: arithmetic widens to float, and rounds back to nearest,
// ties to even.

struct Float16 {
  Float16() = default;
  explicit Float16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = wide & 0x7fffffff;
    uint32_t narrow = 0;
    if (magnitude > 0x7f800000) {
      narrow = 0x7e00;
    } else if (magnitude >= 0x47800000) {
      narrow = 0x7c00;
    } else if (magnitude < 0x38800000) {
      // Adding one half leaves the denormal's digits, rounded, in the low bits.
      narrow = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
    } else {
      narrow = (magnitude - 0x38000000 + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(narrow | ((wide >> 16) & 0x8000));
  }
  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7fffU;
    uint32_t wide = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
    if (magnitude < 0x400) wide = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
  }

  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    bits = static_cast<uint16_t>(is_nan ? (wide >> 16) | 0x40
                                        : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16);
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

}  // namespace frit
