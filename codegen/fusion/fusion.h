#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "codegen/kernel/kernel_builder.h"

namespace frit {

struct FusedKernel : BuiltKernel {
  std::vector<const ir::Instruction*> members;  // In order; for errors and profiles.
  std::vector<int> predecessors;                // The kernels that must finish first.
};

// Covers a function with kernels, each after its predecessors.
//
// Working back from the results, each unit joins the kernels that read it: all of them, so that
// its value never reaches memory, or else one, which then stores it too. There is no table of
// patterns. A merge stands if the kernel builder can write one loop nest for it that repeats
// little work, which is how softmax, layer normalisation and a product's epilogue all come about.
// Then large values that are cheaper to compute again than to store lose their buffers.
// Groups of one structure, such as a model's layers, are tried and built only once.
absl::StatusOr<std::vector<FusedKernel>> Fuse(const ir::Function& function);

}  // namespace frit
