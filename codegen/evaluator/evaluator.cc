#include "codegen/evaluator/evaluator.h"

#include <algorithm>
#include <new>

#include "absl/container/btree_map.h"
#include "codegen/evaluator/kernels.h"
#include "codegen/ir/builder.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/status.h"

namespace frit::ir {
namespace {

using eval::Inputs;

// Integers multiply in u64, whose low bits are the wrapped result in every width.
Tensor EvaluateProduct(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  const DType dtype = op.type.dtype;
  if (inputs[0].size() == 0 || inputs[1].size() == 0) {
    return eval::Filled(IdentityOf(Opcode::kAdd, dtype), op.type.shape, pool);
  }
  const DType wide = IsInteger(dtype) ? DType::kUInt64 : AccumulatorType(dtype);
  const Tensor a = eval::Converted(inputs[0], wide, pool);
  const Tensor b = eval::Converted(inputs[1], wide, pool);
  const auto multiply = op.opcode == Opcode::kDot ? eval::EvaluateDot : eval::EvaluateConvolution;
  return eval::Converted(multiply(op, a, b, pool), dtype, pool);
}

bool UsesElementKernel(Opcode opcode) {
  return IsElementwise(opcode) && opcode != Opcode::kConvert && opcode != Opcode::kBitcast;
}

Tensor EvaluateValue(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  if (op.opcode == Opcode::kConstant) return op.attrs<ConstantAttrs>().value;
  if (op.type.size() == 0) return eval::Allocate(op.type);
  if (UsesElementKernel(op.opcode)) return eval::EvaluateElementwise(op, inputs, pool);
  switch (op.opcode) {
    case Opcode::kConvert: return eval::Converted(inputs[0], op.type.dtype, pool);
    case Opcode::kBitcast: return {op.type.dtype, op.type.shape, inputs[0].buffer()};
    case Opcode::kReduce: return eval::EvaluateReduce(op, inputs[0], pool);
    case Opcode::kReduceWindow: return eval::EvaluateReduceWindow(op, inputs[0], pool);
    case Opcode::kScan: return eval::EvaluateScan(op, inputs[0], pool);
    case Opcode::kArgSort: return eval::EvaluateArgSort(op, inputs[0], pool);
    case Opcode::kDot:
    case Opcode::kConv:
    case Opcode::kConvInputGrad:
    case Opcode::kConvFilterGrad: return EvaluateProduct(op, inputs, pool);
    case Opcode::kTileTransform: return eval::EvaluateTileTransform(op, inputs, pool);
    case Opcode::kWinogradConv: {
      Instruction direct = op;
      direct.opcode = Opcode::kConv;
      return EvaluateProduct(direct, inputs, pool);
    }
    default: return eval::EvaluateMovement(op, inputs, pool);
  }
}

absl::StatusOr<Tensor> Run(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  try {
    if (op.opcode != Opcode::kCheck) return EvaluateValue(op, inputs, pool);
    FRIT_RETURN_IF_ERROR(eval::EvaluateCheck(op, inputs));
    return Tensor();
  } catch (const eval::AllocationFailure& failure) {
    return op.origin ? Annotate(failure.status, *op.origin) : failure.status;
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("out of memory for a ", OpcodeName(op.opcode), " that gives ",
                             op.type.ToString());
  }
}

absl::Status CheckInputs(std::span<const Instruction* const> expected, Inputs inputs) {
  if (expected.size() != inputs.size()) {
    return InvalidArgument("expected ", expected.size(), " arguments, got ", inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Type& type = expected[i]->type;
    if (inputs[i].dtype() != type.dtype || inputs[i].shape() != type.shape) {
      return InvalidArgument("argument ", i, " must be ", type.ToString(), ", got ",
                             Type{inputs[i].dtype(), inputs[i].shape()}.ToString());
    }
    if (inputs[i].device() != nullptr)
      return InvalidArgument("argument ", i, " is not on the host");
  }
  return absl::OkStatus();
}

// An instruction's value during a run.
struct Slot {
  Tensor value;
  int last_use = -1;
  // Whether anything but an element kernel reads it. Those expand a broadcast as they go.
  bool needs_expanding = false;
};

std::vector<Slot> PlanSlots(const Function& function) {
  std::vector<Slot> slots(function.size());
  for (const Instruction* op : function.instructions()) {
    for (const Instruction* operand : op->operands) {
      slots[operand->id].last_use = op->id;
      slots[operand->id].needs_expanding |= !UsesElementKernel(op->opcode);
    }
  }
  for (const Instruction* result : function.results()) {
    slots[result->id].last_use = function.size();
    slots[result->id].needs_expanding = true;
  }
  return slots;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> Evaluate(const Function& function,
                                             std::span<const Tensor> arguments, ThreadPool* pool) {
  FRIT_RETURN_IF_ERROR(CheckInputs(function.parameters(), arguments));
  const ScopedFloatMode float_mode;
  std::vector<Slot> slots = PlanSlots(function);
  for (size_t i = 0; i < arguments.size(); ++i)
    slots[function.parameters()[i]->id].value = arguments[i];

  absl::InlinedVector<Tensor, 3> inputs;
  for (const Instruction* op : function.instructions()) {
    Slot& slot = slots[op->id];
    if (op->opcode == Opcode::kParameter) continue;
    inputs.clear();
    for (const Instruction* operand : op->operands) inputs.push_back(slots[operand->id].value);
    for (const Instruction* operand : op->operands) {
      if (slots[operand->id].last_use == op->id) slots[operand->id].value = Tensor();
    }
    if (op->opcode == Opcode::kBroadcast && !slot.needs_expanding) {
      slot.value = inputs[0];
    } else if (slot.last_use >= 0 || op->opcode == Opcode::kCheck) {
      FRIT_ASSIGN_OR_RETURN(slot.value, Run(*op, inputs, pool));
    }
  }

  std::vector<Tensor> results;
  results.reserve(function.results().size());
  for (const Instruction* result : function.results()) results.push_back(slots[result->id].value);
  return results;
}

absl::StatusOr<Tensor> EvaluateInstruction(const Instruction& instruction,
                                           std::span<const Tensor> operands, ThreadPool* pool) {
  if (instruction.opcode == Opcode::kParameter) {
    return FailedPrecondition("the value depends on a parameter");
  }
  FRIT_RETURN_IF_ERROR(CheckInputs(instruction.operands, operands));
  const ScopedFloatMode float_mode;
  return Run(instruction, operands, pool);
}

absl::StatusOr<Tensor> EvaluateConstant(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kConstant) return instruction.attrs<ConstantAttrs>().value;
  // By id, so that operands come before their users.
  absl::btree_map<int, std::pair<const Instruction*, Tensor>> needed;
  for (std::vector<const Instruction*> pending = {&instruction}; !pending.empty();) {
    const Instruction* op = pending.back();
    pending.pop_back();
    if (op->opcode == Opcode::kParameter) return EvaluateInstruction(*op, {});
    if (needed.try_emplace(op->id, op, Tensor()).second) {
      pending.insert(pending.end(), op->operands.begin(), op->operands.end());
    }
  }
  for (auto& [id, entry] : needed) {
    absl::InlinedVector<Tensor, 3> inputs;
    for (const Instruction* operand : entry.first->operands)
      inputs.push_back(needed.at(operand->id).second);
    FRIT_ASSIGN_OR_RETURN(entry.second, EvaluateInstruction(*entry.first, inputs));
  }
  return needed.at(instruction.id).second;
}

}  // namespace frit::ir
