#include "cluster/input_uses.h"

#include <algorithm>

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

Output OriginOfHandle(Output handle) {
  while (handle.node->def != nullptr && PassesHandlesOn(*handle.node)) {
    handle = handle.node->inputs[handle.index];
  }
  return handle;
}

}  // namespace frit
