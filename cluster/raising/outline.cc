#include "cluster/raising/outline.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace frit {
namespace {

// A prefix that begins no node's name.
std::string UnusedPrefix(std::string prefix, std::span<Node* const> nodes) {
  const auto has_prefix = [&](const Node* node) { return node->name.starts_with(prefix); };
  while (std::ranges::any_of(nodes, has_prefix)) prefix += "x";
  return prefix;
}

std::vector<ArgDef> Declare(const std::string& prefix, std::span<const DType> types) {
  std::vector<ArgDef> arguments;
  arguments.reserve(types.size());
  for (const DType type : types) {
    arguments.push_back({.name = absl::StrCat(prefix, arguments.size()), .type = type});
  }
  return arguments;
}

// "node:argument:position", which is how a function names an output.
std::string Spell(Output output) {
  const Node& node = *output.node;
  int position = output.index;
  for (const ArgDef& argument : node.def->outputs) {
    const int length = OpDef::Length(node, argument);
    if (position < length) return absl::StrCat(node.name, ":", argument.name, ":", position);
    position -= length;
  }
  FRIT_UNREACHABLE();
}

}  // namespace

FunctionRef AddFunction(const Outline& outline, std::span<const DType> parameter_types,
                        std::span<const DType> result_types, FunctionLibrary& library) {
  FunctionDef function{.inputs = Declare(UnusedPrefix("in_", outline.nodes), parameter_types),
                       .outputs = Declare(UnusedPrefix("out_", outline.nodes), result_types)};
  absl::flat_hash_set<const Node*> used;
  const auto use = [&](Output output) {
    const auto parameter = outline.parameters.find(output);
    if (parameter != outline.parameters.end()) return function.inputs[parameter->second].name;
    used.insert(output.node);
    return Spell(output);
  };

  const absl::flat_hash_set<const Node*> inside(outline.nodes.begin(), outline.nodes.end());
  for (const Node* node : outline.nodes) {
    FunctionNode copy{node->name, node->op, node->device, node->attrs};
    copy.attrs.erase("_class");  // It names nodes that are not in the function.
    for (const Output& input : node->inputs) copy.inputs.push_back(use(input));
    for (const Node* control : node->control_inputs) {
      if (inside.contains(control)) copy.inputs.push_back("^" + control->name);
    }
    function.nodes.push_back(std::move(copy));
    function.is_stateful |= node->def->is_stateful;
  }
  for (size_t i = 0; i < outline.results.size(); ++i) {
    function.returns[function.outputs[i].name] = use(outline.results[i]);
  }
  for (const Node* node : outline.nodes) {
    const bool is_idle = node->op == "Const" || node->op == "Identity" || node->op == "NoOp";
    if (node->def->is_stateful || (!is_idle && !used.contains(node))) {
      function.control_returns.push_back(node->name);
    }
  }

  return AddUnderNewName(std::move(function), library);
}

FunctionRef AddUnderNewName(FunctionDef function, FunctionLibrary& library) {
  size_t number = library.functions().size();
  do {
    function.name = absl::StrCat("frit_function_", number++);
  } while (library.Find(function.name) != nullptr);
  FunctionRef reference{function.name};
  library.Add(std::move(function));
  return reference;
}

}  // namespace frit
