#pragma once

#include <string>
#include <vector>

#include "codegen/ir/ir.h"
#include "codegen/script/command.h"

// The IR has no control flow. A cluster with loops or branches that planning cannot follow becomes
// several functions, its blocks, and a script that says in which order to run them. So passes,
// fusion, the planner and the back ends only ever see straight-line code.
namespace frit {

// Plain data. The arguments arrive in the first registers.
struct Script {
  struct Result {
    int source = 0;
    ir::Type type;  // The rows of a list whose length only a run can tell have the first extent -1.
  };

  int register_count = 0;
  std::vector<int> stable_arguments;  // Ascending.
  std::vector<Command> commands;      // A jump past the last one ends the run.
  std::vector<Result> results;
};

// Sets `is_last` and `expired`.
void FindLastUses(Script& script);

// For dumps and tests.
std::string ScriptText(const Script& script);

}  // namespace frit
