#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace frit::cache_tools {

std::string SizeText(int64_t bytes);            // "6.1 KiB".
std::string DurationText(int64_t nanoseconds);  // "12.5 ms", "3 days".
std::string AgeText(int64_t since_1970_ns);     // "3 days ago".
std::string EntriesText(int64_t count);         // "1 entry", "2 entries".

// Names come from models. With their control characters replaced, they cannot drive a terminal.
std::string Printable(absl::string_view text, bool keep_layout = false);
// At most `width` bytes of the end, with "..." for what is left out.
std::string Tail(absl::string_view text, size_t width);

// Aligns the columns.
std::string TableText(const std::vector<std::vector<std::string>>& rows);

}  // namespace frit::cache_tools
