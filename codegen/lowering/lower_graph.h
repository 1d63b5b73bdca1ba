#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/ir/ir.h"
#include "runtime/graph/graph.h"

namespace frit {

class LoweringOrder;
class OpRegistry;
struct Structure;

// What one argument of a cluster is taken to be.
struct ArgumentSpec {
  enum class Kind : uint8_t { kConstant, kTensor, kVariable };

  Kind kind = Kind::kTensor;
  ir::Type type;        // For a variable, its value's.
  Tensor constant;      // For kConstant.
  bool stable = false;  // See ir::ParameterAttrs.

  // For kVariable.
  std::string variable_name;  // For errors.
  bool initialized = true;
  int alias_of = -1;  // An earlier argument that is the same variable.
};

struct LoweredGraph {
  // Its results are the graph's, followed by the new value of each updated variable.
  ir::Function function;
  // The argument that each parameter stands for. Constants, aliases and uninitialised variables
  // have no parameter.
  std::vector<int> parameter_arguments;
  std::vector<int> updated_arguments;
  // Null for straight-line code. Otherwise the function has further parameters, and has to be split
  // (codegen/script/split.h).
  std::shared_ptr<const Structure> structure;
};

// Lowers a resolved graph with _Arg and _Retval nodes, all of whose other nodes have lowerings.
// Variable ops take effect in topological order. An error is the one that running the graph would
// give, and names the node.
absl::StatusOr<LoweredGraph> LowerGraph(const Graph& graph,
                                        std::span<const ArgumentSpec> arguments);
// For a graph that is lowered many times.
absl::StatusOr<LoweredGraph> LowerGraph(const Graph& graph, const LoweringOrder& order,
                                        std::span<const ArgumentSpec> arguments);

// The IR has no complex types. A complex argument (ArgumentSpec::type says so) or result is the
// same buffer seen as reals, with a last axis of extent 2. These convert, and leave other types
// alone.
Tensor AsIrTensor(const Tensor& tensor);
Tensor FromIrTensor(Tensor tensor, DType dtype);

// Replaces nodes by equivalents that compile better: a random op takes its hidden counter as a
// variable, and a slice such as x[i] takes i at run time. Takes and leaves a resolved graph, which
// only Frit's own executor can then run.
absl::Status PrepareForCompilation(Graph& graph, const OpRegistry& registry);

// The resource container of those counters, which are no part of a model's checkpoint.
inline constexpr const char* kRandomStateContainer = "_frit_random";

// Adds every op that has a lowering. Outside clusters they run on the evaluator.
void RegisterLoweredOps(OpRegistry& registry);

}  // namespace frit
