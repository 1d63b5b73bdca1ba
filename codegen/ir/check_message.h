#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

// The placeholders in a check's message. CheckAttrs gives their syntax.
namespace frit::ir {

struct MessagePiece {
  enum Kind { kText, kIndex, kElement, kLeadingElements };
  Kind kind = kText;
  std::string text;
  int operand = 0;
  int64_t count = 0;  // Of leading elements.
};

// Nothing if a placeholder is malformed.
std::optional<std::vector<MessagePiece>> ParseCheckMessage(absl::string_view message);
std::string JoinCheckMessage(const std::vector<MessagePiece>& pieces);

// The message that shows `text` as it is. Use it on anything that comes from a user.
std::string EscapeCheckMessage(absl::string_view text);

}  // namespace frit::ir
