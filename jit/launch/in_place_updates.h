#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/executable.h"
#include "codegen/kernel/access.h"
#include "codegen/lowering/lower_graph.h"

namespace frit {

// Whether running it may take tens of milliseconds. A plan that updates in place cannot be stopped,
// so one like this that holds an unrolled loop makes new values instead.
inline bool TakesLong(const ir::Function& function) {
  constexpr double kQuickOperations = 2e8;
  constexpr double kTermsPerOperation = 16;  // Products run nearer the machine's peak.
  double operations = 0;
  for (const ir::Instruction* op : function.instructions()) {
    const double terms = static_cast<double>(TermCount(*op)) / kTermsPerOperation;
    if (op->operands.empty() || IsStridedView(*op)) continue;
    operations += static_cast<double>(op->type.size()) * std::max(terms, 1.0);
  }
  return operations > kQuickOperations;
}

// Each variable's new value may overwrite its old one, if it had one of the same type.
inline std::vector<CompileOptions::Update> InPlaceUpdates(const LoweredGraph& lowered) {
  const ir::Function& function = lowered.function;
  absl::flat_hash_map<int, int> parameter_of;
  for (const int argument : lowered.parameter_arguments) {
    parameter_of.try_emplace(argument, static_cast<int>(parameter_of.size()));
  }
  std::vector<CompileOptions::Update> updates;
  int result = static_cast<int>(function.results().size() - lowered.updated_arguments.size());
  for (const int argument : lowered.updated_arguments) {
    const auto parameter = parameter_of.find(argument);
    if (parameter != parameter_of.end() &&
        function.parameters()[parameter->second]->type == function.results()[result]->type) {
      updates.push_back({result, parameter->second});
    }
    ++result;
  }
  return updates;
}

}  // namespace frit
