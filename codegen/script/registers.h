#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codegen/script/memory.h"
#include "codegen/script/row_list.h"
#include "codegen/script/script.h"

namespace frit {

// The values of one run of a script, and the commands that need nothing else.
class ScriptRegisters {
 public:
  struct Register {
    RefPtr<Buffer> buffer;
    int64_t rows = 0;  // Of a buffer that was a list.
    std::shared_ptr<RowList> list;
  };

  ScriptRegisters(int count, ScriptMemory& memory) : memory_(memory), registers_(count) {}

  Register& operator[](int number) { return registers_[number]; }
  // With `recycles`, the memory that it held last is kept for the rest of the run.
  void Clear(int number, bool recycles) { Drop(registers_[number], recycles); }
  void ClearLastUses(const Command& command);

  void Move(const Command& command);
  // The position to jump to.
  absl::StatusOr<int> Select(const Command& command);
  absl::Status ApplyToList(const Command& command);

 private:
  void Drop(Register& value, bool recycles);
  absl::StatusOr<std::span<const int32_t>> Integers(const Command::Input& input, int64_t count);
  std::shared_ptr<RowList> NewList();
  // The command's first input, as a list that nothing else holds.
  std::shared_ptr<RowList> ListToChange(const Command& command);
  // Sets `list` or `tensor`, or both.
  absl::Status Apply(const Command& command, std::shared_ptr<RowList>& list, Register& tensor);

  ScriptMemory& memory_;
  std::vector<Register> registers_;
  std::vector<Register> moving_;
  std::vector<std::shared_ptr<RowList>> spare_lists_;
};

}  // namespace frit
