#include "codegen/from_tensorflow/lowering/errors.h"

#include "absl/strings/str_cat.h"
#include "runtime/base/limits.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit::ops {

absl::Status CheckLimits(DType dtype, const Extents& shape) {
  const std::optional<Extent> count = CheckedNumElements(shape);
  const bool fits =
      count && IsPlain(dtype) && *count * ByteWidth(dtype) <= CurrentLimits().tensor_bytes;
  return fits ? CheckRankLimit(shape.size()) : CheckTensorLimits(dtype, Dims(shape));
}

std::string MessagePart::ToString() const {
  struct Formatter {
    std::string operator()(const char* text) const { return text; }
    std::string operator()(const std::string* text) const { return *text; }
    std::string operator()(Extent number) const { return number.ToString(); }
    std::string operator()(const Extents* dims) const { return DimsToString(*dims); }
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
