#include "jit/tensorflow/wire_format.h"

namespace frit::plugin {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// Calls `visit` with the integer or the bytes of each occurrence of the field.
template <typename Visitor>
void VisitField(std::string_view message, uint64_t field, const Visitor& visit) {
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message);
    const uint64_t type = tag & 7;
    uint64_t number = type == kFixed64 ? 8 : 4;
    if (type == kVarint || type == kDelimited) number = TakeVarint(message);
    const std::string_view bytes = message.substr(0, type == kVarint ? 0 : number);
    message.remove_prefix(bytes.size());
    if (tag >> 3 == field) visit(number, bytes);
  }
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes += static_cast<char>(value);
}

}  // namespace

int IntegerField(std::string_view message, uint64_t field) {
  int value = 0;
  VisitField(message, field,
             [&](uint64_t number, std::string_view) { value = static_cast<int>(number); });
  return value;
}

std::vector<std::string_view> BytesFields(std::string_view message, uint64_t field) {
  std::vector<std::string_view> values;
  VisitField(message, field, [&](uint64_t, std::string_view bytes) { values.push_back(bytes); });
  return values;
}

std::string Field(int number, int64_t value) {
  return Varint((number << 3) | kVarint) + Varint(value);
}

std::string Field(int number, const std::string& bytes) {
  return Varint((number << 3) | kDelimited) + Varint(bytes.size()) + bytes;
}

}  // namespace frit::plugin
