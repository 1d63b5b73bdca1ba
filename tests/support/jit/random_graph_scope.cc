#include "tests/support/jit/random_graph_scope.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace frit::random_graphs {
namespace {

// TensorFlow's name for an op's first output, which function bodies must use.
std::string OutputName(const std::string& op) {
  static const std::map<std::string, std::string> kNames = {
      {"Abs", "y"},
      {"AddV2", "z"},
      {"Cast", "y"},
      {"Ceil", "y"},
      {"Equal", "z"},
      {"Floor", "y"},
      {"IsNan", "y"},
      {"Pow", "z"},
      {"RealDiv", "z"},
      {"Round", "y"},
      {"Sqrt", "y"},
      {"FloorDiv", "z"},
      {"FloorMod", "z"},
      {"Greater", "z"},
      {"LogicalNot", "y"},
      {"Less", "z"},
      {"MatMul", "product"},
      {"Maximum", "z"},
      {"Minimum", "z"},
      {"Mul", "z"},
      {"Neg", "y"},
      {"NotEqual", "z"},
      {"Relu", "activations"},
      {"Sign", "y"},
      {"Sub", "z"},
      {"Transpose", "y"},
      {"Unique", "y"},
      {"Cumsum", "out"},
      {"TensorListReserve", "handle"},
      {"TensorListSetItem", "output_handle"},
      {"TensorListStack", "tensor"},
      {"TensorListFromTensor", "output_handle"},
      {"TensorListPushBack", "output_handle"},
      {"TensorListGetItem", "item"},
      {"EmptyTensorList", "handle"},
      {"TensorArrayWriteV3", "flow_out"},
      {"TensorArraySizeV3", "size"},
      {"TensorArrayGatherV3", "value"},
      {"LogicalAnd", "z"},
  };
  const auto found = kNames.find(op);
  return found == kNames.end() ? "output" : found->second;
}

}  // namespace

int64_t Largest(MatrixSide extent) {
  return extent == MatrixSide::kOne ? 1 : extent == MatrixSide::kThree ? 3 : kLargestFedExtent;
}

std::string Scope::Node(const std::string& op, const std::vector<std::string>& inputs,
                        const std::string& attrs) {
  std::string name = draft_.NewName("n");
  const std::string refusal = random().OneIn(draft_.refusal_odds)
                                  ? attrs.empty() ? "_XlaCompile: false" : ", _XlaCompile: false"
                                  : "";
  const std::string all = attrs + refusal;
  absl::StrAppend(&text_, "  ", name, " = ", op, "(", absl::StrJoin(inputs, ", "), ")",
                  all.empty() ? "" : " {" + all + "}", "\n");
  return name;
}

std::string Scope::Output(const std::string& node, const std::string& output_name,
                          int index) const {
  if (in_function()) return absl::StrCat(node, ":", output_name, ":", index);
  return index == 0 ? node : absl::StrCat(node, ":", index);
}

std::string Scope::Op(const std::string& op, const std::vector<std::string>& inputs,
                      const std::string& attrs) {
  return Output(Node(op, inputs, attrs), OutputName(op));
}

std::string Scope::Constant(const std::string& value) {
  std::vector<std::string> inputs;
  if (!pivot.empty()) inputs.push_back("^" + pivot);
  return Op("Const", inputs,
            absl::StrCat("dtype: ", value.substr(0, value.find('[')), ", value: ", value));
}

std::string Scope::Access(int variable, bool writes, const std::string& op,
                          std::vector<std::string> inputs, const std::string& attrs) {
  Accesses& earlier = accesses_[variable];
  const int64_t aliases = (std::ssize(handles) - variable - 1) / kVariables;
  inputs.insert(inputs.begin(), handles[variable + kVariables * random().Between(0, aliases)]);
  if (!earlier.last_write.empty()) inputs.push_back("^" + earlier.last_write);
  if (!writes) return earlier.reads.emplace_back(Node(op, inputs, attrs));
  for (const std::string& read : earlier.reads) inputs.push_back("^" + read);
  earlier = {.last_write = Node(op, inputs, attrs)};
  return earlier.last_write;
}

std::vector<std::string> Scope::Effects() const {
  std::vector<std::string> effects = assertions;
  for (const Accesses& accesses : accesses_) {
    effects.push_back(accesses.last_write);
    effects.insert(effects.end(), accesses.reads.begin(), accesses.reads.end());
  }
  std::erase(effects, "");
  std::ranges::sort(effects);
  effects.erase(std::unique(effects.begin(), effects.end()), effects.end());
  for (std::string& effect : effects) effect.insert(0, "^");
  return effects;
}

void Scope::FollowEffectsWith(const std::string& node) {
  assertions.clear();
  accesses_.fill({.last_write = node});
}

}  // namespace frit::random_graphs
