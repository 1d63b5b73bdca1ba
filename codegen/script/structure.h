#pragma once

#include <utility>
#include <vector>

#include "codegen/script/script.h"

namespace frit {

// The loops, branches and list operations of a function, as a front end records them.
//
// The function holds the instructions of all regions in one sequence, so that one inside a loop
// simply refers to those outside. What a statement or a turn of a loop provides is a parameter of
// the function, after its true ones. A list is such a parameter too, whose type means nothing.
struct Structure {
  using Values = std::vector<const ir::Instruction*>;
  struct Statement;

  struct Region {
    int begin = 0;  // Its instructions' ids, those of nested regions included.
    int end = 0;
    Values parameters;
    std::vector<Statement> statements;
    Values results;
  };

  struct Statement {
    // kJump is a loop. Its inputs are the first turn's parameters, its region's results the next
    // turn's, and it ends with those as its outputs when the first of them is false.
    // kSelect is a branch, whose outputs are the results of the region that its input selects.
    // The others work on lists.
    Command::Op op = Command::Op::kJump;
    Values inputs;
    Values outputs;
    std::vector<Region> regions;
    ListRules list;
    int position = 0;  // The id of the first instruction after it.
  };

  int argument_count = 0;
  Region top;  // Its results are the function's.
  // New values, and the old ones whose memory they would best take.
  std::vector<std::pair<const ir::Instruction*, const ir::Instruction*>> successions;
  // The results that are a list's rows, however many. Their types have the first extent 0.
  std::vector<int> open_results;
};

}  // namespace frit
