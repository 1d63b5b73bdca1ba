#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

#include <sys/auxv.h>

namespace frit::aot {

#if defined(__x86_64__)
// Bit `bit` of eax, ebx, ecx or edx. The compilers' own tests differ in which names they know.
inline bool CpuidSays(uint32_t leaf, uint32_t subleaf, char which, int bit) {
  const auto ask = [](uint32_t a, uint32_t c) {
    std::array<uint32_t, 4> out{};
    __asm__("cpuid" : "=a"(out[0]), "=b"(out[1]), "=c"(out[2]), "=d"(out[3]) : "a"(a), "c"(c));
    return out;
  };
  const uint32_t highest_leaf = ask(leaf & 0x80000000, 0)[0];
  return leaf <= highest_leaf && (ask(leaf, subleaf)[which - 'a'] >> bit & 1) != 0;
}
#endif

// The first of `features`, by LLVM's names, that compiled kernels may use and this processor lacks.
inline const char* FindMissingFeature(std::span<const std::string> features) {
  struct Feature {
    const char* name;
    bool is_present;
  };
#if defined(__x86_64__)
  __builtin_cpu_init();
  // The two that add registers also need the system to save those.
  static const Feature kKnown[] = {
      {"sse4.2", CpuidSays(1, 0, 'c', 20)},
      {"avx", static_cast<bool>(__builtin_cpu_supports("avx"))},
      {"avx2", CpuidSays(7, 0, 'b', 5)},
      {"fma", CpuidSays(1, 0, 'c', 12)},
      {"f16c", CpuidSays(1, 0, 'c', 29)},
      {"bmi2", CpuidSays(7, 0, 'b', 8)},
      {"avx512f", static_cast<bool>(__builtin_cpu_supports("avx512f"))},
      {"avx512bw", CpuidSays(7, 0, 'b', 30)},
      {"avx512dq", CpuidSays(7, 0, 'b', 17)},
      {"avx512vl", CpuidSays(7, 0, 'b', 31)},
      {"avx512vbmi", CpuidSays(7, 0, 'c', 1)},
      {"avx512vbmi2", CpuidSays(7, 0, 'c', 6)},
      {"avx512vnni", CpuidSays(7, 0, 'c', 11)},
      {"avx512bitalg", CpuidSays(7, 0, 'c', 12)},
      {"avx512vpopcntdq", CpuidSays(7, 0, 'c', 14)},
      {"avx512ifma", CpuidSays(7, 0, 'b', 21)},
      {"avx512bf16", CpuidSays(7, 1, 'a', 5)},
      {"avx512fp16", CpuidSays(7, 0, 'd', 23)},
      {"avxvnni", CpuidSays(7, 1, 'a', 4)},
      {"avxifma", CpuidSays(7, 1, 'a', 23)},
      {"avxneconvert", CpuidSays(7, 1, 'd', 5)},
      {"gfni", CpuidSays(7, 0, 'c', 8)},
      {"sse4a", CpuidSays(0x80000001, 0, 'c', 6)}};
#else
  const auto has = [](int bit) { return (getauxval(AT_HWCAP) >> bit & 1) != 0; };
  static const Feature kKnown[] = {{"fullfp16", has(10)}, {"dotprod", has(20)}, {"sve", has(22)}};
#endif
  for (const Feature& feature : kKnown) {
    if (!feature.is_present && std::ranges::count(features, feature.name) > 0) return feature.name;
  }
  return nullptr;
}

}  // namespace frit::aot
