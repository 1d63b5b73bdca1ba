#include "runtime/formats/message_limits.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "runtime/base/limits.h"
#include "runtime/files/bytes.h"
#include "runtime/formats/frit_wire.pb.h"

namespace frit {
namespace {

namespace protobuf = google::protobuf;

// Messages and strings, for each node that the limit allows.
constexpr int64_t kPartsPerNode = 16;

enum class WireType : uint8_t { kVarint, kFixed64, kSized, kGroupStart, kGroupEnd, kFixed32 };

class MessageCensus {
 public:
  absl::Status Verdict() const {
    if (too_deep_) return OverLimit(&Limits::nesting, "its messages are nested too deep");
    if (nodes_left_ < 0) return OverLimit(&Limits::nodes, "it has too many nodes");
    if (parts_left_ >= 0) return absl::OkStatus();
    return OverLimit(&Limits::nodes, absl::StrCat("it has over ", kPartsPerNode,
                                                  " fields for each node that it may have"));
  }

  void CountBinary(absl::string_view bytes, const protobuf::Descriptor& type, int64_t depth) {
    too_deep_ |= depth > limits_.nesting;
    if (&type == node_type_) --nodes_left_;
    while (!bytes.empty() && IsWithinLimits()) {
      const std::optional<uint64_t> tag = TakeVarint(bytes);
      if (!tag || *tag < 8) return;
      const protobuf::FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(*tag >> 3));
      const auto wire_type = static_cast<WireType>(*tag & 7);
      const std::optional<absl::string_view> payload = TakePayload(wire_type, bytes);
      if (!payload) return;
      // The parser keeps each unknown field apart.
      if (field == nullptr || wire_type == WireType::kSized) --parts_left_;
      if (field != nullptr && wire_type == WireType::kSized && field->message_type() != nullptr) {
        CountBinary(*payload, *field->message_type(), depth + 1);
      }
    }
  }

  void CountText(absl::string_view text) {
    int64_t depth = 0;
    absl::string_view word;
    for (size_t at = 0; at < text.size() && IsWithinLimits();) {
      const char c = text[at];
      const size_t end = EndOfToken(text, at);
      if (IsInWord(c)) word = text.substr(at, end - at);
      if (c == '"' || c == '\'') --parts_left_;
      if (c == '}' || c == '>') --depth;
      if (c == '{' || c == '<') {
        --parts_left_;
        too_deep_ = ++depth > limits_.nesting;
        if (word == "node" || word == "node_def") --nodes_left_;
      }
      at = end;
    }
  }

 private:
  bool IsWithinLimits() const { return !too_deep_ && nodes_left_ >= 0 && parts_left_ >= 0; }

  static std::optional<absl::string_view> TakePayload(WireType type, absl::string_view& bytes) {
    switch (type) {
      case WireType::kVarint: return TakeVarint(bytes) ? TakeBytes(bytes, 0) : std::nullopt;
      case WireType::kFixed64: return TakeBytes(bytes, sizeof(uint64_t));
      case WireType::kSized: return TakeBytes(bytes, TakeVarint(bytes).value_or(UINT64_MAX));
      case WireType::kGroupStart:
      case WireType::kGroupEnd: return TakeBytes(bytes, 0);
      case WireType::kFixed32: return TakeBytes(bytes, sizeof(uint32_t));
    }
    return std::nullopt;
  }

  static bool IsInWord(char c) { return absl::ascii_isalnum(c) || c == '_'; }

  // A token is a word, a comment, a quoted string or any other one character.
  static size_t EndOfToken(absl::string_view text, size_t at) {
    const char first = text[at++];
    if (first == '#') return std::min(text.find('\n', at), text.size());
    if (first == '"' || first == '\'') {
      while (at < text.size() && text[at] != first) at += text[at] == '\\' ? 2 : 1;
      return at + 1;
    }
    while (IsInWord(first) && at < text.size() && IsInWord(text[at])) ++at;
    return at;
  }

  const Limits& limits_ = CurrentLimits();
  const protobuf::Descriptor* const node_type_ = wire::Node::descriptor();
  int64_t nodes_left_ = limits_.nodes;
  // However low the limit is set, a model has signatures and a list of its ops.
  int64_t parts_left_ = kPartsPerNode * std::max<int64_t>(limits_.nodes, 1 << 16);
  bool too_deep_ = false;
};

}  // namespace

absl::Status CheckMessageLimits(absl::string_view bytes, Encoding encoding,
                                const protobuf::Descriptor& type) {
  MessageCensus census;
  encoding == Encoding::kText ? census.CountText(bytes) : census.CountBinary(bytes, type, 0);
  return census.Verdict();
}

}  // namespace frit
