#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace frit {

// Rounds to nearest and flushes denormals to zero on this thread while it lives, as TensorFlow's
// workers do. Without it, results would depend on which thread computed them.
class ScopedFloatMode {
 public:
  ScopedFloatMode() : saved_(Get()) {
    if (Wanted() != saved_) Set(Wanted());
  }
  ~ScopedFloatMode() {
    if (Wanted() != saved_) Set(saved_);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

 private:
  uint64_t Wanted() const { return (saved_ & ~kRoundingBits) | kFlushBits; }

#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 0x8040;
  static constexpr uint64_t kRoundingBits = 0x6000;
  static uint64_t Get() { return _mm_getcsr(); }
  static void Set(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlushBits = uint64_t{1} << 24;
  static constexpr uint64_t kRoundingBits = uint64_t{3} << 22;
  static uint64_t Get() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Frit runs on x86-64 and AArch64"
#endif

  uint64_t saved_;
};

}  // namespace frit
