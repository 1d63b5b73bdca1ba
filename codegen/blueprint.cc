#include "codegen/blueprint.h"

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/builder.h"
#include "codegen/ir/text.h"
#include "codegen/plan/pipeline.h"
#include "codegen/plan/planner.h"
#include "runtime/base/status.h"

namespace frit {

absl::StatusOr<Blueprint> MakeBlueprint(ir::Function function, const Target& target,
                                        std::span<const CompileOptions::Update> updates,
                                        const DumpSink& dump) {
  try {
    Optimize(function, target, dump);
  } catch (const ir::TypeError& error) {
    // As when a pass pads an image for a window of absurd reach.
    return Unimplemented("the compiler cannot lay out a value: ", error.what());
  }
  std::vector<Preparation> preparations = HoistPreparations(function);
  Blueprint blueprint;
  FRIT_ASSIGN_OR_RETURN(blueprint.main, MakePlan(function, target, updates));
  if (dump) dump("plan.txt", PlanText(blueprint.main));

  absl::flat_hash_map<std::string, int> recipes;
  for (Preparation& preparation : preparations) {
    const auto [recipe, is_new] =
        recipes.try_emplace(ir::Print(preparation.function), blueprint.recipes.size());
    blueprint.prepare_steps.push_back({recipe->second, std::move(preparation.sources)});
    if (!is_new) continue;
    FRIT_ASSIGN_OR_RETURN(Plan plan, MakePlan(preparation.function, target));
    blueprint.recipes.push_back({recipe->first, std::move(plan)});
  }
  return blueprint;
}

}  // namespace frit
