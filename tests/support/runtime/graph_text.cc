#include "tests/support/runtime/graph_text.h"

#include <map>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "runtime/functions/function_library.h"
#include "runtime/ops/op_registry.h"

namespace frit {
namespace {

void Require(const absl::Status& status) {
  if (!status.ok()) throw std::invalid_argument(status.ToString());
}

template <typename T>
T Require(absl::StatusOr<T> result) {
  Require(result.status());
  return *std::move(result);
}

class Parser {
 public:
  explicit Parser(absl::string_view text) : rest_(text) {}

  Graph ParseGraph() {
    auto library = std::make_shared<FunctionLibrary>();
    std::vector<FunctionNode> nodes;
    for (SkipSpace(); !rest_.empty(); SkipSpace()) {
      if (Accept("func ")) {
        library->Add(ParseFunction());
      } else {
        nodes.push_back(ParseNode());
      }
    }
    Graph graph;
    if (!library->functions().empty()) graph.library = library;
    for (const FunctionNode& node : nodes) {
      if (graph.FindNode(node.name) != nullptr) Fail("no second node named " + node.name);
      graph.AddNode(node.name, node.op, {}, node.attrs)->device = node.device;
    }
    for (Node* node : graph.nodes()) {
      for (absl::string_view input : nodes[node->id].inputs) {
        if (absl::ConsumePrefix(&input, "^")) {
          node->control_inputs.push_back(Require(graph.FindOutput(input)).node);
        } else {
          node->inputs.push_back(Require(graph.FindOutput(input)));
        }
      }
    }
    return graph;
  }

  AttrValue ParseValue() {
    if (Accept("[")) return ParseList();
    if (Accept("@")) return FunctionRef{Word(), nullptr};
    if (Accept("$")) return AttrPlaceholder{Word()};
    if (Accept("shape?")) return PartialShape{};
    if (Accept("shape[")) return PartialShape{ParseDims()};
    if (absl::StartsWith(rest_, "'")) return Quoted();
    const std::string word = Word();
    if (word == "true" || word == "false") return word == "true";
    if (const std::optional<DType> dtype = ParseDType(word)) {
      return Accept("[") ? AttrValue(ParseTensor(*dtype)) : AttrValue(*dtype);
    }
    if (int64_t integer = 0; absl::SimpleAtoi(word, &integer)) return integer;
    return static_cast<float>(ToDouble(word));
  }

 private:
  [[noreturn]] void Fail(absl::string_view expected) const {
    throw std::invalid_argument(absl::StrCat("expected ", expected, " at: ", rest_.substr(0, 60)));
  }

  void SkipSpace() {
    while (absl::StartsWith(rest_ = absl::StripLeadingAsciiWhitespace(rest_), "#")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
  }

  bool Accept(absl::string_view token) {
    SkipSpace();
    return absl::ConsumePrefix(&rest_, token);
  }

  void Expect(absl::string_view token) {
    if (!Accept(token)) Fail(token);
  }

  std::string Word(absl::string_view delimiters = " \n,:=()[]{}") {
    SkipSpace();
    const std::string word(rest_.substr(0, rest_.find_first_of(delimiters)));
    if (word.empty()) Fail("a word");
    rest_.remove_prefix(word.size());
    return word;
  }

  std::string InputName() { return Word(" \n,)"); }

  std::string Quoted() {
    Expect("'");
    const absl::string_view escaped = rest_.substr(0, rest_.find('\''));
    std::string text;
    if (!absl::CUnescape(escaped, &text)) Fail("valid escapes");
    rest_.remove_prefix(escaped.size());
    Expect("'");
    return text;
  }

  double ToDouble(const std::string& word) const {
    if (word == "true" || word == "false") return word == "true" ? 1 : 0;
    double value = 0;
    if (!absl::SimpleAtod(word, &value)) Fail("a number, not " + word);
    return value;
  }

  template <typename ParseItem>
  void Separated(absl::string_view close, const ParseItem& parse_item) {
    while (!Accept(close)) {
      parse_item();
      Accept(",");
    }
  }

  Dims ParseDims() {
    Dims dims;
    Separated("]", [&] { dims.push_back(Accept("?") ? -1 : std::stoll(Word())); });
    return dims;
  }

  Tensor ParseTensor(DType dtype) {
    const Shape shape = ParseDims();
    std::vector<std::string> words;
    Expect("(");
    Separated(")", [&] { words.push_back(dtype == DType::kString ? Quoted() : Word()); });
    if (words.size() == 1) words.assign(NumElements(shape), std::string(words[0]));
    if (std::ssize(words) != NumElements(shape)) Fail("as many values as the shape holds");
    if (dtype == DType::kString) return Tensor::Of(shape, words);
    std::vector<int64_t> integers;
    std::vector<double> reals;
    for (const std::string& word : words) {
      IsInteger(StorageType(dtype)) ? integers.push_back(std::stoll(word))
                                    : reals.push_back(ToDouble(word));
    }
    return IsInteger(StorageType(dtype)) ? Tensor::FromIntegers(dtype, shape, integers)
                                         : Tensor::FromDoubles(dtype, shape, reals);
  }

  AttrValue ParseList() {
    AttrValue list = std::vector<int64_t>();
    bool first = true;
    const auto append = [&]<typename T>(const T& item) {
      if constexpr (std::is_constructible_v<AttrValue, std::vector<T>>) {
        if (std::exchange(first, false)) list = std::vector<T>();
        std::get<std::vector<T>>(list).push_back(item);
      } else {
        Fail("something that a list can hold");
      }
    };
    Separated("]", [&] { std::visit(append, static_cast<AttrValue::variant>(ParseValue())); });
    return list;
  }

  FunctionNode ParseNode() {
    FunctionNode node;
    node.name = Word();
    Expect("=");
    node.op = Word();
    Expect("(");
    Separated(")", [&] { node.inputs.push_back(InputName()); });
    if (Accept("{")) {
      Separated("}", [&] {
        AttrValue& value = node.attrs[Word()];
        Expect(":");
        value = ParseValue();
      });
    }
    if (Accept("on '")) {
      node.device = Word("'");
      Expect("'");
    }
    if (node.op == "Const" && node.attrs.contains("value")) {
      node.attrs.emplace("dtype", std::get<Tensor>(node.attrs["value"]).dtype());
    }
    return node;
  }

  ArgDef ParseArgument() {
    ArgDef arg;
    arg.name = Word();
    Expect(":");
    const std::string type = Word();
    arg.type = ParseDType(type).value_or(DType::kInvalid);
    if (arg.type == DType::kInvalid) arg.type_attr = type;
    return arg;
  }

  FunctionDef ParseFunction() {
    FunctionDef function;
    function.name = Word();
    Expect("(");
    Separated(")", [&] { function.inputs.push_back(ParseArgument()); });
    Expect("->");
    Expect("(");
    Separated(")", [&] {
      if (Accept("^")) return function.control_returns.push_back(Word());
      function.outputs.push_back(ParseArgument());
      Expect("=");
      function.returns[function.outputs.back().name] = InputName();
    });
    Expect("{");
    Separated("}", [&] { function.nodes.push_back(ParseNode()); });
    return function;
  }

  absl::string_view rest_;
};

// An op with a list among its inputs gives it all those that the other arguments leave.
void InferAttrsFromInputs(Node& node, const OpDef& def, const std::vector<DType>& types) {
  const int64_t list_length = std::ssize(types) - std::ssize(def.inputs) + 1;
  auto next = types.begin();
  for (const ArgDef& arg : def.inputs) {
    int64_t length = 1;
    if (!arg.number_attr.empty()) {
      node.attrs.emplace(arg.number_attr, list_length);
      length = node.attr<int64_t>(arg.number_attr);
    } else if (!arg.type_list_attr.empty()) {
      const auto* given = node.FindAttr<std::vector<DType>>(arg.type_list_attr);
      length = given != nullptr ? std::ssize(*given) : list_length;
    }
    if (length < 0 || length > types.end() - next) return;
    if (!arg.type_list_attr.empty()) {
      node.attrs.emplace(arg.type_list_attr, std::vector<DType>(next, next + length));
    } else if (!arg.type_attr.empty() && length > 0 && *next != DType::kInvalid) {
      node.attrs.emplace(arg.type_attr, *next);
    }
    next += length;
  }
}

}  // namespace

Graph GraphFromText(absl::string_view text) { return Parser(text).ParseGraph(); }

Graph ResolvedGraphFromText(absl::string_view text, const OpRegistry& registry) {
  Graph graph = GraphFromText(text);
  std::map<std::string, int64_t> next_index;
  for (Node* node : graph.nodes()) {
    if (node->op == kArgOp || node->op == kRetvalOp) {
      node->attrs.emplace("index", next_index[node->op]++);
    }
  }
  std::vector<std::vector<DType>> output_types(graph.size());
  for (Node* node : Require(graph.TopologicalOrder())) {
    const OpDef* def = registry.Find(node->op);
    if (def == nullptr) continue;
    std::vector<DType> input_types;
    for (const Output& input : node->inputs) {
      const std::vector<DType>& known = output_types[input.node->id];
      input_types.push_back(input.index < std::ssize(known) ? known[input.index] : DType::kInvalid);
    }
    InferAttrsFromInputs(*node, *def, input_types);
    output_types[node->id] = def->Complete(*node).value_or(std::vector<DType>());
  }
  Require(ResolveOps(graph, registry));
  return graph;
}

Tensor TensorFromText(absl::string_view text) {
  return std::get<Tensor>(Parser(text).ParseValue());
}

std::vector<std::string> NodeLines(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Node* node : graph.nodes()) {
    std::vector<std::string> inputs;
    inputs.reserve(node->inputs.size() + node->control_inputs.size());
    for (const Output& input : node->inputs) {
      inputs.push_back(input.index == 0 ? input.node->name : input.ToString());
    }
    for (const Node* input : node->control_inputs) inputs.push_back("^" + input->name);
    lines.push_back(
        absl::StrCat(node->name, " = ", node->op, "(", absl::StrJoin(inputs, ", "), ")"));
  }
  return lines;
}

}  // namespace frit
