#pragma once

#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit {

// How one op becomes IR. OpTable fills it in.
struct Lowering {
  // Returns a value for each output. Empty if `lower_operands` serves for every node.
  std::function<ops::Values(ops::OpContext&)> lower;
  // If set, it takes the place of `lower` wherever an input or output is complex.
  std::function<std::vector<ops::Operand>(ops::OpContext&)> lower_operands;
  // `lower` serves complex numbers too, run once on the real and once on the imaginary parts.
  bool linear = false;
  // `lower` compares strings, so equal ones need equal element numbers (see operand.h).
  bool compares_elements = false;
  bool cheap = false;  // See OpKernel::IsCheap.
};

namespace ops {

// Appends the instructions of a graph, and returns its results.
absl::StatusOr<std::vector<Operand>> LowerBody(const LoweringOrder& order, const Library& library,
                                               ir::Function& function,
                                               std::span<const Operand> arguments);

// As LowerGraph, for a graph of this node alone, with an argument for each input. Neither errors
// nor checks name the node.
absl::StatusOr<Lowered> LowerAlone(const Node& node, std::span<const ArgumentSpec> arguments);

}  // namespace ops
}  // namespace frit
