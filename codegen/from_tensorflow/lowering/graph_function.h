#pragma once

#include <deque>

#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit::ops {

// The function that a graph is being lowered into, with what the graph's nodes share.
class GraphFunction : public ir::Function {
 public:
  static GraphFunction& Of(const OpContext& op) {
    return static_cast<GraphFunction&>(op.function());
  }

  // Holds a TensorArray, whose handle is like a variable's.
  VariableState& NewArray() { return arrays_.emplace_back(); }
  // How many function bodies have been lowered, this one and those rolled back included.
  int CountBody() { return ++bodies_; }

 private:
  std::deque<VariableState> arrays_;
  int bodies_ = 0;
};

}  // namespace frit::ops
