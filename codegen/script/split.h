#pragma once

#include <vector>

#include "codegen/executable.h"
#include "codegen/script/structure.h"

namespace frit {

struct SplitFunction {
  struct Block {
    ir::Function function;
    std::vector<CompileOptions::Update> updates;
  };

  std::vector<Block> blocks;
  Script script;
};

// Cuts a function into as few blocks as its statements allow.
//
// Each instruction runs as late as it can, beside its users. Views, and work on weights alone, are
// repeated in every block that needs them, where they fuse or are prepared. What a loop does not
// change is a stable parameter of the blocks inside it, so planning hoists the work on that too.
SplitFunction Split(const ir::Function& function, const Structure& structure);

}  // namespace frit
