#include "runtime/formats/proto_io.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"
#include "runtime/files/file_kind.h"
#include "runtime/formats/message_limits.h"

namespace frit {
namespace {

namespace protobuf = google::protobuf;

int MaxNesting() { return static_cast<int>(CurrentLimits().nesting); }

class FirstError final : public protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& text) override {
    if (message.empty())
      message = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ", text);
  }
  // The parser warns of each unknown field that it skips. Only what an Any packs may have those.
  void AddWarning(int line, int column, const std::string& text) override {
    if (absl::StrContains(text, wire::Unknown::descriptor()->full_name())) return;
    AddError(line, column, absl::StrReplaceAll(text, {{"frit.wire.", ""}}));
  }

  std::string message;
};

// Texts spell out the messages inside an Any, under TensorFlow's names for them.
class AnyTypes final : public protobuf::TextFormat::Finder {
 public:
  const protobuf::Descriptor* FindAnyType(const protobuf::Message& /*message*/,
                                          const std::string& /*prefix*/,
                                          const std::string& name) const override {
    return name == "tensorflow.AssetFileDef" ? wire::AssetFile::descriptor()
                                             : wire::Unknown::descriptor();
  }
};

absl::Status ParseText(absl::string_view text, protobuf::Message& message) {
  FirstError error;
  const AnyTypes any_types;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetFinder(&any_types);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(MaxNesting());
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  if (parser.Parse(&stream, &message) && error.message.empty()) return absl::OkStatus();
  return InvalidArgument(error.message);
}

}  // namespace

Encoding GuessEncoding(absl::string_view bytes) {
  const bool has_controls = std::ranges::any_of(bytes.substr(0, 4096), [](unsigned char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
  });
  return has_controls ? Encoding::kBinary : Encoding::kText;
}

absl::Status ParseMessage(absl::string_view bytes, Encoding encoding, protobuf::Message& message) {
  if (bytes.size() > INT_MAX) return InvalidArgument("no message can hold 2 GiB or more");
  if (encoding == Encoding::kText) return ParseText(WithoutByteOrderMark(bytes), message);
  protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                        static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(MaxNesting());
  if (message.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage())
    return absl::OkStatus();
  return InvalidArgument("it is damaged, truncated or of another kind");
}

absl::Status ParseWithinLimits(absl::string_view bytes, Encoding encoding,
                               protobuf::Message& message) {
  FRIT_RETURN_IF_ERROR(CheckMessageLimits(bytes, encoding, *message.GetDescriptor()));
  return ParseMessage(bytes, encoding, message);
}

absl::StatusOr<std::string> SerializeMessage(const protobuf::Message& message, Encoding encoding) {
  if (encoding == Encoding::kBinary) {
    if (message.ByteSizeLong() > INT_MAX) return OutOfRange("no message can hold 2 GiB or more");
    return message.SerializeAsString();
  }
  protobuf::TextFormat::Printer printer;
  // They would be printed by number, which no parser takes.
  printer.SetHideUnknownFields(true);
  std::string text;
  printer.PrintToString(message, &text);
  return text;
}

std::string UndeclaredFields(const protobuf::Message& message) {
  std::string bytes;
  const protobuf::UnknownFieldSet& fields = message.GetReflection()->GetUnknownFields(message);
  if (!fields.empty()) fields.SerializeToString(&bytes);
  return bytes;
}

}  // namespace frit
