#include "codegen/from_stablehlo/lowering/array.h"

#include <array>

namespace frit::stablehlo {

DType PartType(DType dtype) {
  if (!IsComplex(dtype)) return dtype;
  return dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

Array ZerosOf(Function& function, const ArrayType& type) {
  const Value zeros = Full(function, PartType(type.dtype), type.shape, 0);
  return IsComplex(type.dtype) ? Array(Complex{zeros, zeros}) : Array(zeros);
}

Array Choose(Value condition, const Array& a, const Array& b) {
  if (a.is_complex()) return ir::Choose(condition, a.complex(), b.complex());
  return Select(condition, a.real, b.real);
}

Type StoredType(const ArrayType& type) {
  Type stored{PartType(type.dtype), type.shape};
  if (IsComplex(type.dtype)) stored.shape.push_back(2);
  return stored;
}

Array FromStored(Value stored, DType dtype) {
  if (!IsComplex(dtype)) return stored;
  return Complex{TakeAt(stored, stored.rank() - 1, 0), TakeAt(stored, stored.rank() - 1, 1)};
}

Value ToStored(const Array& array) {
  if (!array.is_complex()) return array.real;
  return Stack(std::array{array.real, array.imaginary}, array.real.rank());
}

std::vector<Value> PartsOf(std::span<const Array> arrays) {
  std::vector<Value> parts;
  for (const Array& array : arrays) {
    parts.push_back(array.real);
    if (array.is_complex()) parts.push_back(array.imaginary);
  }
  return parts;
}

Arrays WithParts(Arrays models, std::span<const Value> parts) {
  size_t next = 0;
  for (Array& array : models) {
    array = array.Each([&](Value) { return At(parts, next++, "value"); });
  }
  return models;
}

}  // namespace frit::stablehlo
