#pragma once

#include <cstdint>

#include "codegen/ir/extent.h"
#include "codegen/target/target.h"

namespace frit::cpu {

// How a product's tiles get at a right operand that changes, and whose rows are contiguous.
enum class Packing : uint8_t {
  kNone,      // They read it where it lies.
  kOnTheWay,  // The first strip to read a block also stores it on the stack, for the others.
  kFirst,     // A step of its own packs it all.
};

// Of one block, on the stack.
inline constexpr int64_t kMaxPackedBytes = int64_t{256} << 10;

struct StridedProduct {
  DType dtype;
  Extent rows;
  Extent columns;
  Extent depth;
  Extent stride;  // Of the right operand, from one term to the next.
};

// The layout pass and the schedule both ask.
Packing ChoosePacking(const StridedProduct& product, const Target& target);

}  // namespace frit::cpu
