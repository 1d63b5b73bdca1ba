#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "runtime/tensor/half.h"
#include "tests/driver_double/ptx_syntax.h"

namespace frit::driver_double {

// Converts between a register's bits and double. Sums, products, quotients and square roots of
// narrower floats come out correctly rounded by way of double.
struct FloatCodec {
  double Read(uint64_t raw) const {
    if (type.bits == 32) {
      const uint32_t kept = type.kind == Type::kTensorFloat ? ~0x1fffU : ~0U;
      return std::bit_cast<float>(Flush(static_cast<uint32_t>(raw) & kept));
    }
    if (type.bits == 64) return std::bit_cast<double>(raw);
    const auto narrow = static_cast<uint16_t>(raw);
    return type.kind == Type::kBFloat ? static_cast<float>(std::bit_cast<BFloat16>(narrow))
                                      : static_cast<float>(std::bit_cast<Float16>(narrow));
  }

  uint64_t Write(double value) const {
    if (type.bits == 64) return std::bit_cast<uint64_t>(value);
    if (std::isnan(value)) return (uint64_t{1} << (type.bits - 1)) - 1;
    const auto single = static_cast<float>(value);
    if (type.bits == 32) return Flush(std::bit_cast<uint32_t>(single));
    return type.kind == Type::kBFloat ? BFloat16(single).bits : Float16(single).bits;
  }

  uint32_t Flush(uint32_t bits) const {
    return flushes && (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits;
  }

  Type type;
  bool flushes = false;  // The denormals of f32.
};

}  // namespace frit::driver_double
