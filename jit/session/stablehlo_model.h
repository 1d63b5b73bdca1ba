#pragma once

#include <string>

#include "runtime/formats/model.h"

namespace frit {

bool IsStablehloFile(const std::string& path);

// A serialised StableHLO module, as a graph of one XlaCallModule. Its signature has the inputs
// arg0, arg1, ... and the outputs result0, result1, ...
absl::StatusOr<Model> LoadStablehloModel(const std::string& path);

}  // namespace frit
