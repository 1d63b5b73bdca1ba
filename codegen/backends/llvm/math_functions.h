#pragma once

#include "codegen/backends/llvm/expr.h"

// Math functions of f32 and f64, with no library calls. docs/reference/numerics.md has their error
// bounds.
namespace frit::math {

// In exponential.cc.
Expr Exp(Expr x);
Expr Expm1(Expr x);
Expr Tanh(Expr x);
Expr Logistic(Expr x);
Expr Erf(Expr x);
Expr Erfc(Expr x);
// exp(x + tail), where `tail` holds digits below those of `x`.
Expr ExpOfSum(Expr x, Expr tail);

// In logarithm.cc.
Expr Log(Expr x);
Expr Log1p(Expr x);
Expr Log1pOfFraction(Expr x);  // From zero to one, or NaN.
Expr Pow(Expr x, Expr y);

// In trigonometry.cc.
Expr Sin(Expr x);
Expr Cos(Expr x);
Expr Tan(Expr x);
Expr Atan2(Expr y, Expr x);

// In algebraic.cc.
Expr Floor(Expr x);
Expr Ceil(Expr x);
Expr RoundToEven(Expr x);
Expr Rsqrt(Expr x);
Expr Minimum(Expr a, Expr b);  // NaN if either is.
Expr Maximum(Expr a, Expr b);
Expr Fmod(Expr x, Expr y);

// Of a table in coefficients.h, the version for the type of `x`.
#define FRIT_COEFFICIENTS(x, table)                                    \
  ((x).is_single() ? std::span<const double>(coefficients::f32::table) \
                   : std::span<const double>(coefficients::f64::table))

}  // namespace frit::math
