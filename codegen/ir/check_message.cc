#include "codegen/ir/check_message.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace frit::ir {
namespace {

std::optional<MessagePiece> ParsePlaceholder(absl::string_view body) {
  if (body == "index") return MessagePiece{.kind = MessagePiece::kIndex};
  MessagePiece piece{.kind = MessagePiece::kElement};
  const size_t colon = body.find(':');
  if (!absl::SimpleAtoi(body.substr(0, colon), &piece.operand) || piece.operand < 0) return {};
  if (colon == absl::string_view::npos) return piece;
  piece.kind = MessagePiece::kLeadingElements;
  if (!absl::SimpleAtoi(body.substr(colon + 1), &piece.count) || piece.count < 0) return {};
  return piece;
}

}  // namespace

std::optional<std::vector<MessagePiece>> ParseCheckMessage(absl::string_view message) {
  std::vector<MessagePiece> pieces;
  while (!message.empty()) {
    if (absl::ConsumePrefix(&message, "{{")) {
      pieces.push_back({.text = "{"});
    } else if (absl::ConsumePrefix(&message, "{")) {
      const size_t close = message.find('}');
      if (close == absl::string_view::npos) return {};
      std::optional<MessagePiece> placeholder = ParsePlaceholder(message.substr(0, close));
      if (!placeholder) return {};
      pieces.push_back(*std::move(placeholder));
      message.remove_prefix(close + 1);
    } else {
      pieces.push_back({.text = std::string(message.substr(0, message.find('{')))});
      message.remove_prefix(pieces.back().text.size());
    }
  }
  return pieces;
}

std::string JoinCheckMessage(const std::vector<MessagePiece>& pieces) {
  std::string message;
  for (const MessagePiece& piece : pieces) {
    switch (piece.kind) {
      case MessagePiece::kText: message += EscapeCheckMessage(piece.text); break;
      case MessagePiece::kIndex: message += "{index}"; break;
      case MessagePiece::kElement: absl::StrAppend(&message, "{", piece.operand, "}"); break;
      case MessagePiece::kLeadingElements:
        absl::StrAppend(&message, "{", piece.operand, ":", piece.count, "}");
        break;
    }
  }
  return message;
}

std::string EscapeCheckMessage(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"{", "{{"}});
}

}  // namespace frit::ir
