#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/executable.h"
#include "codegen/plan/hoist_preparations.h"
#include "codegen/plan/plan.h"

namespace frit {

// All that planning decides for one function. It is plain data, so that a cache can store it:
// aggregates of numbers, strings, standard containers, tensors and statuses.
struct Blueprint {
  // How to make a prepared value.
  struct Recipe {
    std::string text;  // Of its function. Blueprints share a recipe by this.
    Plan plan;
  };
  struct PrepareStep {
    int recipe = 0;
    std::vector<Preparation::Source> sources;
  };

  Plan main;  // Its parameters are the function's, and then the result of each prepare step.
  std::vector<Recipe> recipes;  // All different.
  std::vector<PrepareStep> prepare_steps;
};

// Depends on nothing but its arguments and the compiler's build.
absl::StatusOr<Blueprint> MakeBlueprint(ir::Function function, const Target& target,
                                        std::span<const CompileOptions::Update> updates,
                                        const DumpSink& dump = {});

}  // namespace frit
