#include "codegen/plan/linker.h"

#include <algorithm>
#include <utility>

#include "codegen/ir/text.h"
#include "runtime/base/status.h"

namespace frit {

Linker::Linker(SplitModule& split)
    : outline_{.program = {.script = std::move(split.script)},
               .list_rules = std::move(split.list_rules),
               .result_types = std::move(split.result_types)},
      is_weight_(std::move(split.is_weight)) {}

int Linker::AddConstant(ir::ConstantAttrs constant) {
  outline_.constants.push_back(std::move(constant));
  return static_cast<int>(outline_.constants.size()) - 1;
}

int Linker::AddOrigin(const OriginRef& origin) {
  if (origin == nullptr) return -1;
  const auto [entry, is_new] = origins_.try_emplace(origin.get(), program_.origins.size());
  if (is_new) program_.origins.push_back(origin);
  return entry->second;
}

int Linker::AddPlan(PlanOutline plan, std::string recipe) {
  outline_.plans.push_back(std::move(plan));
  program_.recipes.push_back(std::move(recipe));
  return static_cast<int>(program_.recipes.size()) - 1;
}

void Linker::AddBlock(PlanOutline plan) {
  Script& script = program_.script;
  for (++command_; script.commands[command_].op != Command::Op::kRun;) ++command_;
  script.blocks.push_back({AddPlan(std::move(plan), "")});
}

absl::Status Linker::AddPreparation(
    Preparation preparation,
    absl::FunctionRef<absl::StatusOr<PlanOutline>(const ir::Function&)> plan) {
  const auto [recipe, is_new] = recipes_.try_emplace(ir::Print(preparation.function));
  if (is_new) {
    FRIT_ASSIGN_OR_RETURN(PlanOutline planned, plan(preparation.function));
    recipe->second = AddPlan(std::move(planned), recipe->first);
  }
  Script& script = program_.script;
  PrepareStep step{recipe->second};
  bool is_of_weights = true;
  for (auto& [parameter, constant] : preparation.sources) {
    if (parameter < 0) {
      step.sources.push_back({.constant = AddConstant({std::move(constant)})});
      continue;
    }
    const int source = script.commands[command_].inputs[parameter].source;
    step.sources.push_back({source});
    is_of_weights = is_of_weights && source < script.argument_count && is_weight_[source];
  }
  std::vector<PrepareStep>& steps = is_of_weights ? script.weight_steps : script.loop_steps;
  script.blocks.back().prepared.push_back({is_of_weights, static_cast<int>(steps.size())});
  steps.push_back(std::move(step));
  return absl::OkStatus();
}

ProgramOutline Linker::Finish() && { return std::move(outline_); }

}  // namespace frit
