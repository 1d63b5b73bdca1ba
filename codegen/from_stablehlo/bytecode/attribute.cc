#include "codegen/from_stablehlo/bytecode/attribute.h"

#include <algorithm>

#include "runtime/base/limits.h"

namespace frit::stablehlo {
namespace {

enum AttributeCode : uint8_t {
  kListCode = 1,
  kBoolCode = 2,
  kDictionaryCode = 6,
  kIntegerCode = 9,
  kStringCode = 14,
  kArrayCode = 15,
  kTypeCode = 17,
};

enum BuiltinCode : uint8_t { kBuiltinStringCode = 2, kNamedLocationCode = 14 };

enum TypeCode : uint8_t { kComplexCode = 1, kTensorCode = 20, kTokenCode = 22, kNoneCode = 33 };

Cursor OpenType(const Tables& tables, uint64_t index) {
  const Tables::Entry& entry = At(tables.types, index, "type");
  if (entry.dialect != Dialect::kVhlo) Decline("it has a type of another dialect");
  return Cursor(entry.bytes);
}

DType RealType(uint64_t code) {
  switch (code) {
    case 0: return DType::kBool;
    case 2: return DType::kBFloat16;
    case 3: return DType::kFloat16;
    case 4: return DType::kFloat32;
    case 5: return DType::kFloat64;
    case 11: return DType::kInt8;
    case 12: return DType::kInt16;
    case 13: return DType::kInt32;
    case 9:  // An index.
    case 14: return DType::kInt64;
    case 16: return DType::kUInt8;
    case 17: return DType::kUInt16;
    case 18: return DType::kUInt32;
    case 19: return DType::kUInt64;
    default: Decline("Frit lacks its element type, such as an 8-bit float or a 4-bit integer");
  }
}

DType ElementType(const Tables& tables, uint64_t index) {
  Cursor type = OpenType(tables, index);
  const uint64_t code = type.Number();
  if (code != kComplexCode) return RealType(code);
  const DType part = RealType(OpenType(tables, type.Number()).Number());
  Require(part == DType::kFloat32 || part == DType::kFloat64, "a complex type has parts of ",
          DTypeName(part));
  return part == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
}

Tensor NewTensor(DType dtype, Shape shape) {
  absl::StatusOr<Tensor> tensor = Tensor::Allocate(dtype, std::move(shape));
  RequireWithin(tensor.status());
  return *std::move(tensor);
}

// Eight to a byte, or one byte for all.
Tensor UnpackBools(const Shape& shape, absl::string_view bytes) {
  const int64_t count = NumElements(shape);
  if (bytes.size() == 1 && (bytes[0] == '\0' || bytes[0] == '\xff')) {
    return Tensor::Scalar(bytes[0] != 0);
  }
  Require(std::ssize(bytes) == CeilDiv(count, 8), bytes.size(), " bytes are not ", count, " bools");
  Tensor bools = NewTensor(DType::kBool, shape);
  const std::span<bool> elements = bools.mutable_elements<bool>();
  for (int64_t i = 0; i < count; ++i) elements[i] = ((bytes[i / 8] >> (i % 8)) & 1) != 0;
  return bools;
}

}  // namespace

ArrayType Tables::TypeAt(uint64_t index) const {
  Cursor type = OpenType(*this, index);
  const uint64_t code = type.Number();
  if (code == kTokenCode) Decline("it is ordered by a token");
  if (code != kTensorCode) Decline("it has a value that is no plain array, such as a tuple");
  const size_t rank = type.Count();
  if (std::cmp_greater(rank, CurrentLimits().rank)) {
    RequireWithin(OverLimit(&Limits::rank, absl::StrCat("an array has ", rank, " axes")));
  }
  ArrayType array{.shape = Shape(rank)};
  for (int64_t& extent : array.shape) {
    extent = type.Signed();
    if (extent < 0) Decline("it has an extent that only a run can tell");
  }
  Require(CheckedNumElements(array.shape).has_value(), "no array can have the shape ",
          DimsToString(array.shape));
  array.dtype = ElementType(*this, type.Number());
  return array;
}

Cursor Attribute::Open(uint64_t code, const char* what) const {
  const Tables::Entry& entry = At(tables_->attributes, index_, "attribute");
  Cursor cursor(entry.bytes);
  Require(entry.dialect == Dialect::kVhlo && cursor.Number() == code, "an attribute is not ", what);
  return cursor;
}

bool Attribute::Bool() const { return Open(kBoolCode, "a bool").Number() != 0; }

int64_t Attribute::Integer() const {
  Cursor cursor = Open(kIntegerCode, "an integer");
  const DType dtype = ElementType(*tables_, cursor.Number());
  return ByteWidth(dtype) == 1 ? cursor.Byte() : cursor.Signed();
}

uint64_t Attribute::Choice() const {
  Cursor cursor(At(tables_->attributes, index_, "attribute").bytes);
  cursor.Number();
  return cursor.Number();
}

absl::string_view Attribute::String() const {
  const Tables::Entry& entry = At(tables_->attributes, index_, "attribute");
  Cursor cursor(entry.bytes);
  const uint64_t code = cursor.Number();
  Require(entry.dialect == Dialect::kVhlo ? code == kStringCode : code == kBuiltinStringCode,
          "an attribute is not a string");
  return At(tables_->strings, cursor.Number(), "string");
}

std::vector<Attribute> Attribute::List() const {
  Cursor cursor = Open(kListCode, "a list");
  std::vector<Attribute> items;
  for (size_t left = cursor.Count(); left > 0; --left)
    items.emplace_back(*tables_, cursor.Number());
  return items;
}

std::optional<Attribute> Attribute::Find(absl::string_view key) const {
  Cursor cursor = Open(kDictionaryCode, "a dictionary");
  for (size_t left = cursor.Count(); left > 0; --left) {
    const Attribute name(*tables_, cursor.Number());
    const Attribute value(*tables_, cursor.Number());
    if (name.String() == key) return value;
  }
  return std::nullopt;
}

bool Attribute::IsNoType() const {
  return OpenType(*tables_, Open(kTypeCode, "a type").Number()).Number() == kNoneCode;
}

DType Attribute::ScalarType() const {
  return RealType(OpenType(*tables_, Open(kTypeCode, "a type").Number()).Number());
}

Attribute::Elements Attribute::Array() const {
  Cursor cursor = Open(kArrayCode, "an array");
  const ArrayType type = tables_->TypeAt(cursor.Number());
  const absl::string_view bytes = cursor.Blob();
  if (type.dtype == DType::kBool) return {type, UnpackBools(type.shape, bytes)};
  const auto [count, excess] = std::div(std::ssize(bytes), int64_t{ByteWidth(type.dtype)});
  Require(excess == 0 && (count == 1 || count == NumElements(type.shape)), bytes.size(),
          " bytes are not the elements of ", type.ToString());
  Tensor value = NewTensor(type.dtype, count == 1 ? Shape() : type.shape);
  std::ranges::copy(bytes, static_cast<char*>(value.mutable_data()));
  return {type, std::move(value)};
}

Dims Attribute::Integers() const {
  const auto [type, value] = Array();
  const int64_t count = NumElements(type.shape);
  Require(!IsFloat(type.dtype) && !IsComplex(type.dtype) && count <= 2 * CurrentLimits().rank,
          type.ToString(), " is not a list of integers for each axis");
  return value.rank() == 0 ? Dims(count, value.IntegerAt(0)) : value.ToDims();
}

absl::string_view Attribute::LocationName() const {
  const Tables::Entry& entry = At(tables_->attributes, index_, "location");
  Cursor cursor(entry.bytes);
  if (entry.dialect != Dialect::kBuiltin || cursor.Number() != kNamedLocationCode) return {};
  return Attribute(*tables_, cursor.Number()).String();
}

}  // namespace frit::stablehlo
