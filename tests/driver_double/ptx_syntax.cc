#include "tests/driver_double/ptx_syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "tests/driver_double/fault.h"

namespace frit::driver_double {
namespace {

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { Next(); }

  // Empty at the end.
  std::string_view token() const { return token_; }
  int line() const { return line_; }

  std::string_view Next() {
    SkipBlanks();
    size_t size = std::min<size_t>(rest_.size(), 1);
    if (rest_.starts_with('"')) size = std::min(rest_.find('"', 1), rest_.size() - 1) + 1;
    if (size > 0 && IsWordCharacter(rest_[0])) {
      while (size < rest_.size()) {
        if (rest_.substr(size).starts_with("::")) size += 2;
        if (size == rest_.size() || !IsWordCharacter(rest_[size])) break;
        ++size;
      }
    }
    const std::string_view previous = token_;
    token_ = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return previous;
  }

 private:
  void SkipBlanks() {
    while (!rest_.empty()) {
      if (rest_.starts_with("//")) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
        line_ += rest_[0] == '\n' ? 1 : 0;
        rest_.remove_prefix(1);
      } else {
        return;
      }
    }
  }

  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  PtxModule ParseModule() {
    PtxModule module;
    if (lexer_.token() != ".version") Unexpected();
    while (!lexer_.token().empty()) {
      if (Accept(".version") || Accept(".target") || Accept(".address_size")) {
        lexer_.Next();
      } else if (Accept(".entry")) {
        module.entries.push_back(ParseEntry());
      } else if (!Accept(".visible") && !Accept(".extern") && !Accept(".weak")) {
        module.variables.push_back(ParseVariable());
        Expect(";");
      }
    }
    return module;
  }

 private:
  [[noreturn]] void Unexpected() {
    RefusePtx("line ", lexer_.line(), ": unexpected '", lexer_.token(), "'");
  }

  bool Accept(std::string_view token) {
    if (lexer_.token() != token) return false;
    lexer_.Next();
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Unexpected();
  }

  std::string ParseWord() {
    if (lexer_.token().empty() || !IsWordCharacter(lexer_.token()[0])) Unexpected();
    return std::string(lexer_.Next());
  }

  // The token without its leading dot.
  std::string_view Directive() const {
    return lexer_.token().starts_with('.') ? lexer_.token().substr(1) : "";
  }

  Type ParseType() {
    const std::optional<Type> type = Type::Parse(Directive());
    if (!type) Unexpected();
    lexer_.Next();
    return *type;
  }

  // Floats are written as their bits, after "0f" or "0d".
  uint64_t ParseNumber() {
    if (Accept("-")) return -ParseNumber();
    std::string_view digits = lexer_.token();
    const bool is_hex = digits.size() > 2 && digits[0] == '0' && std::isalpha(digits[1]) != 0;
    if (is_hex) digits.remove_prefix(2);
    if (digits.ends_with('U')) digits.remove_suffix(1);
    uint64_t value = 0;
    const char* begin = digits.data();
    const char* end = begin + digits.size();
    const auto parsed = std::from_chars(begin, end, value, is_hex ? 16 : 10);
    if (parsed.ec != std::errc() || parsed.ptr != end) Unexpected();
    lexer_.Next();
    return value;
  }

  Variable ParseVariable() {
    const std::optional<Space> space = ParseSpace(Directive());
    if (!space) Unexpected();
    lexer_.Next();
    Variable variable{.space = *space};
    if (Accept(".align")) variable.alignment = static_cast<int64_t>(ParseNumber());
    const int width = ParseType().bytes();
    variable.alignment = std::max<int64_t>(variable.alignment, width);
    // These describe what a pointer parameter points to.
    if (Accept(".ptr")) {
      Accept(".global");
      if (Accept(".align")) ParseNumber();
    }
    variable.name = ParseWord();
    variable.bytes = width;
    if (Accept("[")) {
      variable.bytes *= lexer_.token() == "]" ? 0 : static_cast<int64_t>(ParseNumber());
      Expect("]");
    }
    if (Accept("=")) {
      const Operand values = ParseOperand();
      for (const Operand& value : values.list.empty() ? std::vector{values} : values.list) {
        if (!value.name.empty()) Unexpected();
        variable.initializer.append(reinterpret_cast<const char*>(&value.number), width);
      }
      if (std::ssize(variable.initializer) > variable.bytes) Unexpected();
    }
    return variable;
  }

  std::array<uint32_t, 3> ParseExtents() {
    std::array<uint32_t, 3> extents = {1, 1, 1};
    for (uint32_t& extent : extents) {
      extent = ParseNumber();
      if (!Accept(",")) break;
    }
    return extents;
  }

  Entry ParseEntry() {
    Entry entry{.name = ParseWord()};
    Expect("(");
    while (!Accept(")")) {
      entry.variables.push_back(ParseVariable());
      Accept(",");
    }
    while (!Accept("{")) {
      if (Accept(".reqntid")) {
        entry.required_threads = ParseExtents();
      } else if (Accept(".maxntid")) {
        const auto [x, y, z] = ParseExtents();
        entry.max_threads = int64_t{x} * y * z;
      } else {
        if (!Accept(".minnctapersm")) Expect(".maxnreg");
        ParseNumber();
      }
    }
    ParseBlock(entry);
    return entry;
  }

  void ParseBlock(Entry& entry) {
    while (!Accept("}")) {
      if (Accept("{")) {
        ParseBlock(entry);
      } else if (Accept(".reg")) {
        ParseRegisters(entry);
      } else if (Accept(".pragma")) {
        lexer_.Next();
        Expect(";");
      } else if (!Directive().empty()) {
        entry.variables.push_back(ParseVariable());
        Expect(";");
      } else {
        ParseStatement(entry);
      }
    }
  }

  void ParseRegisters(Entry& entry) {
    const Type type = ParseType();
    do {
      entry.register_bits[ParseWord()] = type.bits * type.count;
      if (Accept("<")) {
        ParseNumber();
        Expect(">");
      }
    } while (Accept(","));
    Expect(";");
  }

  void ParseStatement(Entry& entry) {
    Statement statement{.line = lexer_.line()};
    if (Accept("@")) {
      statement.guard_is_negated = Accept("!");
      statement.guard = ParseWord();
    }
    statement.opcode = ParseWord();
    if (Accept(":")) {
      entry.labels[statement.opcode] = static_cast<int>(entry.statements.size());
      return;
    }
    while (!Accept(";")) {
      if (!statement.operands.empty()) Expect(",");
      statement.operands.push_back(ParseOperand());
    }
    entry.statements.push_back(std::move(statement));
  }

  Operand ParseOperand() {
    Operand operand;
    if (Accept("{")) {
      do {
        operand.list.push_back(ParseOperand());
      } while (Accept(","));
      Expect("}");
    } else if (Accept("[")) {
      operand = ParseOperand();
      Expect("]");
    } else if (lexer_.token().find_first_of("-0123456789") == 0) {
      operand.number = ParseNumber();
    } else {
      operand.name = ParseWord();
      if (Accept("+")) operand.number = ParseNumber();
      if (Accept("|")) operand = {.list = {operand, ParseOperand()}};
    }
    return operand;
  }

  Lexer lexer_;
};

}  // namespace

std::optional<Space> ParseSpace(std::string_view name) {
  if (name == "global" || name == "const") return Space::kGlobal;
  if (name == "shared" || name == "shared::cta") return Space::kShared;
  if (name == "local") return Space::kLocal;
  if (name == "param") return Space::kParameter;
  return std::nullopt;
}

std::optional<Type> Type::Parse(std::string_view name) {
  if (name == "pred") return Type{kBits, 1};
  const int count = name.ends_with("x2") ? 2 : 1;
  if (count == 2) name.remove_suffix(2);
  constexpr std::pair<std::string_view, Kind> kPrefixes[] = {{"b", kBits},    {"u", kUnsigned},
                                                             {"s", kSigned},  {"f", kFloat},
                                                             {"bf", kBFloat}, {"tf", kTensorFloat}};
  for (const auto& [prefix, kind] : kPrefixes) {
    for (const int bits : {8, 16, 32, 64}) {
      if (name.starts_with(prefix) && name.substr(prefix.size()) == std::to_string(bits)) {
        return Type{kind, bits, count};
      }
    }
  }
  return std::nullopt;
}

PtxModule ParsePtx(std::string_view text) { return Parser(text).ParseModule(); }

}  // namespace frit::driver_double
