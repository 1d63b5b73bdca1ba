#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"

namespace frit {

// A key is a BLAKE2b-256 digest in lower-case hexadecimal.
inline constexpr size_t kKeyLength = 64;

// Different lists of parts give different keys, also where their concatenations are equal.
std::string Digest(std::initializer_list<absl::string_view> parts);

// Whether `text` could be the start of a key.
bool IsKeyPrefix(absl::string_view text);
inline bool IsKey(absl::string_view text) { return text.size() == kKeyLength && IsKeyPrefix(text); }

// As tables and messages show a key.
inline absl::string_view ShortKey(absl::string_view key) { return key.substr(0, 12); }

// Frit's version and the linker's ID of this build of it, which changes with every change of code:
// "0.1.0+4067e7c6f64aaf09".
const std::string& CompilerIdentity();

}  // namespace frit
