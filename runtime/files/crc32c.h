#pragma once

#include <isa-l/crc.h>
#include <bit>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace frit {

// The Castagnoli checksum of what `previous` covers, followed by `bytes`.
inline uint32_t Crc32c(absl::string_view bytes, uint32_t previous = 0) {
  uint32_t state = ~previous;
  for (size_t start = 0; start < bytes.size(); start += INT32_MAX) {
    const absl::string_view piece = bytes.substr(start, INT32_MAX);
    state = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(piece.data())),
                        static_cast<int>(piece.size()), state);
  }
  return ~state;
}

// The form in which checkpoints store one.
constexpr uint32_t MaskCrc(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace frit
