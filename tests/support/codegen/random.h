#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <utility>

namespace frit {

// Seeded choices that are the same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  // Both ends are included.
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(Bits() % (high - low + 1));
  }
  bool OneIn(int64_t n) { return Between(1, n) == 1; }
  double Uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53;
  }

  template <typename T>
  T Among(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }
  template <typename Container>
  void Shuffle(Container& items) {
    for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[Between(0, i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace frit
