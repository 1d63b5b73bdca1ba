#include "runtime/base/utf8.h"

#include <unicase.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <new>

namespace frit {
namespace {

std::string MapCase(absl::string_view text, decltype(u8_tolower) map) {
  std::string valid;
  while (!text.empty()) AppendUtf8(valid, TakeUtf8(text).value_or(kReplacementCharacter));
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&std::free)> mapped(
      map(reinterpret_cast<const uint8_t*>(valid.data()), valid.size(), nullptr, nullptr, nullptr,
          &size),
      std::free);
  if (mapped == nullptr) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(mapped.get()), size};
}

}  // namespace

void AppendUtf8(std::string& text, uint32_t code) {
  std::array<char, U8_MAX_LENGTH> bytes{};
  int size = 0;
  U8_APPEND_UNSAFE(bytes, size, code > 0x10ffff ? kReplacementCharacter : code);
  text.append(bytes.data(), size);
}

std::optional<uint32_t> TakeUtf8(absl::string_view& text) {
  const int available = static_cast<int>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
  int size = 0;
  UChar32 code = 0;
  U8_NEXT(text, size, available, code);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
  text.remove_prefix(size);
  if (code < 0) return std::nullopt;
  return code;
}

std::string ToLowerCase(absl::string_view text) { return MapCase(text, u8_tolower); }
std::string ToUpperCase(absl::string_view text) { return MapCase(text, u8_toupper); }

}  // namespace frit
