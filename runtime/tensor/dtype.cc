#include "runtime/tensor/dtype.h"

#include <array>

namespace frit {
namespace {

struct DTypeInfo {
  const char* name;
  const char* short_name;
  int bytes;
};

// In the order of the enumerators.
constexpr std::array<DTypeInfo, 24> kDTypes = {{
    {"invalid", "invalid", 0},  {"bool", "bool", 1},         {"int8", "i8", 1},
    {"int16", "i16", 2},        {"int32", "i32", 4},         {"int64", "i64", 8},
    {"uint8", "u8", 1},         {"uint16", "u16", 2},        {"uint32", "u32", 4},
    {"uint64", "u64", 8},       {"float16", "f16", 2},       {"bfloat16", "bf16", 2},
    {"float32", "f32", 4},      {"float64", "f64", 8},       {"complex64", "c64", 8},
    {"complex128", "c128", 16}, {"qint8", "qint8", 1},       {"quint8", "quint8", 1},
    {"qint16", "qint16", 2},    {"quint16", "quint16", 2},   {"qint32", "qint32", 4},
    {"string", "string", 0},    {"resource", "resource", 0}, {"variant", "variant", 0},
}};
static_assert(kDTypes.size() == static_cast<size_t>(DType::kVariant) + 1);

const DTypeInfo& Info(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }

}  // namespace

int ByteWidth(DType dtype) { return Info(dtype).bytes; }
const char* DTypeName(DType dtype) { return Info(dtype).name; }
const char* ShortDTypeName(DType dtype) { return Info(dtype).short_name; }

std::optional<DType> ParseDType(absl::string_view name) {
  for (size_t i = 1; i < kDTypes.size(); ++i) {
    if (name == kDTypes[i].name || name == kDTypes[i].short_name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace frit
