#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "codegen/plan/hoist_preparations.h"
#include "codegen/plan/program.h"
#include "codegen/plan/split.h"

namespace frit {

// Keeps one of each kernel.
struct KernelTable {
  int Add(Kernel kernel) {
    const auto [entry, is_new] = numbers.try_emplace(kernel, kernels.size());
    if (is_new) kernels.push_back(std::move(kernel));
    return entry->second;
  }

  std::vector<Kernel> kernels;
  absl::flat_hash_map<Kernel, int, SameCode, SameCode> numbers;
};

// Gathers the plans of a module's blocks into one program. They share its kernels, constants and
// origins, which this numbers.
class Linker {
 public:
  // Takes all but the blocks.
  explicit Linker(SplitModule& split);

  int AddKernel(Kernel kernel) { return kernels_.Add(std::move(kernel)); }
  int AddConstant(Tensor constant);
  int AddOrigin(const OriginRef& origin);  // -1 for null.

  // Of the next block, before its preparations.
  void AddBlock(Plan plan);
  // Gives the latest block its next prepared parameter. `plan` is called if no other preparation
  // has had the same function.
  absl::Status AddPreparation(Preparation preparation,
                              absl::FunctionRef<absl::StatusOr<Plan>(const ir::Function&)> plan);

  Program Finish() &&;

 private:
  int AddPlan(Plan plan, std::string recipe);

  Program program_;
  std::vector<bool> is_weight_;  // By argument.
  int command_ = -1;             // That of the latest block.
  KernelTable kernels_;
  absl::flat_hash_map<const Origin*, int> origins_;
  absl::flat_hash_map<std::string, int> recipes_;  // Plans, by their text.
};

}  // namespace frit
