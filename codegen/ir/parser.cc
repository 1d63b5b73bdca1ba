#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "codegen/ir/attributes.h"
#include "codegen/ir/opcode_rules.h"
#include "codegen/ir/statements.h"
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

  Module ParseModule() && {
    const absl::string_view start = lexer_.Peek();
    lexer_.Expect("func");
    ParseList("(", ")", [&] { ParseDeclaration(Opcode::kParameter); });
    Region body;
    ParseBlock("return", body);
    if (!lexer_.Peek().empty()) Unexpected(lexer_.Peek(), "the end of the text");
    Module module;
    for (int i = 0; i < std::ssize(body.results); ++i) {
      function_.AddResult(body.results[i]);
      if (body.replaced.empty() || body.replaced[i] == nullptr) continue;
      const Instruction& old = *body.replaced[i];
      if (old.opcode != Opcode::kParameter || old.type != body.results[i]->type) {
        Fail(start, "result ", i, " can only take the memory of a parameter of its type");
      }
      module.updates.push_back({i, old.id});  // The parameters came first.
    }
    if (const absl::Status status = Verify(function_); !status.ok()) Fail(start, status.message());
    module.function = std::move(function_);
    return module;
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

  const Instruction* ParseValue() {
    const absl::string_view name = ParseName();
    const auto found = values_.find(std::string(name));
    if (found == values_.end()) Fail(name, name, " is not defined");
    return found->second;
  }

  Operands ParseValues() {
    Operands values;
    if (!AtName()) return values;
    do {
      values.push_back(ParseValue());
    } while (lexer_.Accept(","));
    return values;
  }

  // Appends the instructions, and sets the region's results.
  void ParseBlock(absl::string_view ending, Region& region) {
    lexer_.Expect("{");
    while (!lexer_.Accept(ending)) ParseInstruction(ending);
    for (bool has_more = AtName(); has_more; has_more = lexer_.Accept(",")) {
      region.results.push_back(ParseValue());
      if (!lexer_.Accept("over")) continue;
      region.replaced.resize(region.results.size());
      region.replaced.back() = ParseValue();
    }
    if (!region.replaced.empty()) region.replaced.resize(region.results.size());
    lexer_.Expect("}");
  }

  Region ParseRegion() {
    constexpr size_t kMaxDepth = 100;
    const Function::Mark start = function_.mark();
    if (start.depth == kMaxDepth) Fail(lexer_.Peek(), "regions are nested too deep");
    function_.OpenRegion();
    if (lexer_.Peek() == "(") ParseList("(", ")", [&] { ParseDeclaration(Opcode::kArgument); });
    Region ending;
    ParseBlock("yield", ending);
    std::erase_if(values_, [&](const auto& named) { return named.second->id >= start.size; });
    Region region = function_.CloseRegion();
    region.results = std::move(ending.results);
    region.replaced = std::move(ending.replaced);
    return region;
  }

  Type ParseType() {
    const absl::string_view name = lexer_.Take();
    if (name == "list") return Type::List();
    const std::optional<DType> dtype = ParseDType(name);
    if (!dtype || !AcceptsDType(Opcode::kConvert, *dtype)) Unexpected(name, "an element type");
    Type type{*dtype};
    ParseField(type.shape);
    if (!CheckedNumElements(type.shape)) Fail(name, "no value has the type ", type.ToString());
    return type;
  }

  void ParseField(bool& field) { field = ParseNumber<bool>(lexer_.Take()); }
  void ParseField(int& field) { field = ParseNumber<int>(lexer_.Take()); }
  void ParseField(int64_t& field) { field = ParseNumber<int64_t>(lexer_.Take()); }
  void ParseField(Extent& field) {
    int64_t number = 0;
    ParseField(number);
    field = number;
  }
  void ParseField(Extents& field) {
    Dims numbers;
    ParseField(numbers);
    field = numbers;
  }
  void ParseField(Dims& field) {
    ParseList("[", "]", [&] { ParseField(field.emplace_back()); });
  }
  void ParseField(Opcode& field) {
    const std::optional<Opcode> opcode = ParseOpcode(lexer_.Peek());
    if (!opcode || IsGiven(*opcode)) Unexpected(lexer_.Peek(), "an opcode");
    field = *opcode;
    lexer_.Take();
  }
  Type ParseArrayType() {
    if (lexer_.Peek() == "list") Unexpected(lexer_.Peek(), "an element type");
    return ParseType();
  }

  void ParseField(RowType& field) { field = AsRow(ParseArrayType()); }

  void ParseField(ListRules::Blank& field) {
    const auto* const name = std::ranges::find(kBlankNames, lexer_.Peek());
    if (name == kBlankNames.end())
      Unexpected(lexer_.Peek(), "what a blank row gives, such as zeros");
    field = static_cast<ListRules::Blank>(name - kBlankNames.begin());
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
    op.type = ParseArrayType();
    if (std::ssize(tokens) != op.type.size()) {
      Fail(start, op.type.ToString(), " has ", op.type.size().value(), " elements, got ",
           tokens.size());
    }
    op.attributes = ConstantAttrs{ParseElements(tokens, op.type)};
  }

  void ParseOperation(absl::string_view start, Instruction& op) {
    op.attributes = DefaultAttributes(op.opcode);
    if (op.opcode != Opcode::kIota) op.operands = ParseValues();
    while (!lexer_.Peek().empty() && lexer_.AtAttribute()) ParseAttribute(op);
    if (auto* owned = std::get_if<RegionAttrs>(&op.attributes)) {
      while (lexer_.Peek() == "(" || lexer_.Peek() == "{") owned->regions.push_back(ParseRegion());
    }
    const bool has_type = lexer_.Accept(":");
    if (has_type) op.type = ParseArrayType();
    CompleteAttributes(op);
    if (has_type) return;
    if (!TypeIsImplied(op.opcode)) Fail(start, OpcodeName(op.opcode), " needs a type");
    op.type = InferType(op).value_or(Type());  // Define reports an error.
  }

  void ParseInstruction(absl::string_view ending) {
    std::vector<absl::string_view> names;
    if (lexer_.Peek() != "check" && lexer_.Peek() != "branch") {
      if (!AtName()) Unexpected(lexer_.Peek(), absl::StrCat("an instruction or '", ending, "'"));
      do {
        names.push_back(ParseName());
      } while (lexer_.Accept(","));
      lexer_.Expect("=");
    }
    const absl::string_view start = lexer_.Peek();
    Instruction op;
    ParseField(op.opcode);
    if (op.opcode == Opcode::kCheck && !names.empty()) Fail(start, "a check has no value");
    if (op.opcode == Opcode::kConstant) {
      ParseConstant(op);
    } else {
      ParseOperation(start, op);
    }
    const Instructions values = Define(start, std::move(op));
    if (names.size() != values.size()) {
      Fail(start, "it gives ", values.size(), " values, and has ", names.size(), " names");
    }
    for (size_t i = 0; i < names.size(); ++i) Name(names[i], values[i]);
  }

  void ParseDeclaration(Opcode opcode) {
    const absl::string_view name = ParseName();
    lexer_.Expect(":");
    Instruction given{.opcode = opcode, .type = ParseType()};
    if (opcode == Opcode::kParameter) given.attributes = ParameterAttrs{lexer_.Accept("stable")};
    Name(name, Define(name, std::move(given))[0]);
  }

  // Returns the values that it gives.
  Instructions Define(absl::string_view start, Instruction op) {
    if (const absl::Status status = Verify(op); !status.ok()) Fail(start, status.message());
    const Instruction* added = function_.Append(std::move(op));
    if (HasValue(added->opcode)) return {added};
    if (added->opcode == Opcode::kCheck) return {};
    Instructions outputs;
    const std::vector<Type> types = InferOutputs(*added).value();
    for (const Type& type : types) {
      outputs.push_back(
          function_.Append({.opcode = Opcode::kResult, .type = type, .operands = {added}}));
    }
    return outputs;
  }

  void Name(absl::string_view name, const Instruction* value) {
    if (!values_.emplace(name, value).second) Fail(name, name, " is defined twice");
  }

  Lexer lexer_;
  Function function_;
  std::unordered_map<std::string, const Instruction*> values_;
};

}  // namespace

absl::StatusOr<Module> ParseModule(absl::string_view text) {
  try {
    return Parser(text).ParseModule();
  } catch (const SyntaxError& error) {
    const absl::string_view before = text.substr(0, error.token.data() - text.data());
    const size_t line_start = before.rfind('\n') + 1;  // Zero if there is no newline.
    return InvalidArgument("line ", std::ranges::count(before, '\n') + 1, ", column ",
                           before.size() - line_start + 1, ": ", error.message);
  }
}

}  // namespace frit::ir
