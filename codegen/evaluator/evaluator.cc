#include "codegen/evaluator/evaluator.h"

#include <algorithm>
#include <map>
#include <new>

#include "codegen/evaluator/kernels.h"
#include "codegen/ir/builder.h"
#include "codegen/ir/statements.h"
#include "runtime/base/status.h"
#include "runtime/device/device_memory.h"
#include "runtime/program/float_mode.h"
#include "runtime/program/registers.h"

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
  if (op.opcode == Opcode::kConstant) return op.attrs<ConstantAttrs>().value();
  if (op.type.size() == 0) return eval::Allocate(op.type);
  if (UsesElementKernel(op.opcode)) return eval::EvaluateElementwise(op, inputs, pool);
  switch (op.opcode) {
    case Opcode::kConvert: return eval::Converted(inputs[0], op.type.dtype, pool);
    case Opcode::kBitcast: return {op.type.dtype, op.type.shape, inputs[0].buffer()};
    case Opcode::kReduce: return eval::EvaluateReduce(op, inputs[0], pool);
    case Opcode::kReduceWindow: return eval::EvaluateReduceWindow(op, inputs[0], pool);
    case Opcode::kWindowWinner: return eval::EvaluateWindowWinner(op, inputs[0], pool);
    case Opcode::kScan: return eval::EvaluateScan(op, inputs[0], pool);
    case Opcode::kSortByByte: return eval::EvaluateSortByByte(op, inputs[0]);
    case Opcode::kSortRows: return eval::EvaluateSortRows(op, inputs[0]);
    case Opcode::kLargest: return eval::EvaluateLargest(op, inputs[0], pool);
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

absl::StatusOr<Tensor> Compute(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  try {
    if (op.opcode != Opcode::kCheck) return EvaluateValue(op, inputs, pool);
    FRIT_RETURN_IF_ERROR(eval::EvaluateCheck(op, inputs));
    return Tensor();
  } catch (const eval::AllocationFailure& failure) {
    return Blame(failure.status, op.origin);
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

// One run of a function.
class Evaluation {
 public:
  Evaluation(const Function& function, ThreadPool* pool, const Witness& witness)
      : function_(function), pool_(pool), witness_(witness), slots_(function.size()) {
    for (const Instruction* op : function.instructions()) {
      for (const Instruction* operand : op->operands) {
        // What a region takes from outside, another turn may need again.
        const bool is_captured = operand->depth < op->depth || IsStatement(op->opcode);
        NoteUse(*operand, is_captured ? kKept : op->id, !UsesElementKernel(op->opcode));
      }
      for (const Region& region : op->regions()) Keep(region.results);
    }
    Keep(function.results());
  }

  absl::StatusOr<std::vector<Tensor>> Run(Inputs arguments) && {
    for (size_t i = 0; i < arguments.size(); ++i) {
      slots_[function_.parameters()[i]->id].value.tensor = arguments[i];
    }
    for (const Instruction* op : function_.instructions()) {
      if (op->depth == 0) FRIT_RETURN_IF_ERROR(Step(*op));
    }
    std::vector<Tensor> results;
    results.reserve(function_.results().size());
    for (const Instruction* result : function_.results()) {
      results.push_back(slots_[result->id].value.tensor);
    }
    return results;
  }

 private:
  using Registers = ScriptRegisters<DeviceMemory>;
  using Many = std::span<const Instruction* const>;
  static constexpr int kKept = INT32_MAX;

  struct TensorOrList {
    Tensor tensor;
    std::shared_ptr<Registers::List> list;
  };

  struct Slot {
    TensorOrList value;
    int last_use = -1;
    // Whether anything but an element kernel reads it. Those expand a broadcast as they go.
    bool needs_expanding = false;
  };

  void NoteUse(const Instruction& value, int user, bool needs_expanding) {
    Slot& slot = slots_[value.id];
    slot.last_use = std::max(slot.last_use, user);
    slot.needs_expanding = slot.needs_expanding || needs_expanding;
  }

  void Keep(Many values) {
    for (const Instruction* value : values) NoteUse(*value, kKept, /*needs_expanding=*/true);
  }

  std::vector<TensorOrList> Get(Many values) const {
    std::vector<TensorOrList> got;
    got.reserve(values.size());
    for (const Instruction* value : values) got.push_back(slots_[value->id].value);
    return got;
  }

  void Set(Many values, std::vector<TensorOrList> to) {
    for (size_t i = 0; i < values.size(); ++i) slots_[values[i]->id].value = std::move(to[i]);
  }

  absl::Status Step(const Instruction& op) {
    if (IsGiven(op.opcode)) return absl::OkStatus();
    if (op.opcode == Opcode::kWhile) return Loop(op);
    if (op.opcode == Opcode::kBranch) return Branch(op);
    if (IsStatement(op.opcode)) return ApplyToList(op);

    absl::InlinedVector<Tensor, 3> inputs;
    for (const Instruction* operand : op.operands)
      inputs.push_back(slots_[operand->id].value.tensor);
    for (const Instruction* operand : op.operands) {
      if (slots_[operand->id].last_use == op.id) slots_[operand->id].value.tensor = Tensor();
    }
    Slot& slot = slots_[op.id];
    if (op.opcode == Opcode::kBroadcast && !slot.needs_expanding) {
      slot.value.tensor = inputs[0];
    } else if (slot.last_use >= 0 || op.opcode == Opcode::kCheck) {
      FRIT_ASSIGN_OR_RETURN(slot.value.tensor, Compute(op, inputs, pool_));
      if (witness_) witness_(op, inputs, slot.value.tensor);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<TensorOrList>> RunRegion(const Region& region) {
    for (const Instruction* op : region.instructions) FRIT_RETURN_IF_ERROR(Step(*op));
    return Get(region.results);
  }

  absl::Status Loop(const Instruction& loop) {
    const Region& body = loop.regions()[0];
    std::vector<TensorOrList> carried = Get(loop.operands);
    while (carried[0].tensor.IntegerAt(0) != 0) {
      Set(body.arguments, std::move(carried));
      FRIT_ASSIGN_OR_RETURN(carried, RunRegion(body));
    }
    Set(OutputsOf(function_, loop), std::move(carried));
    return absl::OkStatus();
  }

  absl::Status Branch(const Instruction& branch) {
    const std::span<const Region> regions = branch.regions();
    const int64_t index = slots_[branch.operand(0).id].value.tensor.IntegerAt(0);
    const bool is_in_range = index >= 0 && index < std::ssize(regions);
    FRIT_ASSIGN_OR_RETURN(std::vector<TensorOrList> outputs,
                          RunRegion(is_in_range ? regions[index] : regions.back()));
    Set(OutputsOf(function_, branch), std::move(outputs));
    return absl::OkStatus();
  }

  // Lists have one implementation, which is that of compiled code.
  absl::Status ApplyToList(const Instruction& op) {
    const Many outputs = OutputsOf(function_, op);
    DeviceMemory memory(nullptr);
    Registers registers(static_cast<int>(op.operands.size() + outputs.size()), memory);
    Command& command = commands_[op.id] = ListCommand(op);
    command.list = RulesIn(op.attrs<ListRules>());
    int next = 0;
    for (const auto& [tensor, list] : Get(op.operands)) {
      registers[next].buffer = tensor.buffer();
      registers.ListedAt(next).list = list;
      command.inputs.push_back({next++});
    }
    while (command.outputs.size() < outputs.size()) command.outputs.push_back(next++);
    FRIT_RETURN_IF_ERROR(registers.ApplyToList(command));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const RefPtr<Buffer>& buffer = registers[command.outputs[i]].buffer;
      const auto& [rows, list] = registers.ListedAt(command.outputs[i]);
      Type type = outputs[i]->type;
      if (IsOpenEnded(*outputs[i])) type.shape[0] = rows;
      slots_[outputs[i]->id].value = {list ? Tensor() : Tensor(type.dtype, type.shape, buffer),
                                      list};
    }
    return absl::OkStatus();
  }

  const Function& function_;
  ThreadPool* pool_;
  const Witness& witness_;
  std::vector<Slot> slots_;          // By id.
  std::map<int, Command> commands_;  // The same. A list points at the rules that it was written by.
};

}  // namespace

absl::StatusOr<std::vector<Tensor>> Evaluate(const Function& function,
                                             std::span<const Tensor> arguments, ThreadPool* pool,
                                             const Witness& witness) {
  FRIT_RETURN_IF_ERROR(CheckInputs(function.parameters(), arguments));
  const ScopedFloatMode float_mode;
  return Evaluation(function, pool, witness).Run(arguments);
}

absl::StatusOr<Tensor> EvaluateInstruction(const Instruction& instruction,
                                           std::span<const Tensor> operands, ThreadPool* pool) {
  if (IsGiven(instruction.opcode)) {
    return FailedPrecondition("the value depends on a parameter");
  }
  FRIT_RETURN_IF_ERROR(CheckInputs(instruction.operands, operands));
  const ScopedFloatMode float_mode;
  return Compute(instruction, operands, pool);
}

}  // namespace frit::ir
