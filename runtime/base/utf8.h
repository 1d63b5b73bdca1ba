#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace frit {

inline constexpr uint32_t kReplacementCharacter = 0xfffd;

inline bool IsUtf8Continuation(char byte) { return (byte & 0xc0) == 0x80; }

// What lies beyond Unicode becomes the replacement character.
void AppendUtf8(std::string& text, uint32_t code);

// Consumes one character of a text that is not empty, or else the longest start of one, and then
// gives nothing.
std::optional<uint32_t> TakeUtf8(absl::string_view& text);

// By Unicode's full rules, whatever the process's locale. Malformed parts become the replacement
// character.
std::string ToLowerCase(absl::string_view text);
std::string ToUpperCase(absl::string_view text);

}  // namespace frit
