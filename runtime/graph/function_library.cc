#include "runtime/graph/function_library.h"

namespace frit {

bool FunctionLibrary::Add(FunctionDef function) {
  const auto [entry, is_new] = functions_.try_emplace(function.name);
  if (is_new) entry->second = std::move(function);
  return is_new;
}

const FunctionDef* FunctionLibrary::Find(absl::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

bool IsPartitionedCall(const Node& node) {
  return node.op == "PartitionedCall" || node.op == "StatefulPartitionedCall";
}

}  // namespace frit
