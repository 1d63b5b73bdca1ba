#include "codegen/from_tensorflow/lowering/op_table.h"

#include <algorithm>
#include <optional>

#include "codegen/evaluator/fold.h"
#include "codegen/from_tensorflow/lowering/evaluator_kernel.h"
#include "codegen/from_tensorflow/lowering/lowering.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/ops/op_registry.h"

namespace frit::ops {
namespace {

// Shape inference keeps the values of integer tensors up to this size: shapes, axes and paddings.
constexpr int64_t kMaxInferredElements = 64;

absl::Status ForwardInputs(const Node& /*node*/, KernelContext& context) {
  std::ranges::move(context.inputs, context.outputs.begin());
  return absl::OkStatus();
}

absl::Status ForwardShapes(const Node& /*node*/, std::span<const StaticValue> inputs,
                           std::span<StaticValue> outputs) {
  std::ranges::copy(inputs, outputs.begin());
  return absl::OkStatus();
}

// Nothing if the lowering could not do with what is known.
std::optional<ArgumentSpec> SpecFor(const StaticValue& input, InputUse use) {
  if (use >= InputUse::kReadsVariable || !input.shape.IsFullyKnown()) return std::nullopt;
  ArgumentSpec spec{.type = {input.dtype, *input.shape.dims}};
  if (input.constant.valid() && IsPlain(input.dtype) &&
      (use == InputUse::kConstant || input.constant.size() <= kMaxInferredElements)) {
    spec.kind = ArgumentSpec::Kind::kConstant;
    spec.constant = input.constant;
  } else if (use == InputUse::kConstant) {
    return std::nullopt;
  }
  return spec;
}

// Whether evaluating the function is quick, and cannot hide a failure.
bool IsSmallAndInfallible(const Function& function) {
  return std::ranges::all_of(function.instructions(), [](const auto& instruction) {
    return instruction->opcode == Opcode::kParameter ||
           (instruction->opcode != Opcode::kCheck &&
            instruction->type.size() <= kMaxInferredElements);
  });
}

// A node that cannot be lowered is no error here, because it may never run.
absl::Status InferByLowering(const Node& node, std::span<const StaticValue> inputs,
                             std::span<StaticValue> outputs) {
  std::vector<ArgumentSpec> specs;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    std::optional<ArgumentSpec> spec = SpecFor(inputs[i], node.def->InputArg(node, i).use);
    if (!spec) return absl::OkStatus();
    specs.push_back(*std::move(spec));
  }
  const absl::StatusOr<Lowered> lowered = LowerAlone(node, specs);
  if (!lowered.ok()) return absl::OkStatus();
  const bool may_fold = !node.def->is_stateful && IsSmallAndInfallible(lowered->module.function);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Instruction& result = *lowered->module.function.results()[i];
    outputs[i].shape.dims = result.type.shape;
    if (IsComplex(outputs[i].dtype)) outputs[i].shape.dims->pop_back();
    if (may_fold && IsInteger(outputs[i].dtype)) {
      outputs[i].constant = EvaluateConstant(result).value_or(Tensor());
    }
  }
  return absl::OkStatus();
}

std::optional<std::string> RefuseOpaqueTypes(const Node& node) {
  std::vector<DType> types = node.output_types;
  const std::vector<DType> inputs = node.def->InputTypes(node);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (node.def->InputArg(node, i).use < InputUse::kReadsVariable) types.push_back(inputs[i]);
  }
  for (const DType dtype : types) {
    if (!IsPlain(dtype)) {
      return absl::StrCat("it works on ", DTypeName(dtype), " tensors");
    }
  }
  return std::nullopt;
}

}  // namespace

OpEntry OpEntry::Linear() const {
  lowering_->linear = true;
  return *this;
}

OpEntry OpEntry::ComparesElements() const {
  lowering_->compares_elements = true;
  return *this;
}

OpEntry OpEntry::Cheap() const {
  lowering_->cheap = true;
  return *this;
}

OpEntry OpEntry::OnComplex(OperandLowering lower) const {
  lowering_->lower_operands = std::move(lower);
  return *this;
}

OpEntry OpEntry::WithCheapKernel(DirectKernel kernel) const {
  def_->make_kernel = CheapHostKernel(kernel);
  return *this;
}

OpEntry OpEntry::WithKernelFor(DType dtype, DirectKernel kernel) const {
  def_->make_kernel =
      [dtype, kernel, otherwise = def_->make_kernel](
          const Node& node,
          const KernelEnvironment& environment) -> absl::StatusOr<std::unique_ptr<OpKernel>> {
    if (node.attr<DType>("T") != dtype) return otherwise(node, environment);
    return HostKernel(kernel)(node, environment);
  };
  return *this;
}

OpEntry OpTable::Add(absl::string_view signature, void (*lower)(OpContext&)) {
  return AddClosure(signature, [lower](OpContext& op) {
    lower(op);
    return Values();
  });
}

OpEntry OpTable::Add(absl::string_view signature, Value (*lower)(OpContext&)) {
  return AddClosure(signature, [lower](OpContext& op) { return Values{lower(op)}; });
}

OpEntry OpTable::Add(absl::string_view signature, Values (*lower)(OpContext&)) {
  return AddClosure(signature, lower);
}

OpEntry OpTable::AddClosure(absl::string_view signature, std::function<Values(OpContext&)> lower) {
  return Register(signature, {.lower = std::move(lower)});
}

OpEntry OpTable::AddOnOperands(absl::string_view signature, OperandLowering lower) {
  return Register(signature, {.lower_operands = std::move(lower)});
}

OpEntry OpTable::AddForwarding(absl::string_view signature) {
  const OpEntry entry = AddOnOperands(signature, [](OpContext& op) {
    return std::vector(op.operands().begin(), op.operands().end());
  });
  entry.def().infer_shapes = ForwardShapes;
  return entry.WithCheapKernel(ForwardInputs);
}

OpEntry OpTable::Find(absl::string_view name) const {
  const auto found = entries_.find(name);
  FRIT_CHECK(found != entries_.end());
  return found->second;
}

OpEntry OpTable::Register(absl::string_view signature, Lowering lowering) {
  const auto shared = std::make_shared<Lowering>(std::move(lowering));
  OpDef& def = registry_.Add(signature, MakeEvaluatorKernel);
  def.lowering = shared;
  def.infer_shapes = InferByLowering;
  def.refuse_compilation = RefuseOpaqueTypes;
  return entries_.emplace(def.name, OpEntry(def, *shared)).first->second;
}

}  // namespace frit::ops
