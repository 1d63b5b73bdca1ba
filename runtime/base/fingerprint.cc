#include "runtime/base/fingerprint.h"

#include <bit>
#include <cstring>
#include <utility>

namespace frit {
namespace {

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;

template <typename Word = uint64_t>
uint64_t LoadWord(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

uint64_t FoldHighBits(uint64_t value) { return value ^ (value >> 47); }

uint64_t MixPair(uint64_t u, uint64_t v, uint64_t factor) {
  return FoldHighBits((v ^ FoldHighBits((u ^ v) * factor)) * factor) * factor;
}

uint64_t FingerprintOfUpTo16(const char* s, uint64_t size) {
  const uint64_t factor = kPrime2 + 2 * size;
  if (size >= 8) {
    const uint64_t a = LoadWord(s) + kPrime2;
    const uint64_t b = LoadWord(s + size - 8);
    return MixPair(std::rotr(b, 37) * factor + a, (std::rotr(a, 25) + b) * factor, factor);
  }
  if (size >= 4) {
    return MixPair(size + (LoadWord<uint32_t>(s) << 3), LoadWord<uint32_t>(s + size - 4), factor);
  }
  if (size == 0) return kPrime2;
  const uint64_t y = LoadWord<uint8_t>(s) + (LoadWord<uint8_t>(s + size / 2) << 8);
  const uint64_t z = size + (LoadWord<uint8_t>(s + size - 1) << 2);
  return FoldHighBits(y * kPrime2 ^ z * kPrime0) * kPrime2;
}

uint64_t FingerprintOfUpTo64(const char* s, uint64_t size) {
  const uint64_t factor = kPrime2 + 2 * size;
  const uint64_t a = LoadWord(s) * (size <= 32 ? kPrime1 : kPrime2);
  const uint64_t b = LoadWord(s + 8);
  const uint64_t c = LoadWord(s + size - 8) * factor;
  const uint64_t y = std::rotr(a + b, 43) + std::rotr(c, 30) + LoadWord(s + size - 16) * kPrime2;
  const uint64_t z = MixPair(y, a + std::rotr(b + kPrime2, 18) + c, factor);
  if (size <= 32) return z;
  const uint64_t e = LoadWord(s + 16) * factor;
  const uint64_t f = LoadWord(s + 24);
  const uint64_t g = (y + LoadWord(s + size - 32)) * factor;
  const uint64_t h = (z + LoadWord(s + size - 24)) * factor;
  return MixPair(std::rotr(e + f, 43) + std::rotr(g, 30) + h, e + std::rotr(f + a, 18) + g, factor);
}

std::pair<uint64_t, uint64_t> MixHalfBlock(const char* s, uint64_t a, uint64_t b) {
  const uint64_t start = a + LoadWord(s);
  const uint64_t sum = start + LoadWord(s + 8) + LoadWord(s + 16);
  const uint64_t last = LoadWord(s + 24);
  return {sum + last, std::rotr(b + start + last, 21) + std::rotr(sum, 44) + start};
}

uint64_t FingerprintOfBlocks(const char* s, uint64_t size) {
  constexpr uint64_t kSeed = 81;
  uint64_t x = kSeed * kPrime2 + LoadWord(s);
  uint64_t y = kSeed * kPrime1 + 113;
  uint64_t z = FoldHighBits(y * kPrime2 + 113) * kPrime2;
  std::pair<uint64_t, uint64_t> v;
  std::pair<uint64_t, uint64_t> w;
  const auto absorb = [&](const char* block, uint64_t factor, uint64_t weight) {
    x = (std::rotr(x + y + v.first + LoadWord(block + 8), 37) * factor) ^ (w.second * weight);
    y = std::rotr(y + v.second + LoadWord(block + 48), 42) * factor + v.first * weight +
        LoadWord(block + 40);
    z = std::rotr(z + w.first, 33) * factor;
    v = MixHalfBlock(block, v.second * factor, x + w.first);
    w = MixHalfBlock(block + 32, z + w.second, y + LoadWord(block + 16));
    std::swap(z, x);
  };
  for (uint64_t offset = 0; offset + 64 < size; offset += 64) absorb(s + offset, kPrime1, 1);

  // The last block overlaps the one before it.
  const uint64_t factor = kPrime1 + 2 * (z & 0xff);
  w.first += (size - 1) % 64;
  v.first += w.first;
  w.first += v.first;
  absorb(s + size - 64, factor, 9);
  return MixPair(MixPair(v.first, w.first, factor) + FoldHighBits(y) * kPrime0 + z,
                 MixPair(v.second, w.second, factor) + x, factor);
}

}  // namespace

uint64_t Fingerprint64(std::string_view bytes) {
  if (bytes.size() <= 16) return FingerprintOfUpTo16(bytes.data(), bytes.size());
  if (bytes.size() <= 64) return FingerprintOfUpTo64(bytes.data(), bytes.size());
  return FingerprintOfBlocks(bytes.data(), bytes.size());
}

}  // namespace frit
