#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/tensor/tensor.h"

namespace frit {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

}  // namespace frit
