#include <array>
#include <charconv>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/ir/attributes.h"
#include "codegen/ir/statements.h"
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
std::string FieldText(Extent field) { return field.ToString(); }
std::string FieldText(int field) { return absl::StrCat(field); }
std::string FieldText(bool field) { return field ? "true" : "false"; }
std::string FieldText(ListRules::Blank field) { return kBlankNames[static_cast<int>(field)]; }
std::string FieldText(const RowType& field) { return TypeOfRow(field).ToString(); }
std::string FieldText(const Dims& field) { return DimsToString(field); }
std::string FieldText(const Extents& field) { return DimsToString(field); }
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

  std::string Text(std::span<const Module::Update> updates) const {
    Region body = function_.Body();
    body.replaced.resize(body.results.size());
    for (const auto [result, parameter] : updates)
      body.replaced[result] = body.arguments[parameter];
    return absl::StrCat("func", Declarations(body), " ", Block(body, "return", ""), "\n");
  }

 private:
  std::string Name(const Instruction& op) const { return absl::StrCat("%", numbers_[op.id]); }

  std::string Declarations(const Region& region) const {
    const auto declare = [&](std::string* out, const Instruction* argument) {
      const auto* parameter = std::get_if<ParameterAttrs>(&argument->attributes);
      absl::StrAppend(out, Name(*argument), ": ", argument->type.ToString(),
                      parameter != nullptr && parameter->stable ? " stable" : "");
    };
    return "(" + absl::StrJoin(region.arguments, ", ", declare) + ")";
  }

  std::string Block(const Region& region, const char* ending, const std::string& margin) const {
    const std::string inner = margin + "  ";
    std::string text = "{\n";
    for (const Instruction* op : region.instructions) {
      if (op->opcode != Opcode::kResult) absl::StrAppend(&text, inner, Line(*op, inner), "\n");
    }
    absl::StrAppend(&text, inner, ending);
    for (size_t i = 0; i < region.results.size(); ++i) {
      absl::StrAppend(&text, i == 0 ? " " : ", ", Name(*region.results[i]));
      if (region.replaced.empty() || region.replaced[i] == nullptr) continue;
      absl::StrAppend(&text, " over ", Name(*region.replaced[i]));
    }
    return absl::StrCat(text, "\n", margin, "}");
  }

  std::string Names(std::span<const Instruction* const> values) const {
    std::string text;
    for (const Instruction* value : values) {
      absl::StrAppend(&text, text.empty() ? " " : ", ", Name(*value));
    }
    return text;
  }

  std::string Line(const Instruction& op, const std::string& margin) const {
    const bool has_value = HasValue(op.opcode);
    const std::string defined = has_value ? " " + Name(op) : Names(OutputsOf(function_, op));
    std::string line = defined.empty() ? "" : defined.substr(1) + " = ";
    absl::StrAppend(&line, OpcodeName(op.opcode), Names(op.operands));
    if (op.opcode == Opcode::kConstant) {
      line += " " + ConstantText(op.attrs<ConstantAttrs>().value(), options_.max_constant_elements);
    }
    ForEachField(op.attributes, [&]<typename T>(const char* name, const T& field) {
      if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, RowType>) {
        if (field == T()) return;
      }
      absl::StrAppend(&line, " ", name, "=", FieldText(field));
    });
    for (const Region& region : op.regions()) {
      if (!region.arguments.empty()) absl::StrAppend(&line, " ", Declarations(region));
      absl::StrAppend(&line, " ", Block(region, "yield", margin));
    }
    if (has_value) absl::StrAppend(&line, " : ", op.type.ToString());
    if (options_.origins && op.origin)
      absl::StrAppend(&line, "  // ", absl::CEscape(op.origin->ToString()));
    return line;
  }

  const Function& function_;
  const PrintOptions& options_;
  std::vector<int> numbers_;
};

}  // namespace

std::string Print(const Function& function, const PrintOptions& options) {
  return Printer(function, options).Text({});
}

std::string Print(const Module& module, const PrintOptions& options) {
  return Printer(module.function, options).Text(module.updates);
}

}  // namespace frit::ir
