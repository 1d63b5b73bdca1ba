#include "runtime/base/utf8.h"

#include <locale.h>
#include <wctype.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr uint32_t kSharpS = 0xdf;
constexpr uint32_t kDottedCapitalI = 0x130;
constexpr uint32_t kCapitalSigma = 0x3a3;

// Inclusive ranges that hold all the other letters whose upper case is more than one.
constexpr std::pair<uint32_t, uint32_t> kExpandingLetters[] = {
    {0x149, 0x149},   {0x1f0, 0x1f0},   {0x390, 0x390},   {0x3b0, 0x3b0},  {0x587, 0x587},
    {0x1e96, 0x1e9a}, {0x1f50, 0x1f56}, {0x1f80, 0x1ffc}, {0xfb00, 0xfb17}};

absl::StatusOr<locale_t> UnicodeLocale() {
  static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (locale == nullptr) return Unavailable("this system lacks the locale C.UTF-8");
  return locale;
}

std::vector<uint32_t> DecodeUtf8(absl::string_view text) {
  std::vector<uint32_t> codes;
  while (!text.empty()) codes.push_back(TakeUtf8(text).value_or(kReplacementCharacter));
  return codes;
}

}  // namespace

void AppendUtf8(std::string& text, uint32_t code) {
  if (code > 0x10ffff) code = kReplacementCharacter;
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((0xff80 >> trailing) | (code >> (6 * trailing))));
  for (int i = trailing - 1; i >= 0; --i) {
    text.push_back(static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f)));
  }
}

std::optional<uint32_t> TakeUtf8(absl::string_view& text) {
  const uint8_t lead = text[0];
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return std::nullopt;
  const int trailing = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
  // The second byte's range rules out overlong forms, surrogates and what lies beyond Unicode.
  uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  uint32_t code = lead & (0x3f >> trailing);
  for (int i = 0; i < trailing; ++i, lowest = 0x80, highest = 0xbf) {
    const uint8_t next = text.empty() ? 0 : text[0];
    if (next < lowest || next > highest) return std::nullopt;
    code = code << 6 | (next & 0x3f);
    text.remove_prefix(1);
  }
  return code;
}

absl::StatusOr<std::string> ToLowerCase(absl::string_view text) {
  FRIT_ASSIGN_OR_RETURN(const locale_t locale, UnicodeLocale());
  const std::vector<uint32_t> codes = DecodeUtf8(text);
  const auto is_cased = [&](size_t i) {
    return i < codes.size() &&
           (iswupper_l(codes[i], locale) != 0 || iswlower_l(codes[i], locale) != 0);
  };
  std::string lower;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == kCapitalSigma && is_cased(i - 1) && !is_cased(i + 1)) {
      lower += "\u03c2";  // The form that ends a word.
    } else if (codes[i] == kDottedCapitalI) {
      lower += "i\u0307";
    } else {
      AppendUtf8(lower, towlower_l(codes[i], locale));
    }
  }
  return lower;
}

absl::StatusOr<std::string> ToUpperCase(absl::string_view text) {
  FRIT_ASSIGN_OR_RETURN(const locale_t locale, UnicodeLocale());
  std::string upper;
  for (const uint32_t code : DecodeUtf8(text)) {
    if (std::ranges::any_of(kExpandingLetters, [&](auto range) {
          return code >= range.first && code <= range.second;
        })) {
      return Unimplemented("Frit does not know the upper case of U+",
                           absl::Hex(code, absl::kZeroPad4));
    }
    if (code == kSharpS) {
      upper += "SS";
    } else {
      AppendUtf8(upper, towupper_l(code, locale));
    }
  }
  return upper;
}

}  // namespace frit
