#pragma once

#include "codegen/ir/builder.h"

// Complex arithmetic on pairs of real values, with the principal branches.
namespace frit::ir {

struct Complex {
  Value real;
  Value imaginary;
};

// A real value, with an imaginary part of zero.
Complex AsComplex(Value real);

Complex operator-(Complex z);
Complex operator+(Complex a, Complex b);
Complex operator-(Complex a, Complex b);
Complex operator*(Complex a, Complex b);
Complex operator/(Complex a, Complex b);
Complex operator+(Complex z, double x);
Complex operator-(double x, Complex z);
Complex operator*(Complex z, Term x);

Complex Choose(Value condition, Complex a, Complex b);
Value IsZero(Complex z);
Value Modulus(Complex z);
Value Argument(Complex z);
Complex Conjugate(Complex z);
Complex Inverse(Complex z);
// z * i and z / i.
Complex TurnLeft(Complex z);
Complex TurnRight(Complex z);

Complex FromPolar(Value modulus, Value argument);
Complex ComplexSign(Complex z);
Complex Square(Complex z);
Complex Sqrt(Complex z);
Complex Rsqrt(Complex z);
Complex ComplexExp(Complex z);
Complex ComplexExpm1(Complex z);
Complex ComplexLogistic(Complex z);
Complex ComplexLog(Complex z);
Complex ComplexLog1p(Complex z);
Complex ComplexPow(Complex base, Complex exponent);
Complex ComplexSinh(Complex z);
Complex ComplexCosh(Complex z);
Complex ComplexTanh(Complex z);
Complex ComplexAsin(Complex z);
Complex ComplexAcos(Complex z);
Complex ComplexAcosh(Complex z);
Complex ComplexAtanh(Complex z);

}  // namespace frit::ir
