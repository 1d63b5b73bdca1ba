#include "codegen/script/registers.h"

#include <utility>

#include "runtime/base/status.h"

namespace frit {

using Op = Command::Op;

void ScriptRegisters::Drop(Register& value, bool recycles) {
  if (recycles) {
    memory_.GiveBack(std::move(value.buffer));
    if (value.list.use_count() == 1) {
      memory_.GiveBack(value.list->TakeBuffer());
      spare_lists_.push_back(std::move(value.list));
    }
  }
  value = {};
}

void ScriptRegisters::ClearLastUses(const Command& command) {
  for (const Command::Input& input : command.inputs) {
    if (input.is_last) Clear(input.source, command.repeats);
  }
}

void ScriptRegisters::Move(const Command& command) {
  moving_.clear();
  for (const Command::Input& input : command.inputs) {
    Register& source = registers_[input.source];
    moving_.push_back(input.is_last ? std::exchange(source, {}) : source);
  }
  for (size_t i = 0; i < moving_.size(); ++i) {
    registers_[command.outputs[i]] = std::move(moving_[i]);
  }
}

absl::StatusOr<std::span<const int32_t>> ScriptRegisters::Integers(const Command::Input& input,
                                                                   int64_t count) {
  FRIT_ASSIGN_OR_RETURN(const void* data, memory_.ToHost(registers_[input.source].buffer,
                                                         count * int64_t{sizeof(int32_t)}));
  return std::span(static_cast<const int32_t*>(data), count);
}

absl::StatusOr<int> ScriptRegisters::Select(const Command& command) {
  FRIT_ASSIGN_OR_RETURN(
      const void* data,
      memory_.ToHost(registers_[command.inputs[0].source].buffer, ByteWidth(command.selector)));
  const int64_t index = command.selector == DType::kBool
                            ? static_cast<int64_t>(*static_cast<const uint8_t*>(data) != 0)
                            : *static_cast<const int32_t*>(data);
  ClearLastUses(command);
  return index >= 0 && index < std::ssize(command.targets) ? command.targets[index]
                                                           : command.targets.back();
}

std::shared_ptr<RowList> ScriptRegisters::NewList() {
  if (spare_lists_.empty()) return std::make_shared<RowList>();
  std::shared_ptr<RowList> list = std::move(spare_lists_.back());
  spare_lists_.pop_back();
  return list;
}

std::shared_ptr<RowList> ScriptRegisters::ListToChange(const Command& command) {
  std::shared_ptr<RowList>& given = registers_[command.inputs[0].source].list;
  if (command.inputs[0].is_last && given.use_count() == 1) return std::move(given);
  std::shared_ptr<RowList> copy = NewList();
  *copy = *given;
  return copy;
}

absl::Status ScriptRegisters::Apply(const Command& command, std::shared_ptr<RowList>& list,
                                    Register& tensor) {
  const ListRules& rules = command.list;
  const auto buffer = [&](int input) -> const RefPtr<Buffer>& {
    return registers_[command.inputs[input].source].buffer;
  };
  if (command.op == Op::kNewList) {
    FRIT_ASSIGN_OR_RETURN(const auto length, Integers(command.inputs[0], 1));
    list = NewList();
    return list->Reset(length[0]);
  }
  if (command.op == Op::kAdopt) {
    list = NewList();
    list->Adopt(rules, buffer(0));
    return absl::OkStatus();
  }
  const bool only_reads =
      command.op == Op::kLength ||
      (!rules.writes_once && (command.op == Op::kRead || command.op == Op::kStack));
  if (!only_reads) list = ListToChange(command);
  RowList& subject = only_reads ? *registers_[command.inputs[0].source].list : *list;
  std::span<const int32_t> indices;
  if (command.op == Op::kWrite || command.op == Op::kRead) {
    FRIT_ASSIGN_OR_RETURN(indices, Integers(command.inputs[1], rules.count));
  }
  if (command.op == Op::kWrite) return subject.Write(rules, indices, *buffer(2), memory_);
  if (command.op == Op::kPush) return subject.Push(rules, *buffer(1), memory_);
  tensor.rows = subject.length();
  FRIT_ASSIGN_OR_RETURN(tensor.buffer, command.op == Op::kRead
                                           ? subject.Read(rules, indices, memory_)
                                       : command.op == Op::kPop ? subject.Pop(rules, memory_)
                                       : command.op == Op::kStack
                                           ? subject.Stack(rules, memory_)
                                           : memory_.FromHost(static_cast<int32_t>(tensor.rows)));
  return absl::OkStatus();
}

absl::Status ScriptRegisters::ApplyToList(const Command& command) {
  std::shared_ptr<RowList> list;
  Register tensor;
  FRIT_RETURN_IF_ERROR(Apply(command, list, tensor));
  ClearLastUses(command);
  if (tensor.buffer) registers_[command.outputs.front()] = std::move(tensor);
  if (list != nullptr) registers_[command.outputs.back()] = {.list = std::move(list)};
  return absl::OkStatus();
}

}  // namespace frit
