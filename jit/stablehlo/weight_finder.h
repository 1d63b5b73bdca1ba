#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/ir/ir.h"

namespace frit {

// JAX does not say which arguments are weights. This takes for one whatever is the second factor of
// a product, is not donated, and has been the same buffer for several runs. Only speed depends on
// the verdict, since an executable checks for itself whether what it prepared is still right.
class WeightFinder {
 public:
  WeightFinder() = default;
  explicit WeightFinder(const ir::Module& module);

  bool has_candidates() const { return !candidates_.empty(); }

  // For each argument whether it is stable, unless none is.
  std::optional<std::vector<bool>> Observe(std::span<const Tensor> arguments);

 private:
  struct Candidate {
    size_t argument;
    const Buffer* last = nullptr;
    int repeats = 0;
  };

  std::vector<Candidate> candidates_;
};

}  // namespace frit
