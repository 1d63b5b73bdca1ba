#include <array>
#include <charconv>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/ir/attributes.h"
#include "codegen/ir/text.h"

namespace frit::ir {
namespace {

// The shortest text that reads back as `value`.
template <typename T>
std::string Shortest(T value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string ElementText(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kBool) return tensor.IntegerAt(index) != 0 ? "true" : "false";
  if (dtype == DType::kUInt64) return absl::StrCat(tensor.elements<uint64_t>()[index]);
  if (IsInteger(dtype)) return absl::StrCat(tensor.IntegerAt(index));
  if (dtype == DType::kFloat64) return Shortest(tensor.DoubleAt(index));
  return Shortest(static_cast<float>(tensor.DoubleAt(index)));
}

std::string ConstantText(const Tensor& tensor, int64_t max_elements) {
  if (tensor.size() > max_elements) return "...";
  if (tensor.rank() == 0) return ElementText(tensor, 0);
  std::string text = "[";
  for (int64_t i = 0; i < tensor.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ",", ElementText(tensor, i));
  }
  return text + "]";
}

std::string FieldText(int64_t field) { return absl::StrCat(field); }
std::string FieldText(const Dims& field) { return DimsToString(field); }
std::string FieldText(Opcode field) { return OpcodeName(field); }
std::string FieldText(absl::StatusCode field) { return absl::StatusCodeToString(field); }
std::string FieldText(const std::string& field) {
  return absl::StrCat("\"", absl::CEscape(field), "\"");
}

class Printer {
 public:
  Printer(const Function& function, const PrintOptions& options)
      : function_(function), options_(options), numbers_(function.size()) {
    // Parameters come first in the text, wherever they were appended.
    int next = 0;
    for (const Instruction* parameter : function.parameters()) numbers_[parameter->id] = next++;
    for (const Instruction* op : function.instructions()) {
      if (op->opcode != Opcode::kParameter) numbers_[op->id] = next++;
    }
  }

  std::string Text() const {
    const auto declare = [&](std::string* out, const Instruction* parameter) {
      absl::StrAppend(out, Name(*parameter), ": ", parameter->type.ToString(),
                      parameter->attrs<ParameterAttrs>().stable ? " stable" : "");
    };
    std::string text = "func(" + absl::StrJoin(function_.parameters(), ", ", declare) + ") {\n";
    for (const Instruction* op : function_.instructions()) {
      if (op->opcode != Opcode::kParameter) absl::StrAppend(&text, "  ", Line(*op), "\n");
    }
    absl::StrAppend(&text, "  return", Names(function_.results()), "\n}\n");
    return text;
  }

 private:
  std::string Name(const Instruction& op) const { return absl::StrCat("%", numbers_[op.id]); }

  std::string Names(std::span<const Instruction* const> values) const {
    std::string text;
    for (const Instruction* value : values) {
      absl::StrAppend(&text, text.empty() ? " " : ", ", Name(*value));
    }
    return text;
  }

  std::string Line(const Instruction& op) const {
    const bool has_value = op.opcode != Opcode::kCheck;
    std::string line = has_value ? Name(op) + " = " : "";
    absl::StrAppend(&line, OpcodeName(op.opcode), Names(op.operands));
    if (op.opcode == Opcode::kConstant) {
      line += " " + ConstantText(op.attrs<ConstantAttrs>().value, options_.max_constant_elements);
    }
    ForEachField(op.attributes, [&](const char* name, const auto& field) {
      absl::StrAppend(&line, " ", name, "=", FieldText(field));
    });
    if (has_value) absl::StrAppend(&line, " : ", op.type.ToString());
    if (options_.origins && op.origin) absl::StrAppend(&line, "  // ", absl::CEscape(*op.origin));
    return line;
  }

  const Function& function_;
  const PrintOptions& options_;
  std::vector<int> numbers_;
};

}  // namespace

std::string Print(const Function& function, const PrintOptions& options) {
  return Printer(function, options).Text();
}

}  // namespace frit::ir
