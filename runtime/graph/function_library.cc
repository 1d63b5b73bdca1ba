#include "runtime/graph/function_library.h"

namespace frit {

bool FunctionLibrary::Add(FunctionDef function) {
  const std::string name = function.name;
  return functions_.try_emplace(name, std::move(function)).second;
}

const FunctionDef* FunctionLibrary::Find(absl::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

bool IsPartitionedCall(const Node& node) {
  return node.op == "PartitionedCall" || node.op == "StatefulPartitionedCall";
}

}  // namespace frit
