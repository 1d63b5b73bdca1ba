#include "runtime/functions/function_library.h"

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

void AddFunctionsOf(const AttrMap& attrs, std::vector<FunctionRef>& functions) {
  for (const auto& [name, value] : attrs) {
    if (const auto* function = std::get_if<FunctionRef>(&value)) functions.push_back(*function);
    if (const auto* list = std::get_if<std::vector<FunctionRef>>(&value)) {
      functions.insert(functions.end(), list->begin(), list->end());
    }
  }
}

bool IsPartitionedCall(const Node& node) {
  return node.op == "PartitionedCall" || node.op == "StatefulPartitionedCall";
}

}  // namespace frit
