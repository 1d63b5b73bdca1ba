#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace frit {

enum class Arithmetic : uint8_t {
  kGiven,  // An input, or a number that is always the same.
  kCall,
  kAdd,
  kSub,
  kMul,
  kDiv,  // As in the IR, which cannot trap.
  kRem,
  kLeast,
  kGreatest,
  kGcd,
  kLess,
  kEqual,
  // These give or take the bits of doubles.
  kToReal,
  kRealAdd,
  kRealSub,
  kRealMul,
  kRealDiv,
  kRealGreatest,
  kRealLess,
};

// Returns whether `result` is right, and not wrapped.
[[gnu::always_inline]] constexpr bool Calculate(Arithmetic op, int64_t a, int64_t b,
                                                int64_t& result) {
  const auto x = std::bit_cast<double>(a);
  const auto y = std::bit_cast<double>(b);
  switch (op) {
    using enum Arithmetic;
    case kAdd: return !__builtin_add_overflow(a, b, &result);
    case kSub: return !__builtin_sub_overflow(a, b, &result);
    case kMul: return !__builtin_mul_overflow(a, b, &result);
    case kDiv:
      if (b == -1) return !__builtin_sub_overflow(0, a, &result);
      result = b == 0 ? 0 : a / b;
      break;
    case kRem: result = b == 0 || b == -1 ? 0 : a % b; break;
    case kLeast: result = std::min(a, b); break;
    case kGreatest: result = std::max(a, b); break;
    case kGcd: result = std::gcd(a, b); break;
    case kLess: result = int64_t{a < b}; break;
    case kEqual: result = int64_t{a == b}; break;
    case kToReal: result = std::bit_cast<int64_t>(static_cast<double>(a)); break;
    case kRealAdd: result = std::bit_cast<int64_t>(x + y); break;
    case kRealSub: result = std::bit_cast<int64_t>(x - y); break;
    case kRealMul: result = std::bit_cast<int64_t>(x * y); break;
    case kRealDiv: result = std::bit_cast<int64_t>(x / y); break;
    case kRealGreatest: result = std::bit_cast<int64_t>(std::max(x, y)); break;
    case kRealLess: result = int64_t{x < y}; break;
    default: break;
  }
  return true;
}

// All that one compilation worked out from some of its sizes, and what its decisions relied on. See
// extent.h. Thread-safe.
class Formulas {
 public:
  // Any pure function that no numbers can make fail. Its `detail` is always the same.
  using Call = int64_t (*)(int64_t a, int64_t b, int detail);

  // The value of each formula, by its number. Returns false if, given these inputs, the compiler
  // might have decided something otherwise.
  bool Evaluate(std::span<const int64_t> inputs, std::vector<int64_t>& values) const;

  size_t size() const { return formulas_.size(); }

 private:
  friend class Trace;

  struct Formula {
    Arithmetic op = Arithmetic::kGiven;
    int a = 0;  // Earlier formulas.
    int b = 0;
    int detail = 0;
    Call call = nullptr;
    // The guard: every decision that read it is the same within these bounds.
    int64_t low = INT64_MIN;
    int64_t high = INT64_MAX;
  };

  // The first stands for none, and the inputs follow it.
  std::vector<Formula> formulas_{{.low = 0, .high = 0}};
};

// What stands in a text for a formula's value.
std::string Placeholder(int formula);
std::string FillPlaceholders(const std::string& text, std::span<const int64_t> values);

}  // namespace frit
