#pragma once

#include "codegen/target/target.h"
#include "runtime/tensor/dtype.h"

// The instructions that a product's tile can multiply with. Each gives a 32-bit lane the sum of as
// many terms as there are left factors in 32 bits.
namespace frit::cpu {

enum class Multiplier : uint8_t {
  kNone,
  kPlain,        // One term. A narrow right factor is widened in its register.
  kMixedBytes,   // u8 by i8: VNNI.
  kSmallBytes,   // The same with AVX2, which would saturate beyond kMostSmallWeight.
  kSignedBytes,  // i8 by i8: NEON's sdot.
  kShorts,       // i16 by i8, widened likewise: any x86-64.
  kBFloat16,     // AVX-512 BF16.
};

inline constexpr int kMostSmallWeight = 64;

Multiplier MultiplierFor(DType lhs, DType rhs, const Target& target);

// The type that bytes should have, to be multiplied quickly and exactly by i8 on their right.
DType LeftTypeForBytes(bool has_small_weights, const Target& target);

inline int TermsPerLane(DType lhs) { return ByteWidth(lhs) < 4 ? 4 / ByteWidth(lhs) : 1; }

// What it needs beside the sums and the factors.
int ScratchRegisters(Multiplier multiplier, DType sum, const Target& target);

}  // namespace frit::cpu
