#pragma once

#include "codegen/ir/builder.h"

// Functions of f32 and f64 that are composed from the IR's primitives.
namespace frit::ir {

Value Asin(Value x);
Value Acos(Value x);
Value Sinh(Value x);
Value Cosh(Value x);
Value Asinh(Value x);
Value Acosh(Value x);
Value Atanh(Value x);
// log |gamma(x)|, and its derivative.
Value Lgamma(Value x);
Value Digamma(Value x);
Value Erfinv(Value x);
// The inverse of the standard normal distribution function.
Value Ndtri(Value p);

}  // namespace frit::ir
