#include "runtime/files/crc32c.h"

#include <array>
#include <cstring>

namespace frit {
namespace {

constexpr std::array<uint32_t, 256> kByteTable = [] {
  std::array<uint32_t, 256> table = {};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t state = byte;
    for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) * 0x82f63b78);
    table[byte] = state;
  }
  return table;
}();

#ifdef __x86_64__
// Leaves the last few bytes.
__attribute__((target("sse4.2"))) uint32_t ConsumeWords(uint32_t state, absl::string_view& bytes) {
  uint64_t wide = state;
  const char* next = bytes.data();
  for (const char* end = next + bytes.size() / 8 * 8; next != end; next += 8) {
    uint64_t word = 0;
    std::memcpy(&word, next, sizeof(word));
    wide = __builtin_ia32_crc32di(wide, word);
  }
  bytes.remove_prefix(next - bytes.data());
  return static_cast<uint32_t>(wide);
}
#endif

}  // namespace

uint32_t Crc32c(absl::string_view bytes, uint32_t previous) {
  uint32_t state = ~previous;
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) state = ConsumeWords(state, bytes);
#endif
  for (const char byte : bytes) state = (state >> 8) ^ kByteTable[(state ^ byte) & 0xff];
  return ~state;
}

}  // namespace frit
