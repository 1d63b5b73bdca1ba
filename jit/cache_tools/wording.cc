#include "jit/cache_tools/wording.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "jit/engine/entries/entry.h"

namespace frit::cache_tools {

std::string SizeText(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  double size = static_cast<double>(bytes) / 1024;
  const char* unit = "KMG";
  for (; size >= 1024 && unit[1] != '\0'; ++unit) size /= 1024;
  return absl::StrFormat("%.1f %ciB", size, *unit);
}

std::string DurationText(int64_t nanoseconds) {
  const int64_t seconds = nanoseconds / 1'000'000'000;
  if (seconds < 1) return absl::StrFormat("%.1f ms", static_cast<double>(nanoseconds) / 1e6);
  if (seconds < 120) return absl::StrFormat("%.1f s", static_cast<double>(nanoseconds) / 1e9);
  if (seconds < 7200) return absl::StrCat(seconds / 60, " min");
  if (seconds < 172800) return absl::StrCat(seconds / 3600, " hours");
  return absl::StrCat(seconds / 86400, " days");
}

std::string AgeText(int64_t since_1970_ns) {
  const int64_t age = NanosecondsSince1970() - std::max<int64_t>(since_1970_ns, 0);
  return age < 1'000'000'000 ? "just now" : DurationText(age) + " ago";
}

std::string EntriesText(int64_t count) {
  return absl::StrCat(count, count == 1 ? " entry" : " entries");
}

std::string Printable(absl::string_view text, bool keep_layout) {
  std::string safe(text);
  const auto is_unsafe = [&](char c) {
    return absl::ascii_iscntrl(c) && !(keep_layout && (c == '\n' || c == '\t'));
  };
  std::ranges::replace_if(safe, is_unsafe, '?');
  return safe;
}

std::string Tail(absl::string_view text, size_t width) {
  if (text.size() <= width) return std::string(text);
  text.remove_prefix(text.size() - width + 3);
  while (!text.empty() && (text[0] & 0xc0) == 0x80) text.remove_prefix(1);  // Part of a character.
  return absl::StrCat("...", text);
}

std::string TableText(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += Printable(row[i]);
      if (i + 1 < row.size()) text.append(widths[i] - row[i].size() + 2, ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace frit::cache_tools
