#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/tensor/tensor.h"

namespace frit {

struct ContestOperand {
  std::string name;
  Tensor value;
  bool is_weight = false;  // Held in a variable, so that both sides may pack it beforehand.
};

struct ContestRival {
  std::function<void()> run;
  std::function<std::vector<float>()> result;  // Of the last run, in Frit's layout.
};

// One operation, to time against oneDNN and against the ceilings of the hardware.
struct Contest {
  std::string graph;  // In the notation of graph_text.h. It reads the operands and defines `y`.
  std::vector<ContestOperand> operands;
  double flops = 0;  // Of the direct algorithm; zero if they do not describe the work.
  std::optional<ContestRival> onednn;
};

// Adds a benchmark, which fails if the two results differ. Its time is Frit's, for a whole run of a
// session, and its counters are:
//
//   GFLOP/s, GB/s    Frit's rates. The bytes are those of the operands and the result.
//   peak_GFLOP/s     The multiply-add ceiling.
//   of_ceiling       The least time that arithmetic and memory allow, over Frit's.
//   vs_onednn        oneDNN's time over Frit's.
void RegisterContest(const std::string& name, std::function<Contest()> make);

// Float32, seeded, and uniform between the bounds.
Tensor UniformTensor(Shape shape, float low = -1, float high = 1);

}  // namespace frit
