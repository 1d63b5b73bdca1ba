#pragma once

#include <vector>

#include "codegen/composites/arrays.h"
#include "codegen/composites/complex.h"
#include "codegen/from_stablehlo/bytecode/attribute.h"

namespace frit::stablehlo {

// The front end is written in the IR's formulas.
using namespace ir;  // NOLINT(google-build-using-namespace)

// A value of StableHLO. The IR has no complex types, so one of those is two of its values.
struct Array {
  Array() = default;
  Array(Value value) : real(value) {}
  Array(Complex z) : real(z.real), imaginary(z.imaginary) {}

  bool is_complex() const { return static_cast<bool>(imaginary); }
  DType dtype() const {
    if (!is_complex()) return real.dtype();
    return real.dtype() == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
  }
  const Extents& shape() const { return real.shape(); }
  Complex complex() const { return is_complex() ? Complex{real, imaginary} : AsComplex(real); }

  template <typename Change>
  Array Each(const Change& change) const {
    return is_complex() ? Array(Complex{change(real), change(imaginary)}) : Array(change(real));
  }

  bool operator==(const Array&) const = default;

  Value real;
  Value imaginary;
};

using Arrays = std::vector<Array>;

template <typename Change>
Arrays EachOf(Arrays arrays, const Change& change) {
  for (Array& array : arrays) array = array.Each(change);
  return arrays;
}

// The type of each part of a complex type, and any other type itself.
DType PartType(DType dtype);
Array ZerosOf(Function& function, const ArrayType& type);
Array Choose(Value condition, const Array& a, const Array& b);

// Outside the IR, a complex array is one of reals with a last axis of extent 2.
Type StoredType(const ArrayType& type);
Array FromStored(Value stored, DType dtype);
Value ToStored(const Array& array);

// For statements, which know only the IR's values.
std::vector<Value> PartsOf(std::span<const Array> arrays);
Arrays WithParts(Arrays models, std::span<const Value> parts);

}  // namespace frit::stablehlo
