#include "runtime/files/bytes.h"

#include <algorithm>

namespace frit {

std::optional<uint64_t> TakeVarint(absl::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::optional<uint8_t> byte = TakeFixed<uint8_t>(bytes);
    if (!byte) break;
    value |= uint64_t{*byte & 0x7fU} << shift;
    if (*byte < 0x80) return value;
  }
  return std::nullopt;
}

void AppendVarint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  bytes.push_back(static_cast<char>(value));
}

void NormalizeElements(Tensor& tensor, bool big_endian) {
  const std::span bytes(static_cast<uint8_t*>(tensor.mutable_data()), tensor.byte_size());
  if (tensor.dtype() == DType::kBool) {
    for (uint8_t& byte : bytes) byte = byte != 0 ? 1 : 0;
  } else if (big_endian) {
    const int width = ByteWidth(tensor.dtype()) / (IsComplex(tensor.dtype()) ? 2 : 1);
    for (auto at = bytes.begin(); at != bytes.end(); at += width) std::reverse(at, at + width);
  }
}

}  // namespace frit
