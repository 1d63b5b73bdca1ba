#pragma once

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace frit {

enum class DType : uint8_t {
  kInvalid,
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  // Integers that a graph marks as quantised. The IR sees their StorageType.
  kQInt8,
  kQUInt8,
  kQInt16,
  kQUInt16,
  kQInt32,
  kString,    // Elements are std::string.
  kResource,  // Elements are ResourceHandle.
  kVariant,   // Elements are Variant.
};

constexpr bool IsSignedInteger(DType t) { return t >= DType::kInt8 && t <= DType::kInt64; }
constexpr bool IsUnsignedInteger(DType t) { return t >= DType::kUInt8 && t <= DType::kUInt64; }
constexpr bool IsInteger(DType t) { return IsSignedInteger(t) || IsUnsignedInteger(t); }
constexpr bool IsFloat(DType t) { return t >= DType::kFloat16 && t <= DType::kFloat64; }
constexpr bool IsComplex(DType t) { return t == DType::kComplex64 || t == DType::kComplex128; }
// Whether elements are plain bytes, which can be copied, compiled for and put on any device.
constexpr bool IsPlain(DType t) { return t >= DType::kBool && t <= DType::kQInt32; }
constexpr bool IsQuantized(DType t) { return t >= DType::kQInt8 && t <= DType::kQInt32; }

// The ordinary integer type of a quantised one. Any other stays.
constexpr DType StorageType(DType t) {
  constexpr DType kStored[] = {DType::kInt8, DType::kUInt8, DType::kInt16, DType::kUInt16,
                               DType::kInt32};
  return IsQuantized(t) ? kStored[static_cast<int>(t) - static_cast<int>(DType::kQInt8)] : t;
}

// Bytes per element of a plain type.
int ByteWidth(DType dtype);

// NumPy's spelling, for users: "float32".
const char* DTypeName(DType dtype);
// The spelling of the IR and of op signatures: "f32".
const char* ShortDTypeName(DType dtype);
// Accepts either spelling.
std::optional<DType> ParseDType(absl::string_view name);

}  // namespace frit
