#pragma once

#include <cstdint>
#include <string>

namespace frit {

// What is no code point becomes U+FFFD.
inline void AppendUtf8(std::string& text, uint32_t code) {
  if (code > 0x10ffff) code = 0xfffd;
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((0xff80 >> trailing) | (code >> (6 * trailing))));
  for (int i = trailing - 1; i >= 0; --i) {
    text.push_back(static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f)));
  }
}

inline bool IsUtf8Continuation(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace frit
