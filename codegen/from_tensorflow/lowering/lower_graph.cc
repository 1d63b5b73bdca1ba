#include "codegen/from_tensorflow/lowering/lower_graph.h"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "codegen/from_tensorflow/lowering/list.h"
#include "codegen/from_tensorflow/lowering/list_ops.h"
#include "codegen/from_tensorflow/lowering/lowering.h"
#include "codegen/from_tensorflow/lowering/lowering_order.h"
#include "codegen/from_tensorflow/lowering/op_context.h"
#include "codegen/from_tensorflow/lowering/tensorflow_limits.h"
#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace ops {
namespace {

bool TouchesComplexNumbers(const Node& node, std::span<const Operand> inputs) {
  return std::ranges::any_of(node.output_types, IsComplex) ||
         std::ranges::any_of(inputs, [](const Operand& input) {
           return input.imaginary ||
                  (input.variable != nullptr && IsComplex(input.variable->dtype));
         });
}

std::vector<Operand> ApplyLowering(const Lowering& lowering, const Node& node, Function& function,
                                   std::span<const Operand> inputs, const Library& library) {
  if (std::optional<Operand> range = LowerRangeOverArray(node, inputs)) return {*std::move(range)};
  const bool complex = TouchesComplexNumbers(node, inputs);
  OpContext context(node, function, inputs, OpContext::Part::kReal, library);
  if (!inputs.empty() && inputs[0].list != nullptr && IsArithmeticOnLists(node))
    return LowerArithmeticOnLists(context);
  if (!lowering.lower || (complex && lowering.lower_operands))
    return lowering.lower_operands(context);

  std::vector<Operand> outputs;
  outputs.reserve(node.output_types.size());
  for (const Value value : lowering.lower(context)) outputs.push_back({value});
  if (complex) {
    Require(lowering.linear, "the op does not take complex numbers");
    OpContext imaginary_context(node, function, inputs, OpContext::Part::kImaginary);
    const Values imaginary = lowering.lower(imaginary_context);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (IsComplex(node.output_types[i])) outputs[i].imaginary = imaginary[i];
    }
  }
  return outputs;
}

// The function under construction, with the operands that stand for its arguments.
class Frame {
 public:
  explicit Frame(std::span<const ArgumentSpec> arguments)
      : variables_(arguments.size()), parameters_(arguments.size(), -1) {
    operands_.reserve(arguments.size());
    for (const ArgumentSpec& spec : arguments) operands_.push_back(Bind(spec));
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  Function& function() { return function_; }
  std::span<const Operand> arguments() const { return operands_; }

  absl::StatusOr<Lowered> Finish(std::span<const Operand> results) && {
    function().SetOrigin(nullptr);
    for (const Operand& result : results) {
      if (result.list != nullptr && result.list->kind == List::Kind::kRows) {
        function().AddResult(result.list->handle.get());
        continue;
      }
      if (!result.value) return Unimplemented("compiled code cannot return a variable's handle");
      AddResult(result);
    }
    for (int i = 0; i < std::ssize(variables_); ++i) {
      if (!variables_[i].assigned) continue;
      const int result = AddResult(variables_[i].current);
      lowered_.boundary.updated_arguments.push_back(i);
      const int old = parameters_[i];
      if (old >= 0 && function().parameters()[old]->type == function().results()[result]->type) {
        lowered_.module.updates.push_back({result, old});
      }
    }
    lowered_.module.function = std::move(function());
    return std::move(lowered_);
  }

 private:
  Operand Bind(const ArgumentSpec& spec) {
    switch (spec.kind) {
      case ArgumentSpec::Kind::kConstant:
        if (spec.traced.empty()) return ConstantOperand(function(), spec.constant);
        return {Constant(function(), ConstantAttrs{spec.constant, spec.traced})};
      case ArgumentSpec::Kind::kTensor: return AddParameter(spec);
      case ArgumentSpec::Kind::kVariable: break;
    }
    if (spec.alias_of >= 0) return operands_[spec.alias_of];
    VariableState& variable = variables_[operands_.size()];
    variable.name = spec.variable_name;
    variable.dtype = spec.type.dtype;
    if (spec.initialized) variable.current = AddParameter(spec);
    return {.variable = &variable};
  }

  // Returns its position.
  int AddResult(const Operand& result) {
    const int position = static_cast<int>(function().results().size());
    if (result.imaginary) lowered_.boundary.complex_results.push_back(position);
    function().AddResult(ToBoundary(result).get());
    return position;
  }

  Operand AddParameter(const ArgumentSpec& spec) {
    parameters_[operands_.size()] = static_cast<int>(function().parameters().size());
    lowered_.boundary.parameter_arguments.push_back(static_cast<int>(operands_.size()));
    const Type type = BoundaryType(spec.type.dtype, spec.type.shape);
    return FromBoundary(Parameter(function(), type, spec.stable), spec.type.dtype);
  }

  Lowered lowered_;
  GraphFunction function_;
  std::vector<VariableState> variables_;  // By argument.
  std::vector<int> parameters_;           // The same. Negative where there is none.
  std::vector<Operand> operands_;
};

// The `index` of an _Arg or _Retval, if it is below `limit`.
absl::StatusOr<int64_t> PositionOf(const Node& node, int64_t limit) {
  const auto* index = node.FindAttr<int64_t>("index");
  if (index != nullptr && *index >= 0 && *index < limit) return *index;
  return InvalidArgument(node.Describe(), " needs an index below ", limit);
}

// Runs `build`, and returns what it throws as a status.
template <typename Build>
auto Guarded(const Build& build) -> decltype(build()) {
  return CatchExceptions([&]() -> decltype(build()) {
    try {
      return build();
    } catch (const LoweringError& error) {
      return error.status();
    } catch (const TypeError& error) {
      return absl::Status(error.code(), error.what());
    }
  });
}

// The error does not name the node.
absl::StatusOr<std::vector<Operand>> LowerNode(const Node& node, Function& function,
                                               std::span<const Operand> inputs,
                                               const Library& library) {
  if (node.def == nullptr || node.def->lowering == nullptr) {
    return Unimplemented("the op has no lowering");
  }
  return Guarded([&]() -> absl::StatusOr<std::vector<Operand>> {
    std::vector<Operand> outputs =
        ApplyLowering(*node.def->lowering, node, function, inputs, library);
    FRIT_CHECK(outputs.size() == node.output_types.size());
    if (node.attrs.contains(kMayDeclineAttr))
      RequireWithinTensorFlowsLimits(OpContext(node, function, inputs));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const DType expected = ElementType(node.output_types[i]);
      Require(!outputs[i].value || outputs[i].value.dtype() == expected, "output ", i, " must be ",
              expected);
      // Fused code may never store the value, but would take for ever to go through it.
      if (outputs[i].value) FRIT_RETURN_IF_ERROR(CheckLimits(expected, outputs[i].value.shape()));
    }
    return outputs;
  });
}

}  // namespace

absl::StatusOr<std::vector<Operand>> LowerBody(const LoweringOrder& order, const Library& library,
                                               Function& function,
                                               std::span<const Operand> arguments) {
  std::vector<Operand> outputs(order.output_count());
  std::vector<Operand> results(order.result_count());
  std::vector<Operand> inputs;
  for (const LoweringOrder::Step& step : order.steps()) {
    const Node& node = *step.node;
    inputs.clear();
    for (const int input : step.inputs) inputs.push_back(outputs[input]);
    if (node.op == absl::string_view(kArgOp)) {
      FRIT_ASSIGN_OR_RETURN(const int64_t index, PositionOf(node, std::ssize(arguments)));
      outputs[step.first_output] = arguments[index];
    } else if (node.op == absl::string_view(kRetvalOp)) {
      FRIT_ASSIGN_OR_RETURN(const int64_t index, PositionOf(node, std::ssize(results)));
      results[index] = inputs.front();
    } else {
      function.SetOrigin(step.origin);
      auto lowered = LowerNode(node, function, inputs, library);
      if (!lowered.ok()) return Blame(lowered.status(), step.origin);
      std::ranges::move(*lowered, outputs.begin() + step.first_output);
    }
  }
  return results;
}

absl::StatusOr<Lowered> LowerAlone(const Node& node, std::span<const ArgumentSpec> arguments) {
  return Guarded([&]() -> absl::StatusOr<Lowered> {
    Frame frame(arguments);
    FRIT_ASSIGN_OR_RETURN(const std::vector<Operand> outputs,
                          LowerNode(node, frame.function(), frame.arguments(), nullptr));
    return std::move(frame).Finish(outputs);
  });
}

}  // namespace ops

absl::StatusOr<Lowered> LowerGraph(const Graph& graph, std::span<const ArgumentSpec> arguments) {
  FRIT_ASSIGN_OR_RETURN(const LoweringOrder order, LoweringOrder::Of(graph));
  return LowerGraph(graph, order, arguments);
}

absl::StatusOr<Lowered> LowerGraph(const Graph& graph, const LoweringOrder& order,
                                   std::span<const ArgumentSpec> arguments) {
  return ops::Guarded([&]() -> absl::StatusOr<Lowered> {
    ops::Frame frame(arguments);
    FRIT_ASSIGN_OR_RETURN(
        const std::vector<ops::Operand> results,
        ops::LowerBody(order, graph.library, frame.function(), frame.arguments()));
    FRIT_ASSIGN_OR_RETURN(Lowered lowered, std::move(frame).Finish(results));
    for (const Node* node : graph.nodes()) {
      if (node->op != absl::string_view(kRetvalOp)) continue;
      const DType dtype = node->inputs[0].node->output_types[node->inputs[0].index];
      if (IsQuantized(dtype))
        lowered.boundary.quantized_results.emplace_back(node->attr<int64_t>("index"), dtype);
    }
    return lowered;
  });
}

}  // namespace frit
