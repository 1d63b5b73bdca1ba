#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "runtime/program/row_list.h"

namespace frit {

// The values of a run of a script, and the commands that need nothing else. `Memory` is like
// DeviceMemory.
template <typename Memory>
class ScriptRegisters {
 public:
  using Buffer = typename Memory::Buffer;
  using Status = typename Memory::Status;
  using List = RowList<Memory>;

  struct Register {
    RefPtr<Buffer> buffer;
  };

  // The rest of a register, which is kept apart so that a script without lists moves only pointers.
  struct Listed {
    int64_t rows = 0;  // Of a buffer that was a list.
    std::shared_ptr<List> list;
  };

  ScriptRegisters(int count, Memory& memory) : memory_(memory), registers_(count) {}

  Register& operator[](int number) { return registers_[number]; }
  Listed& ListedAt(int number) {
    listed_.resize(registers_.size());
    return listed_[number];
  }

  // With `recycles`, the memory that it held last is kept for the rest of the run.
  [[gnu::always_inline]] void Clear(int number, bool recycles) {
    RefPtr<Buffer> buffer = std::move(registers_[number].buffer);
    if (recycles) memory_.GiveBack(std::move(buffer));
    if (!listed_.empty()) ClearList(listed_[number], recycles);
  }

  void ClearLastUses(const Command& command) {
    for (const Command::Input& input : command.inputs) {
      if (input.is_last) Clear(input.source, command.repeats);
    }
  }

  void ClearAll() {
    for (Register& value : registers_) value = {};
    for (Listed& value : listed_) value = {};
  }

  void Move(const Command& command) {
    MoveAtOnce(command, registers_, moving_);
    if (!listed_.empty()) MoveAtOnce(command, listed_, moving_lists_);
  }

  // Sets the position to jump to.
  Status Select(const Command& command, int& position) {
    const void* data = nullptr;
    FRIT_TRY(
        memory_.ToHost(Input(command, 0), command.selects_by_bool ? 1 : sizeof(int32_t), data));
    const int64_t index = command.selects_by_bool
                              ? static_cast<int64_t>(*static_cast<const uint8_t*>(data) != 0)
                              : *static_cast<const int32_t*>(data);
    ClearLastUses(command);
    position = index >= 0 && index < std::ssize(command.targets) ? command.targets[index]
                                                                 : command.targets.back();
    return {};
  }

  Status ApplyToList(const Command& command) {
    std::shared_ptr<List> list;
    Rows tensor;
    listed_.resize(registers_.size());
    FRIT_TRY(Apply(command, list, tensor));
    ClearLastUses(command);
    if (tensor.buffer) {
      registers_[command.outputs.front()].buffer = std::move(tensor.buffer);
      listed_[command.outputs.front()] = {tensor.rows};
    }
    if (list != nullptr) listed_[command.outputs.back()] = {0, std::move(list)};
    return {};
  }

 private:
  using Op = Command::Op;

  struct Rows {
    RefPtr<Buffer> buffer;
    int64_t rows = 0;
  };

  template <typename Value>
  static void MoveAtOnce(const Command& command, std::vector<Value>& all,
                         std::vector<Value>& room) {
    const size_t count = command.inputs.size();
    if (room.size() < count) room.resize(count);
    Value* const values = all.data();
    Value* moving = room.data();
    for (const auto [source, is_last] : command.inputs) {
      *moving++ = is_last ? std::move(values[source]) : Value(values[source]);
    }
    moving = room.data();
    for (const int output : command.outputs) values[output] = std::move(*moving++);
  }

  void ClearList(Listed& value, bool recycles) {
    if (recycles && value.list.use_count() == 1) {
      memory_.GiveBack(value.list->TakeBuffer());
      spare_lists_.push_back(std::move(value.list));
    }
    value = {};
  }

  const RefPtr<Buffer>& Input(const Command& command, int input) const {
    return registers_[command.inputs[input].source].buffer;
  }

  Status ReadIntegers(const RefPtr<Buffer>& buffer, int64_t count,
                      std::span<const int32_t>& integers) {
    const void* data = nullptr;
    FRIT_TRY(memory_.ToHost(buffer, count * int64_t{sizeof(int32_t)}, data));
    integers = {static_cast<const int32_t*>(data), static_cast<size_t>(count)};
    return {};
  }

  std::shared_ptr<List> NewList() {
    if (spare_lists_.empty()) return std::make_shared<List>();
    std::shared_ptr<List> list = std::move(spare_lists_.back());
    spare_lists_.pop_back();
    return list;
  }

  // The command's first input, as a list that nothing else holds.
  std::shared_ptr<List> ListToChange(const Command& command) {
    std::shared_ptr<List>& given = listed_[command.inputs[0].source].list;
    if (command.inputs[0].is_last && given.use_count() == 1) return std::move(given);
    std::shared_ptr<List> copy = NewList();
    *copy = *given;
    return copy;
  }

  // Sets `list` or `tensor`, or both.
  Status Apply(const Command& command, std::shared_ptr<List>& list, Rows& tensor) {
    const ListRules& rules = command.list;
    std::span<const int32_t> integers;
    if (command.op == Op::kNewList) {
      FRIT_TRY(ReadIntegers(Input(command, 0), 1, integers));
      list = NewList();
      return list->Reset(integers[0]);
    }
    if (command.op == Op::kAdopt) {
      list = NewList();
      list->Adopt(rules, Input(command, 0));
      return {};
    }
    const bool only_reads =
        command.op == Op::kLength ||
        (!rules.writes_once && (command.op == Op::kRead || command.op == Op::kStack));
    if (!only_reads) list = ListToChange(command);
    List& subject = only_reads ? *listed_[command.inputs[0].source].list : *list;
    if (command.op == Op::kWrite || command.op == Op::kRead) {
      FRIT_TRY(ReadIntegers(Input(command, 1), rules.count, integers));
    }
    tensor.rows = subject.length();
    switch (command.op) {
      case Op::kWrite: return subject.Write(rules, integers, *Input(command, 2), memory_);
      case Op::kPush: return subject.Push(rules, Input(command, 1), memory_);
      case Op::kRead: return subject.Read(rules, integers, memory_, tensor.buffer);
      case Op::kPop: return subject.Pop(rules, memory_, tensor.buffer);
      case Op::kStack: return subject.Stack(rules, memory_, tensor.buffer);
      default: return memory_.FromHost(static_cast<int32_t>(tensor.rows), tensor.buffer);
    }
  }

  Memory& memory_;
  std::vector<Register> registers_;
  std::vector<Listed> listed_;  // Empty until there is a list.
  std::vector<Register> moving_;
  std::vector<Listed> moving_lists_;
  std::vector<std::shared_ptr<List>> spare_lists_;
};

}  // namespace frit
