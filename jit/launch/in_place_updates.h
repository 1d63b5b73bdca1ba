#pragma once

#include <algorithm>
#include <vector>

#include "codegen/executable.h"
#include "codegen/lowering/lower_graph.h"

namespace frit {

// Each variable's new value may overwrite its old one, if it had one of the same type.
inline std::vector<CompileOptions::Update> InPlaceUpdates(const LoweredGraph& lowered) {
  const ir::Function& function = lowered.function;
  const std::vector<int>& parameters = lowered.parameter_arguments;
  std::vector<CompileOptions::Update> updates;
  int result = static_cast<int>(function.results().size() - lowered.updated_arguments.size());
  for (const int argument : lowered.updated_arguments) {
    const int parameter = std::ranges::find(parameters, argument) - parameters.begin();
    if (parameter < std::ssize(parameters) &&
        function.parameters()[parameter]->type == function.results()[result]->type) {
      updates.push_back({result, parameter});
    }
    ++result;
  }
  return updates;
}

}  // namespace frit
