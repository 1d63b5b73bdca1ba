#pragma once

#include <vector>

#include "codegen/ir/ir.h"
#include "runtime/program/script.h"

namespace frit {

struct SplitModule {
  Script script;                   // Only its registers and commands.
  std::vector<ir::Module> blocks;  // None has statements.
  std::vector<bool> is_weight;     // By argument: whether it is a stable parameter.
  std::vector<std::pair<int, ir::ListRules>> list_rules;  // Each with its command.
  std::vector<ir::Type> result_types;                     // As in a Program.
};

// Cuts a module into as few blocks as its statements allow.
//
// Each instruction runs as late as it can, beside its users. Views, and work on weights alone, are
// repeated in every block that needs them, where they fuse or are prepared. What a loop does not
// change is a stable parameter of the blocks inside it, so planning hoists the work on that too.
SplitModule Split(ir::Module module);

}  // namespace frit
