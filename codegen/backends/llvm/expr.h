#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "codegen/target/target.h"

namespace llvm {
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

// Arithmetic that emits LLVM IR, so that math functions read like their formulas. Each operator is
// one operation with one rounding: nothing is reassociated or contracted.
namespace frit::math {

struct FloatFormat {
  int width;
  int fraction_bits;
  int bias;
};

// A scalar or vector of floats, integers or conditions.
class Expr {
 public:
  Expr(llvm::IRBuilderBase& builder, const Target& target, llvm::Value* value)
      : builder_(&builder), target_(&target), value_(value) {}

  llvm::IRBuilderBase& builder() const { return *builder_; }
  const Target& target() const { return *target_; }
  llvm::Value* value() const { return value_; }
  llvm::Type* type() const;
  int lanes() const;
  int width() const;  // Bits per lane.
  bool is_float() const;
  bool is_single() const { return width() == 32; }
  FloatFormat format() const {
    return is_single() ? FloatFormat{32, 23, 127} : FloatFormat{64, 52, 1023};
  }

  bool on_gpu() const { return target_->kind == DeviceKind::kGpu; }
  bool on_x86() const { return target_->IsX86(); }
  bool has_fma() const { return target_->has_fma || on_gpu(); }

  Expr With(llvm::Value* value) const { return {*builder_, *target_, value}; }
  // Types with as many lanes as this.
  llvm::Type* IntegerType(int width) const;
  llvm::Type* FloatType(int width) const;

 private:
  llvm::IRBuilderBase* builder_;
  const Target* target_;
  llvm::Value* value_;
};

// An expression, or a number that takes the type of the expression it is combined with.
class Term {
 public:
  Term(Expr expr) : content_(expr) {}
  Term(double number) : content_(number) {}
  template <std::integral T>
  Term(T number) : content_(static_cast<int64_t>(number)) {}

  const Expr* expr() const { return std::get_if<Expr>(&content_); }
  Expr Like(Expr model) const;

 private:
  std::variant<Expr, double, int64_t> content_;
};

// On floats and on integers, which count as signed.
Expr operator+(Term a, Term b);
Expr operator-(Term a, Term b);
Expr operator*(Term a, Term b);
Expr operator-(Expr a);
Expr operator==(Expr a, Term b);
Expr operator!=(Expr a, Term b);
Expr operator<(Term a, Term b);
Expr operator<=(Term a, Term b);
Expr operator>(Term a, Term b);
Expr operator>=(Term a, Term b);
Expr Select(Expr condition, Term if_true, Term if_false);
// NaN in `x` passes through. `bound` must not be NaN.
Expr AtMost(Expr x, Term bound);
Expr AtLeast(Expr x, Term bound);
// Whether those two pass on a NaN bound after all.
bool HasIeeeMinimum(Expr x);

// On integers and conditions.
Expr operator&(Term a, Term b);
Expr operator|(Term a, Term b);
Expr operator^(Term a, Term b);
Expr operator~(Expr a);
Expr operator<<(Expr a, Term count);
Expr operator>>(Expr a, Term count);  // Arithmetic.
Expr ShiftRightLogical(Expr a, Term count);
Expr ResizeSigned(Expr a, int width);
Expr ResizeUnsigned(Expr a, int width);
Expr SignedToFloat(Expr a, int width);
Expr FromBits(Expr bits);
Expr AnyLane(Expr condition);  // A scalar.

// On floats.
Expr operator/(Term a, Term b);
Expr Bits(Expr x);
Expr ResizeFloat(Expr x, int width);
Expr Abs(Expr x);
Expr Sqrt(Expr x);
Expr IsNan(Expr x);
Expr SignIsSet(Expr x);
// `magnitude` must have a clear sign bit.
Expr WithSignOf(Expr magnitude, Expr sign);
// NaN where `condition` holds, and `x` elsewhere.
Expr NanWhere(Expr condition, Expr x);
// a * b + c, rounded once where the target can.
Expr Fma(Term a, Term b, Term c);
// As Fma, but keeps all the product's digits on every target. `c` must nearly cancel the product.
Expr CancellingFma(Term a, Term b, Term c);
// a / b for a finite a and a normal b, by the quickest way that rounds about as well as division.
Expr Quotient(Expr a, Expr b);
// a / b within two ULP.
Expr RoughQuotient(Expr a, Expr b);
// 1 / x within one ULP.
Expr Reciprocal(Expr x);
// The constant term comes first.
Expr Polynomial(Expr x, std::span<const double> coefficients);
// Applies `function` to each lane, as a scalar.
Expr PerLane(Expr x, absl::FunctionRef<llvm::Value*(llvm::Value*)> function);
// Likewise for an LLVM intrinsic of one operand.
Expr PerLane(unsigned intrinsic, Expr x);

// Adding this to a float of less than a quarter of it rounds that to an integer, which is left in
// the sum's low bits.
double RoundingShift(Expr model);
double SmallestNormal(Expr model);

// Emits `body`, which may branch, as a function of the module and calls it, so that the caller's
// code stays in one block. The function is shared by `name` and type, and is inlined later.
Expr CallInlined(absl::string_view name, std::span<const Expr> arguments,
                 absl::FunctionRef<Expr(std::span<const Expr>)> body);

}  // namespace frit::math
