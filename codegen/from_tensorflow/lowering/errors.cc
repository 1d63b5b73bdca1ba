#include "codegen/from_tensorflow/lowering/errors.h"

#include "absl/strings/str_cat.h"

namespace frit::ops {

std::string MessagePart::ToString() const {
  struct Formatter {
    std::string operator()(const char* text) const { return text; }
    std::string operator()(const std::string* text) const { return *text; }
    std::string operator()(int64_t number) const { return absl::StrCat(number); }
    std::string operator()(double number) const { return absl::StrCat(number); }
    std::string operator()(const Dims* dims) const { return DimsToString(*dims); }
  };
  return std::visit(Formatter(), subject_);
}

void Reject(absl::StatusCode code, std::initializer_list<MessagePart> message) {
  std::string text;
  for (const MessagePart& part : message) text += part.ToString();
  throw LoweringError(absl::Status(code, text));
}

}  // namespace frit::ops
