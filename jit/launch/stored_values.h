#pragma once

#include <algorithm>
#include <array>

#include "runtime/graph/graph.h"

namespace frit {

inline constexpr const char* kToDeviceOp = "_FritToDevice";
inline constexpr const char* kToHostOp = "_FritToHost";

// Whether a tensor is a constant or a variable's value, and so likely to be the same buffer on the
// next run. First-generation variables and unclustered reads reach a launch as ordinary arguments.
inline bool IsStoredValue(Output tensor) {
  constexpr auto kForwarding =
      std::to_array<absl::string_view>({"Identity", "Enter", "RefEnter", kToDeviceOp});
  constexpr auto kStores =
      std::to_array<absl::string_view>({"Const", "ReadVariableOp", "Variable", "VariableV2"});
  while (std::ranges::count(kForwarding, tensor.node->op) > 0) tensor = tensor.node->inputs[0];
  return std::ranges::count(kStores, tensor.node->op) > 0;
}

}  // namespace frit
