#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A few fields of a serialised protobuf message, for code that has no schema of it, and for the
// TensorFlow plugin, which must link no protobuf.

namespace frit::wire {

enum class Type : uint8_t { kInteger = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  uint64_t number = 0;
  Type type = Type::kInteger;
  int64_t integer = 0;
  std::string_view bytes;  // Of the other types.
};

// Consumes a varint.
inline std::optional<uint64_t> TakeInteger(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

// Consumes a field. Gives nothing at the end of the message, and where it is malformed.
inline std::optional<Field> TakeField(std::string_view& message) {
  const std::optional<uint64_t> tag = TakeInteger(message);
  if (!tag || *tag < 8) return std::nullopt;
  const auto type = static_cast<Type>(*tag % 8);
  std::optional<uint64_t> value;
  if (type == Type::kInteger || type == Type::kBytes) value = TakeInteger(message);
  if (type == Type::kFixed64) value = 8;
  if (type == Type::kFixed32) value = 4;
  if (!value) return std::nullopt;
  if (type == Type::kInteger) return Field{*tag / 8, type, static_cast<int64_t>(*value)};
  if (*value > message.size()) return std::nullopt;
  const Field field{*tag / 8, type, 0, message.substr(0, *value)};
  message.remove_prefix(*value);
  return field;
}

// Zero if the message lacks it.
inline int64_t ReadInteger(std::string_view message, uint64_t number) {
  int64_t value = 0;
  while (const std::optional<Field> field = TakeField(message)) {
    if (field->number == number) value = field->integer;
  }
  return value;
}

// The strings or messages of that number.
inline std::vector<std::string_view> ReadAll(std::string_view message, uint64_t number) {
  std::vector<std::string_view> found;
  while (const std::optional<Field> field = TakeField(message)) {
    if (field->number == number && field->type == Type::kBytes) found.push_back(field->bytes);
  }
  return found;
}

inline std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

// A message is its fields, joined.
inline std::string Integer(uint64_t number, int64_t value) {
  return Varint(8 * number) + Varint(value);
}
inline std::string Bytes(uint64_t number, const std::string& value) {
  return Varint(8 * number + static_cast<int>(Type::kBytes)) + Varint(value.size()) + value;
}

}  // namespace frit::wire
