#pragma once

#include <cstddef>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/builder.h"

namespace frit::ir {

// An instruction on other operands, to look up without building it.
struct Work {
  const Instruction& model;
  std::span<const Value> operands;
};

// Two instructions are the same work if they have the same opcode, type, operands and attributes.
// Large constants must share their buffer, so that weights are never read.
struct SameWork {
  using is_transparent = void;

  size_t operator()(const Work& work) const;
  bool operator()(const Instruction* a, const Work& b) const;
  size_t operator()(const Instruction* instruction) const;
  bool operator()(const Instruction* a, const Instruction* b) const;
};

// For values from a ValueTable, which under a trace may hold one number, or a broadcast of it,
// twice.
bool AreSameValue(const Instruction* a, const Instruction* b);

// The value that stands for each piece of work seen so far: common subexpression elimination.
using ValueTable = absl::flat_hash_map<const Instruction*, Value, SameWork, SameWork>;

}  // namespace frit::ir
