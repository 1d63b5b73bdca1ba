#pragma once

#include <limits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/ir.h"

namespace frit {

// When a region's instructions and statements run.
//
// A region alternates between blocks and statements: block 0, the statements of phase 0, block 1,
// and so on. Statements keep their order, and each has the earliest phase that its inputs allow.
// Each other instruction has the latest block that its users allow.
class Timetable {
 public:
  static constexpr int kUnused = std::numeric_limits<int>::max();

  struct Statement {
    const ir::Instruction* instruction;
    int phase;
  };

  // `is_top` for a function's body.
  Timetable(const ir::Region& region, bool is_top);

  const std::vector<Statement>& statements() const { return statements_; }
  int last_block() const { return last_block_; }  // It computes the region's results.

  int BlockOf(const ir::Instruction* value) const {
    const auto found = latest_.find(value);
    return found == latest_.end() ? kUnused : found->second;
  }

 private:
  int Earliest(const ir::Instruction* value) const {
    const auto found = earliest_.find(value);
    return found == earliest_.end() ? 0 : found->second;
  }

  void FindEarliest(const ir::Region& region);
  void FindLatest(const ir::Region& region);

  std::vector<Statement> statements_;
  std::vector<ir::Instructions>
      needs_;  // By statement: its operands, and what its regions capture.
  int last_block_ = 0;
  absl::flat_hash_map<const ir::Instruction*, int> earliest_;
  absl::flat_hash_map<const ir::Instruction*, int> latest_;
};

}  // namespace frit
