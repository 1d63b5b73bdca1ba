#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/contractible_dag.h"

namespace frit {

// Which kernels must finish before each starts.
struct Precedence {
  static Precedence Of(const ContractibleDag& dag);

  std::vector<std::vector<int>> predecessors;
  std::vector<int> sorted;  // Each after those.
};

// A value that lives from its first writer to its last reader, all of them kernels.
struct Temporary {
  int64_t bytes;
  std::vector<int> users;  // All different.
};

// Gives each kernel the number of its wave. `feeders` has the one before each in its chain, or -1;
// a chain runs in the wave of its last kernel.
//
// Each kernel runs as early as `order` allows, unless that takes much more memory than running
// large kernels in turn, as it does for the turns of an unrolled loop.
std::vector<int> AssignWaves(const Precedence& order, std::span<const int> feeders,
                             std::span<const Temporary> temporaries);

}  // namespace frit
