#pragma once

#include <vector>

#include "codegen/plan/policy.h"
#include "codegen/plan/program.h"
#include "codegen/plan/waves.h"

// A program but for what is quick to decide, and turns on every size: schedules, waves and the
// arena. One outline serves a family of shapes (see extent.h), and its texts may hold placeholders.

namespace frit {

struct PlanOutline {
  // What some kernel reads or writes.
  struct Value {
    DType dtype = DType::kInvalid;
    Extent bytes;
    int slot = -1;  // If it is not in the arena.
    bool is_overwritten = false;
    std::vector<int> writers;  // Steps.
    std::vector<int> readers;
  };

  struct Step {
    Kernel kernel;  // With every number known, and no schedule.
    bool is_contraction = false;
    std::vector<int> values;  // By buffer.
    Extent flops;
    PlanStep summary;  // Only what is the same for all sizes.
  };

  Plan plan;  // Without waves and sizes.
  std::vector<Extent> output_bytes;
  std::vector<Value> values;
  std::vector<Step> steps;
  Precedence precedence;
};

struct ProgramOutline {
  Program program;  // Without what follows.
  std::vector<PlanOutline> plans;
  std::vector<ir::ConstantAttrs> constants;
  std::vector<std::pair<int, ir::ListRules>> list_rules;  // Each with its command.
  std::vector<ir::Type> result_types;
};

// The program of the member whose formulas have these values. There are none without a trace.
Program FillIn(const ProgramOutline& outline, std::span<const int64_t> values, const Target& target,
               const Policy& policy);

// Whether a step reads each element of one buffer only where it writes that element of another.
bool CanOverwrite(const PlanOutline::Step& step, int from_value, int to_value);

}  // namespace frit
