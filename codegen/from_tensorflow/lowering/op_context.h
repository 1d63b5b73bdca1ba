#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "codegen/from_tensorflow/lowering/errors.h"
#include "codegen/from_tensorflow/lowering/operand.h"
#include "codegen/ir/builder.h"
#include "runtime/graph/graph.h"

namespace frit::ops {

// Lowerings are written in the builder's vocabulary.
using namespace ir;
using ir::ListRules;
using ir::RowType;
using ir::Shape;
using Values = std::vector<Value>;
using Library = std::shared_ptr<const FunctionLibrary>;  // May be null.

// What a lowering sees of its node. Methods fail as errors.h describes.
class OpContext {
 public:
  // A linear op is lowered once for each part of its complex operands.
  enum class Part : uint8_t { kReal, kImaginary };

  OpContext(const Node& node, Function& function, std::span<const Operand> inputs,
            Part part = Part::kReal, Library library = nullptr)
      : node_(node),
        function_(function),
        inputs_(inputs),
        part_(part),
        library_(std::move(library)) {}

  const Node& node() const { return node_; }
  Function& function() const { return function_; }
  const Library& library() const { return library_; }
  Part part() const { return part_; }
  // The type of the value that the lowering must return for an output (see ElementType).
  DType output_type(int output = 0) const { return ElementType(node_.output_types[output]); }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  std::span<const Operand> operands() const { return inputs_; }
  const Operand& operand(int i) const;
  Value input(int i) const { return PartOf(operand(i)); }
  Values inputs(int first, int count) const;
  // These also require a rank.
  Value input(int i, int rank) const;
  Value InputOfMinRank(int i, int rank) const;
  Value scalar(int i) const { return input(i, 0); }
  // The input's name in the signature, for messages.
  const std::string& InputName(int i) const;

  // The values of inputs that the signature marks `const`. Most are lists of axes or extents, so
  // one that is far too long is refused before it is computed.
  Tensor ConstantInput(int i, int64_t max_elements = kMaxListedElements) const;
  Extent IntInput(int i) const;        // Of any shape with one element.
  Extents IntsInput(int i) const;      // A vector.
  Extents FlatIntsInput(int i) const;  // Of any shape.
  Shape ShapeInput(int i) const;       // A vector, or in old graphs a scalar, of valid extents.

  bool BoolAttr(absl::string_view name) const;
  int64_t IntAttr(absl::string_view name) const;
  float FloatAttr(absl::string_view name) const;
  const std::string& StringAttr(absl::string_view name) const;
  Dims IntsAttr(absl::string_view name) const;
  // For lowerings shared by versions of an op, of which only some declare the attribute.
  bool HasAttr(absl::string_view name) const;
  bool Flag(absl::string_view name) const { return HasAttr(name) && BoolAttr(name); }

  // The variable whose handle is input `i`. Reading and assigning require it to hold `dtype`.
  const VariableState& variable(int i) const;
  Value ReadVariable(int i, DType dtype) const;
  void AssignVariable(int i, DType dtype, Value value) const;

 private:
  static constexpr int64_t kMaxListedElements = 1 << 20;

  ConstantAttrs TracedInput(int i, int64_t max_elements) const;
  Value PartOf(const Operand& operand) const;
  VariableState& TypedVariable(int i, DType dtype) const;

  const Node& node_;
  Function& function_;
  std::span<const Operand> inputs_;
  Part part_;
  Library library_;
};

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
