#include "cluster/analysis/input_uses.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace frit {

bool IsCall(const Node& node) {
  const absl::string_view op = absl::StripPrefix(node.op, "Stateless");
  return op == "If" || op == "Case" || op == "While";
}

bool IsLoop(const Node& node) { return absl::StripPrefix(node.op, "Stateless") == "While"; }

InputUse UseOf(const Node& node, int input) {
  const auto* uses = IsCall(node) ? node.FindAttr<std::vector<int64_t>>(kInputUsesAttr) : nullptr;
  if (uses == nullptr || input >= std::ssize(*uses)) return node.def->InputArg(node, input).use;
  return static_cast<InputUse>(
      std::clamp<int64_t>((*uses)[input], 0, static_cast<int64_t>(InputUse::kModifiesVariable)));
}

bool HasKeptCounter(const Node& node) {
  return node.def != nullptr &&
         (node.op == "RandomUniform" || node.op == "RandomUniformInt" ||
          node.op == "RandomStandardNormal" || node.op == "TruncatedNormal") &&
         ByteWidth(node.output_types[0]) >= 4;
}

bool WritesVariable(const Node& node) {
  if (HasKeptCounter(node)) return true;
  for (int i = 0; node.def != nullptr && i < std::ssize(node.inputs); ++i) {
    if (UseOf(node, i) >= InputUse::kWritesVariable) return true;
  }
  return false;
}

bool IsArrayInput(const Node& node, int input) {
  if (UseOf(node, input) != InputUse::kShapeOnly) return false;
  return IsCall(node) || (input == 0 && node.op.starts_with("TensorArray"));
}

bool IsArray(Output handle) {
  if (handle.index >= std::ssize(handle.node->output_types) ||
      handle.node->output_types[handle.index] != DType::kResource) {
    return false;
  }
  return OriginOfHandle(handle).node->op == "TensorArrayV3";
}

bool IsProductOrConvolution(absl::string_view op) {
  return op == "Einsum" || op == "Conv" || absl::StrContains(op, "MatMul") ||
         absl::StrContains(op, "Conv2") || absl::StrContains(op, "Conv3");
}

Output OriginOfHandle(Output handle) {
  while (handle.node->def != nullptr && PassesHandlesOn(*handle.node)) {
    handle = handle.node->inputs[handle.index];
  }
  return handle;
}

}  // namespace frit
