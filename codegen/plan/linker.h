#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "codegen/plan/hoist_preparations.h"
#include "codegen/plan/outline.h"
#include "codegen/plan/split.h"

namespace frit {

// Gathers the plans of a module's blocks into one outline. They share its constants and
// origins, which this numbers.
class Linker {
 public:
  // Takes all but the blocks.
  explicit Linker(SplitModule& split);

  int AddConstant(ir::ConstantAttrs constant);
  int AddOrigin(const OriginRef& origin);  // -1 for null.

  // Of the next block, before its preparations.
  void AddBlock(PlanOutline plan);
  // Gives the latest block its next prepared parameter. `plan` is called if no other preparation
  // has had the same function.
  absl::Status AddPreparation(
      Preparation preparation,
      absl::FunctionRef<absl::StatusOr<PlanOutline>(const ir::Function&)> plan);

  ProgramOutline Finish() &&;

 private:
  int AddPlan(PlanOutline plan, std::string recipe);

  ProgramOutline outline_;
  Program& program_ = outline_.program;
  std::vector<bool> is_weight_;  // By argument.
  int command_ = -1;             // That of the latest block.
  absl::flat_hash_map<const Origin*, int> origins_;
  absl::flat_hash_map<std::string, int> recipes_;  // Plans, by their text.
};

}  // namespace frit
