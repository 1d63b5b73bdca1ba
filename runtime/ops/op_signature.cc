// Implements ParseOpSignature, whose grammar op_def.h describes.

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "runtime/ops/attr_kind.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace {

struct TypeSet {
  absl::string_view name;
  bool (*contains)(DType);
};

constexpr TypeSet kTypeSets[] = {
    {"signed", IsSignedInteger},
    {"unsigned", IsUnsignedInteger},
    {"integer", IsInteger},
    {"index", [](DType t) { return t == DType::kInt32 || t == DType::kInt64; }},
    {"floating", IsFloat},
    {"complex", IsComplex},
    {"real", [](DType t) { return IsInteger(t) || IsFloat(t); }},
    {"numeric", [](DType t) { return IsPlain(t) && !IsQuantized(t) && t != DType::kBool; }},
    {"plain", [](DType t) { return IsPlain(t) && !IsQuantized(t); }},
    {"quantized", IsQuantized},
};

constexpr std::pair<absl::string_view, InputUse> kInputUses[] = {
    {"const", InputUse::kConstant},          {"shape", InputUse::kShapeOnly},
    {"read", InputUse::kReadsVariable},      {"write", InputUse::kWritesVariable},
    {"modify", InputUse::kModifiesVariable},
};

class SignatureParser {
 public:
  explicit SignatureParser(absl::string_view signature) : whole_(signature), rest_(signature) {}

  OpDef Parse() {
    OpDef def;
    def.name = Word();
    if (def.name == "stateful") {
      def.is_stateful = true;
      def.name = Word();
    }
    Sequence("(", ")", [&] { def.inputs.push_back(Arg()); });
    Expect("->");
    Sequence("(", ")", [&] { def.outputs.push_back(Arg()); });
    if (Sees("{")) Sequence("{", "}", [&] { def.attrs.push_back(Attr()); });
    Require(absl::StripAsciiWhitespace(rest_).empty(), "the end");
    for (ArgDef& arg : def.inputs) BindType(def, arg);
    for (ArgDef& arg : def.outputs) BindType(def, arg);
    return def;
  }

 private:
  void Require(bool condition, absl::string_view expected) const {
    if (condition) return;
    const std::string what =
        absl::StrCat("expected ", expected, " before '", rest_, "' in the signature ", whole_);
    internal::CheckFailed(__FILE__, __LINE__, what.c_str());
  }

  bool Sees(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::StartsWith(rest_, token);
  }
  bool Accept(absl::string_view token) { return Sees(token) && absl::ConsumePrefix(&rest_, token); }
  void Expect(absl::string_view token) { Require(Accept(token), token); }

  std::string Take(size_t length) {
    std::string text(rest_.substr(0, length));
    rest_.remove_prefix(text.size());
    return text;
  }

  // A name or a number.
  std::string Word() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    const size_t length = rest_.find_first_of(" \n,:|*=()[]{}'");
    Require(length > 0 && !rest_.empty(), "a word");
    return Take(length);
  }

  std::string Quoted() {
    Expect("'");
    std::string text = Take(rest_.find('\''));
    Expect("'");
    return text;
  }

  template <typename ParseItem>
  void Sequence(absl::string_view open, absl::string_view close, const ParseItem& parse_item) {
    Expect(open);
    while (!Accept(close)) {
      parse_item();
      if (!Sees(close)) Expect(",");
    }
  }

  ArgDef Arg() {
    ArgDef arg;
    for (arg.name = Word(); !Accept(":"); arg.name = Word()) {
      const auto* use = std::ranges::find_if(
          kInputUses, [&](const auto& candidate) { return candidate.first == arg.name; });
      if (use != std::end(kInputUses)) {
        arg.use = use->second;
      } else {
        Require(arg.name == "ref", ":");
        arg.is_ref = true;
      }
    }
    arg.type_attr = Word();
    if (Accept("*")) arg.number_attr = std::exchange(arg.type_attr, Word());
    return arg;
  }

  // What the word after an argument's colon names is known only once the attributes are read.
  void BindType(const OpDef& def, ArgDef& arg) const {
    const auto declares = [&](const std::string& name, size_t kind) {
      return std::ranges::any_of(
          def.attrs, [&](const AttrDef& attr) { return attr.name == name && attr.kind == kind; });
    };
    Require(arg.number_attr.empty() || declares(arg.number_attr, kAttrKind<int64_t>),
            "an int attribute " + arg.number_attr);
    if (declares(arg.type_attr, kAttrKind<DType>)) return;
    const std::string word = std::exchange(arg.type_attr, "");
    if (declares(word, kAttrKind<std::vector<DType>>)) {
      arg.type_list_attr = word;
    } else {
      arg.type = Type(word);
    }
  }

  DType Type(const std::string& word) const {
    const std::optional<DType> type = ParseDType(word);
    Require(type.has_value(), "a type in place of " + word);
    return *type;
  }

  AttrDef Attr() {
    AttrDef attr;
    attr.name = Word();
    Expect(":");
    const bool is_list = Accept("list(");
    attr.kind = ElementKind(attr);
    if (is_list) {
      Expect(")");
      attr.kind += kScalarAttrKinds;
    }
    if (Accept("=")) attr.default_value = Default(attr.kind);
    return attr;
  }

  size_t ElementKind(AttrDef& attr) {
    if (Sees("'")) {
      do attr.allowed_strings.push_back(Quoted());
      while (Accept("|"));
      return kAttrKind<std::string>;
    }
    const std::string word = Word();
    const auto* kind = std::ranges::find(kScalarAttrKindNames, word);
    if (kind != std::end(kScalarAttrKindNames) && !Sees("|")) return kind - kScalarAttrKindNames;
    AllowTypes(word, attr.allowed_types);
    while (Accept("|")) AllowTypes(Word(), attr.allowed_types);
    return kAttrKind<DType>;
  }

  void AllowTypes(const std::string& word, std::vector<DType>& allowed) const {
    const auto* set = std::ranges::find(kTypeSets, word, &TypeSet::name);
    if (set == std::end(kTypeSets)) return allowed.push_back(Type(word));
    for (int i = 0; i <= static_cast<int>(DType::kVariant); ++i) {
      if (set->contains(static_cast<DType>(i))) allowed.push_back(static_cast<DType>(i));
    }
  }

  AttrValue Default(size_t kind) {
    AttrValue value = EmptyAttrOfKind(kind);
    std::visit([this](auto& alternative) { this->Read(alternative); },
               static_cast<AttrValue::variant&>(value));
    return value;
  }

  void Read(bool& value) { Require(absl::SimpleAtob(Word(), &value), "true or false"); }
  void Read(int64_t& value) { Require(absl::SimpleAtoi(Word(), &value), "an integer"); }
  void Read(float& value) { Require(absl::SimpleAtof(Word(), &value), "a number"); }
  void Read(std::string& value) { value = Quoted(); }
  void Read(DType& value) { value = Type(Word()); }
  void Read(FunctionRef& value) { value.name = Quoted(); }
  void Read(PartialShape& value) {
    if (Accept("unknown")) return;
    std::vector<int64_t> dims;
    Read(dims);
    value.dims = Dims(dims.begin(), dims.end());
  }
  template <typename T>
  void Read(std::vector<T>& values) {
    Sequence("[", "]", [&] {
      T value{};
      Read(value);
      values.push_back(std::move(value));
    });
  }
  template <typename T>
  void Read(T&) {
    Require(false, "no default for this kind of attribute");
  }

  absl::string_view whole_;
  absl::string_view rest_;
};

}  // namespace

OpDef ParseOpSignature(absl::string_view signature) { return SignatureParser(signature).Parse(); }

}  // namespace frit
