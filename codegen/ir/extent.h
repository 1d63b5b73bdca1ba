#pragma once

#include <concepts>

#include "codegen/ir/formulas.h"

// How one compilation serves a family of shapes.
//
// The compiler holds sizes, strides and offsets as Extents, which behave just as integers do. Under
// a Trace, some of a signature's sizes are inputs, and an extent that comes from them carries its
// formula beside its value. Each comparison then records a guard. Other sizes that pass all the
// guards would have taken the compiler the same way, so their program is that one, with the
// formulas' new values. Tracing never changes a decision, so it is the very program that Compile
// would make.
//
// Code need not know of this to be right: an extent that becomes a plain integer is pinned to its
// value. But each guard makes families smaller, so prefer Least and Greatest to an `if`.

namespace frit {

class Extent {
 public:
  constexpr Extent() = default;
  constexpr Extent(std::integral auto value) : value_(static_cast<int64_t>(value)) {}

  // Both pin it.
  int64_t value() const {
    if (IsTraced()) [[unlikely]]
      Pin();
    return value_;
  }
  operator int64_t() const { return value(); }

  // Nothing that reaches a program may depend on these, but through a guard.
  bool IsTraced() const { return formula_ != 0; }
  int64_t sample() const { return value_; }

  // For the member of its family whose formulas have these values.
  int64_t In(std::span<const int64_t> values) const {
    return IsTraced() ? values[formula_] : value_;
  }

  // If it is traced, a Placeholder.
  std::string ToString() const {
    return IsTraced() ? Placeholder(static_cast<int>(formula_)) : std::to_string(value_);
  }

  [[gnu::always_inline]] static Extent Of(Arithmetic op, Extent a, Extent b) {
    if ((a.formula_ | b.formula_) != 0) [[unlikely]]
      return Traced(op, a, b);
    Calculate(op, a.value_, b.value_, a.value_);
    return a;
  }
  static Extent Of(Formulas::Call call, Extent a, Extent b, int detail = 0);

  static bool AreEqual(Extent a, Extent b) {
    if ((a.formula_ | b.formula_) != 0) [[unlikely]]
      return GuardEqual(a, b);
    return a.value_ == b.value_;
  }
  static bool IsLess(Extent a, Extent b) {
    if ((a.formula_ | b.formula_) != 0) [[unlikely]]
      GuardLess(a, b);
    return a.value_ < b.value_;
  }

  // Under a trace they all collide, since a table would otherwise tell them apart without a guard.
  static bool MayHash();
  template <typename H>
  friend H AbslHashValue(H state, Extent extent) {
    return H::combine(std::move(state), MayHash() ? extent.value_ : 0);
  }

 private:
  friend class Trace;

  void Pin() const;
  static Extent Traced(Arithmetic op, Extent a, Extent b);
  static bool GuardEqual(Extent a, Extent b);
  static void GuardLess(Extent a, Extent b);

  int64_t value_ = 0;
  int64_t formula_ = 0;
};

// Templates are a closer match than the built-in operators, which would pin.
template <typename B, typename A>
concept WithExtent = (std::same_as<A, Extent> && (std::same_as<B, Extent> || std::integral<B>)) ||
                     (std::integral<A> && std::same_as<B, Extent>);

// clang-format off
template <typename A, WithExtent<A> B> Extent operator+(A a, B b) { return Extent::Of(Arithmetic::kAdd, a, b); }
template <typename A, WithExtent<A> B> Extent operator-(A a, B b) { return Extent::Of(Arithmetic::kSub, a, b); }
template <typename A, WithExtent<A> B> Extent operator*(A a, B b) { return Extent::Of(Arithmetic::kMul, a, b); }
template <typename A, WithExtent<A> B> Extent operator/(A a, B b) { return Extent::Of(Arithmetic::kDiv, a, b); }
template <typename A, WithExtent<A> B> Extent operator%(A a, B b) { return Extent::Of(Arithmetic::kRem, a, b); }
template <typename A, WithExtent<A> B> bool operator==(A a, B b) { return Extent::AreEqual(a, b); }
template <typename A, WithExtent<A> B> bool operator!=(A a, B b) { return !Extent::AreEqual(a, b); }
template <typename A, WithExtent<A> B> bool operator<(A a, B b) { return Extent::IsLess(a, b); }
template <typename A, WithExtent<A> B> bool operator>(A a, B b) { return Extent::IsLess(b, a); }
template <typename A, WithExtent<A> B> bool operator<=(A a, B b) { return !Extent::IsLess(b, a); }
template <typename A, WithExtent<A> B> bool operator>=(A a, B b) { return !Extent::IsLess(a, b); }
inline Extent& operator+=(Extent& a, Extent b) { return a = a + b; }
inline Extent& operator-=(Extent& a, Extent b) { return a = a - b; }
inline Extent& operator*=(Extent& a, Extent b) { return a = a * b; }
inline Extent& operator/=(Extent& a, Extent b) { return a = a / b; }
inline Extent operator-(Extent a) { return 0 - a; }
inline Extent& operator++(Extent& a) { return a += 1; }
template <typename A, WithExtent<A> B> Extent CeilDiv(A a, B b) { return (a + b - 1) / b; }
template <typename A, WithExtent<A> B> Extent RoundUp(A a, B b) { return CeilDiv(a, b) * b; }
// clang-format on

// These need no guard.
inline Extent Least(Extent a, Extent b) { return Extent::Of(Arithmetic::kLeast, a, b); }
inline Extent Greatest(Extent a, Extent b) { return Extent::Of(Arithmetic::kGreatest, a, b); }
inline Extent Clamped(Extent x, Extent low, Extent high) { return Least(Greatest(x, low), high); }
inline Extent Magnitude(Extent x) { return Greatest(x, -x); }
inline Extent Gcd(Extent a, Extent b) { return Extent::Of(Arithmetic::kGcd, a, b); }
inline Extent OneIfLess(Extent a, Extent b) { return Extent::Of(Arithmetic::kLess, a, b); }
// The largest that is at most `limit`, and at least 1.
Extent LargestDivisor(Extent of, Extent limit);

// A double that is traced as extents are, for cost models.
class Estimate {
 public:
  Estimate(double value = 0) : bits_(std::bit_cast<int64_t>(value)) {}
  template <std::same_as<Extent> T>
  Estimate(T extent) : bits_(Extent::Of(Arithmetic::kToReal, extent, 0)) {}

  // clang-format off
  friend Estimate operator+(Estimate a, Estimate b) { return a.With(Arithmetic::kRealAdd, b); }
  friend Estimate operator-(Estimate a, Estimate b) { return a.With(Arithmetic::kRealSub, b); }
  friend Estimate operator*(Estimate a, Estimate b) { return a.With(Arithmetic::kRealMul, b); }
  friend Estimate operator/(Estimate a, Estimate b) { return a.With(Arithmetic::kRealDiv, b); }
  friend Estimate Larger(Estimate a, Estimate b) { return a.With(Arithmetic::kRealGreatest, b); }
  friend bool operator<(Estimate a, Estimate b) { return a.With(Arithmetic::kRealLess, b).bits_ != 0; }
  friend bool operator>(Estimate a, Estimate b) { return b < a; }
  friend bool operator<=(Estimate a, Estimate b) { return !(b < a); }
  Estimate& operator+=(Estimate other) { return *this = *this + other; }
  // clang-format on

 private:
  [[gnu::always_inline]] Estimate With(Arithmetic op, Estimate other) const {
    other.bits_ = Extent::Of(op, bits_, other.bits_);
    return other;
  }

  Extent bits_;
};

}  // namespace frit

// So that the standard algorithms can compare the two.
template <std::integral T>
struct std::common_type<frit::Extent, T> : std::type_identity<frit::Extent> {};
template <std::integral T>
struct std::common_type<T, frit::Extent> : std::type_identity<frit::Extent> {};
