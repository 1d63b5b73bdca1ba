#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/evaluator/kernels.h"
#include "codegen/ir/check_message.h"
#include "runtime/base/origin.h"

namespace frit::ir::eval {
namespace {

std::string ElementText(const Tensor& tensor, int64_t index) {
  if (IsFloat(tensor.dtype())) return absl::StrCat(tensor.DoubleAt(index));
  const int64_t value = tensor.IntegerAt(index);
  if (tensor.dtype() == DType::kUInt64) return absl::StrCat(static_cast<uint64_t>(value));
  return absl::StrCat(value);
}

std::string CoordinatesText(const frit::Shape& shape, int64_t index) {
  Dims coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return absl::StrJoin(coordinates, ",");
}

std::string LeadingElementsText(const Tensor& tensor, int64_t count) {
  std::string text;
  for (int64_t i = 0; i < std::min(count, tensor.size()); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : " ", ElementText(tensor, i));
  }
  return count < tensor.size() ? text + "..." : text;
}

std::string PieceText(const MessagePiece& piece, Inputs inputs, int64_t failed) {
  const Tensor& operand = inputs[piece.operand];
  switch (piece.kind) {
    case MessagePiece::kText: return piece.text;
    case MessagePiece::kIndex: return CoordinatesText(inputs[0].shape(), failed);
    case MessagePiece::kElement: return ElementText(operand, operand.rank() == 0 ? 0 : failed);
    case MessagePiece::kLeadingElements: return LeadingElementsText(operand, piece.count);
  }
  FRIT_UNREACHABLE();
}

}  // namespace

absl::Status EvaluateCheck(const Instruction& op, Inputs inputs) {
  const absl::string_view condition(Bytes(inputs[0]), inputs[0].size());
  const size_t failed = condition.find('\0');
  if (failed == absl::string_view::npos) return absl::OkStatus();
  const auto& check = op.attrs<CheckAttrs>();
  const auto pieces = ParseCheckMessage(check.message);
  FRIT_CHECK(pieces.has_value());
  std::string message;
  for (const MessagePiece& piece : *pieces) message += PieceText(piece, inputs, failed);
  return FailedCheck(check.code, message, op.origin, check.is_assumption);
}

}  // namespace frit::ir::eval
