#pragma once

#include <cstdint>
#include <vector>

#include "codegen/ir/builder.h"

namespace frit::ir {

// Says where a value's last bit can be seen. floor(49 / 49) is 1, but floor(49 * (1 / 49)) is 0,
// and acos(255 * (1 / 127.5) - 1) is NaN. Every pass that rounds differently from the graph asks.
class RoundingSensitivity {
 public:
  explicit RoundingSensitivity(const Function& function);

  // Whether it must have the very bits that the graph's own ops would give it.
  bool Matters(const Instruction& value) const {
    return scrutiny_[value.id] >= Scrutiny::kDirect || MayBeExact(value);
  }

  // Whether every implementation may agree on it, and something could tell if ours did not.
  bool MayBeExact(const Instruction& value) const {
    return scrutiny_[value.id] != Scrutiny::kNone && !is_approximate_[value.id];
  }

  // Whether it is rounded to a whole number, after nothing but correctly rounded arithmetic.
  bool IsRounded(const Instruction& value) const {
    return scrutiny_[value.id] == Scrutiny::kRounded;
  }

 private:
  // How closely the closest of the things that a value reaches looks at it.
  enum class Scrutiny : uint8_t {
    kNone,
    kReturned,  // The caller may do anything with it.
    kIndirect,  // As the next two, but through a product or a function that blurs last bits.
    kDirect,    // A comparison, or the edge of a function's domain.
    kRounded,
  };

  // What `user` asks of its operand, beside passing on what is asked of itself.
  static Scrutiny OwnScrutiny(const Instruction& user, int operand,
                              const std::vector<bool>& is_nonnegative);

  // Both by id.
  std::vector<Scrutiny> scrutiny_;
  std::vector<bool> is_approximate_;  // Implementations differ in it anyway.
};

// A scalar that says whether `x` is made of small whole numbers or short binary fractions, as a
// filter that counts or blurs is, and no trained one. Sums of their products are often exact.
Value IsCoarse(Value x);

}  // namespace frit::ir
