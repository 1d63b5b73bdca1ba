#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "codegen/ir/attributes.h"
#include "codegen/ir/text.h"
#include "codegen/ir/type_inference.h"
#include "codegen/ir/verifier.h"
#include "runtime/base/status.h"

namespace frit::ir {
namespace {

// Unwinds to Parse.
struct SyntaxError {
  absl::string_view token;
  std::string message;
};

template <typename... Parts>
[[noreturn]] void Fail(absl::string_view token, const Parts&... parts) {
  throw SyntaxError{token, absl::StrCat(parts...)};
}

[[noreturn]] void Unexpected(absl::string_view token, absl::string_view expected) {
  if (token.empty()) Fail(token, "expected ", expected, ", got the end of the text");
  Fail(token, "expected ", expected, ", got '", token, "'");
}

// Splits text into words (names and numbers), quoted strings and single marks. Each token is a
// view of the text, which gives its position.
class Lexer {
 public:
  explicit Lexer(absl::string_view text) : rest_(text) { Advance(); }

  absl::string_view Peek() const { return next_; }
  absl::string_view Take() {
    const absl::string_view token = next_;
    Advance();
    return token;
  }
  bool Accept(absl::string_view token) {
    if (next_ != token) return false;
    Advance();
    return true;
  }
  void Expect(absl::string_view token) {
    if (!Accept(token)) Unexpected(next_, absl::StrCat("'", token, "'"));
  }
  // Whether the next token is an attribute's name.
  bool AtAttribute() const { return next_[0] != '%' && absl::StartsWith(rest_, "="); }

 private:
  static bool IsWordCharacter(char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("%_.+-", c);
  }

  size_t TokenLength() const {
    if (rest_.empty()) return 0;
    size_t length = 1;
    if (rest_[0] == '"') {
      while (length < rest_.size() && rest_[length] != '"') length += rest_[length] == '\\' ? 2 : 1;
      if (length >= rest_.size()) Fail(rest_, "the string does not end");
      return length + 1;
    }
    if (!IsWordCharacter(rest_[0])) return 1;
    while (length < rest_.size() && IsWordCharacter(rest_[length])) ++length;
    return length;
  }

  void Advance() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    while (absl::StartsWith(rest_, "//")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    }
    next_ = rest_.substr(0, TokenLength());
    rest_.remove_prefix(next_.size());
  }

  absl::string_view next_;
  absl::string_view rest_;
};

template <typename T>
T ParseNumber(absl::string_view token) {
  if constexpr (std::is_same_v<T, bool>) {
    if (token != "true" && token != "false") Unexpected(token, "true or false");
    return token == "true";
  } else if constexpr (std::is_class_v<T>) {
    return T(ParseNumber<float>(token));
  } else {
    T value{};
    const char* end = token.data() + token.size();
    const auto [stop, error] = std::from_chars(token.data(), end, value);
    if (error != std::errc() || stop != end) {
      Unexpected(token, absl::StrCat("a number of type ", ShortDTypeName(kDTypeOf<T>)));
    }
    return value;
  }
}

Tensor ParseElements(const std::vector<absl::string_view>& tokens, const Type& type) {
  return VisitPlainType(type.dtype, [&]<typename T>(std::type_identity<T>) {
    std::vector<T> elements;
    elements.reserve(tokens.size());
    for (const absl::string_view token : tokens) elements.push_back(ParseNumber<T>(token));
    return Tensor::Of(type.shape, elements);
  });
}

// Attributes that are left out mean unit steps, no padding, and a window as big as the filter.
void CompleteAttributes(Instruction& op) {
  const size_t rank = op.operands.empty() ? 0 : op.operand(0).type.shape.size();
  if (auto* slice = std::get_if<SliceAttrs>(&op.attributes)) {
    if (slice->strides.empty()) slice->strides.assign(rank, 1);
  } else if (auto* pad = std::get_if<PadAttrs>(&op.attributes)) {
    if (pad->interior.empty()) pad->interior.assign(rank, 0);
  } else if (auto* pool = std::get_if<ReduceWindowAttrs>(&op.attributes)) {
    CompleteWindow(pool->window);
  } else if (auto* conv = std::get_if<ConvAttrs>(&op.attributes); conv && op.operands.size() == 2) {
    CompleteWindow(conv->window,
                   op.opcode == Opcode::kConvFilterGrad ? op.type.shape : op.operand(1).type.shape);
  }
}

class Parser {
 public:
  explicit Parser(absl::string_view text) : lexer_(text) {}

  Function ParseFunction() && {
    lexer_.Expect("func");
    ParseList("(", ")", [&] { ParseParameter(); });
    lexer_.Expect("{");
    while (!lexer_.Accept("return")) ParseInstruction();
    for (const Instruction* result : ParseValues()) function_.AddResult(result);
    lexer_.Expect("}");
    if (!lexer_.Peek().empty()) Unexpected(lexer_.Peek(), "the end of the text");
    return std::move(function_);
  }

 private:
  template <typename ParseItem>
  void ParseList(absl::string_view open, absl::string_view close, const ParseItem& parse_item) {
    lexer_.Expect(open);
    if (lexer_.Accept(close)) return;
    do {
      parse_item();
    } while (lexer_.Accept(","));
    lexer_.Expect(close);
  }

  bool AtName() const { return absl::StartsWith(lexer_.Peek(), "%"); }

  absl::string_view ParseName() {
    if (!AtName()) Unexpected(lexer_.Peek(), "a name that starts with %");
    return lexer_.Take();
  }

  Operands ParseValues() {
    Operands values;
    if (!AtName()) return values;
    do {
      const absl::string_view name = ParseName();
      const auto found = values_.find(std::string(name));
      if (found == values_.end()) Fail(name, name, " is not defined");
      values.push_back(found->second);
    } while (lexer_.Accept(","));
    return values;
  }

  Type ParseType() {
    const absl::string_view name = lexer_.Take();
    const std::optional<DType> dtype = ParseDType(name);
    if (!dtype || !AcceptsDType(Opcode::kConvert, *dtype)) Unexpected(name, "an element type");
    Type type{*dtype};
    ParseField(type.shape);
    if (!CheckedNumElements(type.shape)) Fail(name, "no value has the type ", type.ToString());
    return type;
  }

  void ParseField(int& field) { field = ParseNumber<int>(lexer_.Take()); }
  void ParseField(int64_t& field) { field = ParseNumber<int64_t>(lexer_.Take()); }
  void ParseField(Dims& field) {
    ParseList("[", "]", [&] { ParseField(field.emplace_back()); });
  }
  void ParseField(Opcode& field) {
    const std::optional<Opcode> opcode = ParseOpcode(lexer_.Peek());
    if (!opcode || opcode == Opcode::kParameter) Unexpected(lexer_.Peek(), "an opcode");
    field = *opcode;
    lexer_.Take();
  }
  void ParseField(absl::StatusCode& field) {
    for (int code = 1; code <= static_cast<int>(absl::StatusCode::kUnauthenticated); ++code) {
      field = static_cast<absl::StatusCode>(code);
      if (lexer_.Accept(absl::StatusCodeToString(field))) return;
    }
    Unexpected(lexer_.Peek(), "an error code such as INVALID_ARGUMENT");
  }
  void ParseField(std::string& field) {
    const absl::string_view token = lexer_.Take();
    if (!absl::StartsWith(token, "\"") ||
        !absl::CUnescape(token.substr(1, token.size() - 2), &field)) {
      Unexpected(token, "a quoted string");
    }
  }

  void ParseAttribute(Instruction& op) {
    const absl::string_view name = lexer_.Take();
    lexer_.Expect("=");
    bool known = false;
    ForEachField(op.attributes, [&](const char* field_name, auto& field) {
      if (name != field_name) return;
      known = true;
      field = {};
      ParseField(field);
    });
    if (!known) Fail(name, OpcodeName(op.opcode), " has no attribute '", name, "'");
  }

  void ParseConstant(Instruction& op) {
    const absl::string_view start = lexer_.Peek();
    std::vector<absl::string_view> tokens;
    if (start == "[") {
      ParseList("[", "]", [&] { tokens.push_back(lexer_.Take()); });
    } else {
      tokens.push_back(lexer_.Take());
    }
    lexer_.Expect(":");
    op.type = ParseType();
    if (std::ssize(tokens) != op.type.size()) {
      Fail(start, op.type.ToString(), " has ", op.type.size(), " elements, got ", tokens.size());
    }
    op.attributes = ConstantAttrs{ParseElements(tokens, op.type)};
  }

  void ParseOperation(absl::string_view start, Instruction& op) {
    op.attributes = DefaultAttributes(op.opcode);
    if (op.opcode != Opcode::kIota) op.operands = ParseValues();
    while (!lexer_.Peek().empty() && lexer_.AtAttribute()) ParseAttribute(op);
    const bool has_type = lexer_.Accept(":");
    if (has_type) op.type = ParseType();
    CompleteAttributes(op);
    if (has_type) return;
    if (!TypeIsImplied(op.opcode)) Fail(start, OpcodeName(op.opcode), " needs a type");
    op.type = InferType(op).value_or(Type());  // Define reports an error.
  }

  void ParseInstruction() {
    absl::string_view name;
    if (lexer_.Peek() != "check") {
      if (!AtName()) Unexpected(lexer_.Peek(), "an instruction or 'return'");
      name = lexer_.Take();
      lexer_.Expect("=");
    }
    const absl::string_view start = lexer_.Peek();
    Instruction op;
    ParseField(op.opcode);
    if (op.opcode == Opcode::kCheck && !name.empty()) Fail(start, "a check has no value");
    if (op.opcode == Opcode::kConstant) {
      ParseConstant(op);
    } else {
      ParseOperation(start, op);
    }
    Define(name, start, std::move(op));
  }

  void ParseParameter() {
    const absl::string_view name = ParseName();
    lexer_.Expect(":");
    Instruction parameter{.type = ParseType()};
    parameter.attributes = ParameterAttrs{.stable = lexer_.Accept("stable")};
    Define(name, name, std::move(parameter));
  }

  void Define(absl::string_view name, absl::string_view start, Instruction op) {
    if (const absl::Status status = Verify(op); !status.ok()) Fail(start, status.message());
    const Instruction* added = function_.Append(std::move(op));
    if (!name.empty() && !values_.emplace(name, added).second)
      Fail(name, name, " is defined twice");
  }

  Lexer lexer_;
  Function function_;
  std::unordered_map<std::string, const Instruction*> values_;
};

}  // namespace

absl::StatusOr<Function> Parse(absl::string_view text) {
  try {
    return Parser(text).ParseFunction();
  } catch (const SyntaxError& error) {
    const absl::string_view before = text.substr(0, error.token.data() - text.data());
    const size_t line_start = before.rfind('\n') + 1;  // Zero if there is no newline.
    return InvalidArgument("line ", std::ranges::count(before, '\n') + 1, ", column ",
                           before.size() - line_start + 1, ": ", error.message);
  }
}

}  // namespace frit::ir
