#include "codegen/backends/cpu/multipliers.h"

namespace frit::cpu {
namespace {

bool HasVnni(const Target& target) {
  return target.IsX86() && target.HasFeature(target.vector_bytes == 64 ? "avx512vnni" : "avxvnni");
}

}  // namespace

Multiplier MultiplierFor(DType lhs, DType rhs, const Target& target) {
  using enum Multiplier;
  if (TermsPerLane(lhs) == 1) return kPlain;
  if (lhs == DType::kBFloat16) {
    // On Intel's cores it is no quicker than the two multiply-adds that it replaces.
    const bool gains = target.vector_bytes == 64 && target.HasFeature("avx512bf16") &&
                       target.processor.starts_with("znver");
    return rhs == lhs && gains ? kBFloat16 : kNone;
  }
  if (rhs != DType::kInt8) return kNone;
  if (!target.IsX86()) return lhs == rhs && target.HasFeature("dotprod") ? kSignedBytes : kNone;
  const bool has_avx2 = target.HasFeature("avx2");
  if (lhs == DType::kInt16) return has_avx2 || target.vector_bytes == 16 ? kShorts : kNone;
  if (lhs != DType::kUInt8 || !has_avx2) return kNone;
  return HasVnni(target) ? kMixedBytes : kSmallBytes;
}

DType LeftTypeForBytes(bool has_small_weights, const Target& target) {
  for (const DType lhs : {DType::kUInt8, DType::kInt8, DType::kInt16}) {
    const Multiplier multiplier = MultiplierFor(lhs, DType::kInt8, target);
    if (multiplier != Multiplier::kNone &&
        (multiplier != Multiplier::kSmallBytes || has_small_weights))
      return lhs;
  }
  return DType::kInt32;
}

int ScratchRegisters(Multiplier multiplier, DType sum, const Target& target) {
  switch (multiplier) {
    case Multiplier::kPlain: return target.has_fma && IsFloat(sum) ? 0 : 1;
    case Multiplier::kShorts: return 1;
    case Multiplier::kSmallBytes: return 2;
    default: return 0;
  }
}

}  // namespace frit::cpu
