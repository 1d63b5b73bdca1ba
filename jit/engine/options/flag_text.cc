#include "jit/engine/options/flag_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "jit/engine/protocol/url.h"
#include "runtime/base/status.h"
#include "runtime/files/file_io.h"
#include "runtime/files/file_kind.h"

namespace frit {
namespace {

// Consumes one word from the front of `text`.
absl::StatusOr<std::string> TakeWord(absl::string_view& text) {
  std::string word;
  char quote = 0;
  for (; !text.empty() && (quote != 0 || !absl::ascii_isspace(text[0])); text.remove_prefix(1)) {
    if (quote == 0 && (text[0] == '"' || text[0] == '\'')) {
      quote = text[0];
    } else if (quote != 0 && text[0] == quote) {
      quote = 0;
    } else {
      if (quote == '"' && text[0] == '\\' && text.size() > 1) text.remove_prefix(1);
      word += text[0];
    }
  }
  if (quote != 0)
    return InvalidArgument("a quotation mark in '", word.substr(0, word.find("://")),
                           "' is never closed");
  return word;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitFlags(absl::string_view text) {
  std::vector<std::string> words;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    if (text[0] == '#') {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    } else {
      FRIT_ASSIGN_OR_RETURN(words.emplace_back(), TakeWord(text));
    }
  }
  return words;
}

absl::StatusOr<std::vector<std::string>> ReadFlags(absl::string_view value) {
  value = absl::StripAsciiWhitespace(value);
  if (value.empty() || value[0] == '-') return SplitFlags(value);

  const std::string path(value);
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) {
    return InvalidArgument("'", WithoutPassword(path),
                           "' is neither a flag, which would start with --, nor a ",
                           "readable file of flags");
  }
  if (absl::StrContains(*text, '\0')) {
    return ExplainWrongKind(InvalidArgument("the file of flags '", path, "' is not text"), path,
                            *text);
  }
  return SplitFlags(WithoutByteOrderMark(*text));
}

}  // namespace frit
