#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "runtime/graph/graph.h"

namespace frit {

class OpKernel;
struct KernelEnvironment;
// Defined by codegen/, and opaque below it.
struct Lowering;

// What an op needs of an input.
enum class InputUse : uint8_t {
  kValue,
  kConstant,   // Its value, when the cluster is planned: Reshape's shape.
  kShapeOnly,  // Only its shape: Shape's input.
  // The input is a variable's handle, and the op...
  kReadsVariable,
  kWritesVariable,    // ...replaces the value without looking at it.
  kModifiesVariable,  // ...does both.
};

// One named input or output: a tensor, or a list of them.
struct ArgDef {
  std::string name;
  DType type = DType::kInvalid;  // If it is fixed.
  std::string type_attr;
  std::string number_attr;
  std::string type_list_attr;
  bool is_ref = false;
  InputUse use = InputUse::kValue;
};

struct AttrDef {
  std::string name;
  size_t kind = 0;                   // The index of its alternative in AttrValue.
  std::vector<DType> allowed_types;  // Empty allows all.
  std::vector<std::string> allowed_strings;
  std::optional<AttrValue> default_value;
};

// What is known of a tensor before the graph runs.
struct StaticValue {
  DType dtype = DType::kInvalid;
  PartialShape shape;
  Tensor constant;  // Valid if the value is known too.
};

using KernelFactory =
    std::function<absl::StatusOr<std::unique_ptr<OpKernel>>(const Node&, const KernelEnvironment&)>;
// Refines `outputs`, which arrive with their types and unknown shapes.
using ShapeFunction = std::function<absl::Status(const Node&, std::span<const StaticValue> inputs,
                                                 std::span<StaticValue> outputs)>;

struct OpDef {
  std::string name;
  std::vector<ArgDef> inputs;
  std::vector<ArgDef> outputs;
  std::vector<AttrDef> attrs;
  // Whether running it twice may differ from running it once, or not at all.
  bool is_stateful = false;
  // Whether it may wait for another node or thread, as a dequeue does.
  bool may_block = false;
  // Whether its kernel is the user's, so that nothing is known of what it waits for.
  bool is_users = false;

  KernelFactory make_kernel;                 // Empty for the ops that the executor runs itself.
  ShapeFunction infer_shapes;                // May be empty.
  std::shared_ptr<const Lowering> lowering;  // Null for host ops.
  // For an op with a lowering: why this node of it cannot be compiled, if it cannot. May be empty.
  std::function<std::optional<std::string>(const Node&)> refuse_compilation;

  // Adds defaults to the node's attributes, checks them and the number of inputs, and returns the
  // types of its outputs.
  absl::StatusOr<std::vector<DType>> Complete(Node& node) const;

  // These take a node that Complete has accepted.
  std::vector<DType> InputTypes(const Node& node) const;
  const ArgDef& InputArg(const Node& node, int input) const;
  const ArgDef& OutputArg(const Node& node, int output) const;
  // How many tensors one of this op's arguments stands for.
  static int Length(const Node& node, const ArgDef& arg);
};

// Reads a signature, which is Frit's own text, so a mistake in it is a failed check:
//
//   [stateful] Name(inputs) -> (outputs) {attributes}
//
//   Sum(input: T, const axes: Tidx) -> (output: T)
//       {keep_dims: bool = false, T: numeric, Tidx: i32|i64 = i32}
//   ConcatV2(values: N * T, const axis: Tidx) -> (output: T) {N: int, T: type, Tidx: index = i32}
//   stateful AssignAddVariableOp(modify resource: resource, value: dtype) -> () {dtype: numeric}
//
// An argument's type is a short type name, a type or list(type) attribute, or `N * T`. Before its
// name may stand `ref`, and one of `const`, `shape`, `read`, `write` and `modify` (see InputUse).
// An attribute is bool, int, float, string, type, shape, tensor, func or list(one of these); or
// 'SAME'|'VALID'; or types joined by |, among which may be the sets `signed`, `unsigned`,
// `integer`, `index` (i32, i64), `floating`, `complex`, `real` (integer, floating), `numeric`
// (real, complex), `plain` (numeric, bool) and `quantized`. Defaults are written true, 3, 0.5,
// 'text', f32, [1,1], for shapes [2,-1] or unknown, and for a function ''. A list may be restricted
// too: list(f32|i64). The braces may be left out.
OpDef ParseOpSignature(absl::string_view signature);

}  // namespace frit
