#pragma once

#include <bit>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace frit {

// The Castagnoli checksum of what `previous` covers, followed by `bytes`.
uint32_t Crc32c(absl::string_view bytes, uint32_t previous = 0);

// The form in which checkpoints store one.
constexpr uint32_t MaskCrc(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace frit
