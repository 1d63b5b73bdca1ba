#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "codegen/lowering/op_context.h"
#include "codegen/script/structure.h"

namespace frit::ops {

// A function that also records its control flow. Every graph is lowered into one.
class Trace : public ir::Function {
 public:
  // A point to come back to.
  struct Mark {
    int instructions;
    size_t depth;
    size_t statements;
    size_t successions;
  };

  // What is appended between these two belongs to the region.
  void Open() { open_.push_back({.begin = size()}); }
  ir::Value AddParameter(const ir::Type& type);
  Structure::Region Close(std::span<const ir::Value> results);

  // Appends the statement to the open region, with these inputs and outputs of these types.
  std::vector<ir::Value> Add(Structure::Statement statement, std::span<const ir::Value> inputs,
                             std::span<const ir::Type> output_types);
  void AddSuccession(ir::Value next, ir::Value old);
  // Holds a TensorArray, whose handle is like a variable's.
  VariableState& NewArray() { return arrays_.emplace_back(); }

  Mark mark() const;
  // Destroys all that came after, so every operand made since is void.
  void RollBack(const Mark& mark);
  // How many function bodies have been lowered, this one and those rolled back included.
  int CountBody() { return ++bodies_; }

  // Once it has its results. Nothing if it has no statements.
  std::optional<Structure> Finish(int argument_count);

 private:
  std::vector<Structure::Region> open_{1};
  Structure structure_;
  std::deque<VariableState> arrays_;
  int bodies_ = 0;
};

inline Trace& TraceOf(const OpContext& op) { return static_cast<Trace&>(op.function()); }

// The value, if planning can compute it.
std::optional<Tensor> KnownValue(ir::Value value);

// How many turns a loop takes, if constants decide that and it is at most `limit`.
std::optional<int> CountTurns(std::span<const ir::Value> initial, const Structure::Region& body,
                              int limit);

}  // namespace frit::ops
