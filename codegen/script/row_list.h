#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/script/memory.h"
#include "codegen/script/script.h"

namespace frit {

// A TensorList or TensorArray while a script runs: one buffer of rows, which grows geometrically.
// Copies share the buffer until one of them writes. The rules must outlive it.
//
// Its errors say little, since the launch then runs the graph uncompiled, which may even succeed.
class RowList {
 public:
  // Makes it `length` blank rows.
  absl::Status Reset(int64_t length);
  void Adopt(const ListRules& rules, RefPtr<Buffer> rows);
  // Leaves it without its buffer, and so unusable until one of the above.
  RefPtr<Buffer> TakeBuffer() { return std::move(rows_); }

  int64_t length() const { return static_cast<int64_t>(states_.size()); }

  absl::Status Write(const ListRules& rules, std::span<const int32_t> indices, const Buffer& rows,
                     ScriptMemory& memory);
  absl::Status Push(const ListRules& rules, const Buffer& row, ScriptMemory& memory);
  absl::StatusOr<RefPtr<Buffer>> Read(const ListRules& rules, std::span<const int32_t> indices,
                                      ScriptMemory& memory);
  absl::StatusOr<RefPtr<Buffer>> Pop(const ListRules& rules, ScriptMemory& memory);
  // All rows, without copying them if none is blank.
  absl::StatusOr<RefPtr<Buffer>> Stack(const ListRules& rules, ScriptMemory& memory);

 private:
  struct RowState {
    bool is_written = false;
    bool was_read = false;
  };

  absl::Status NoteRead(const ListRules& rules, int64_t index);
  // Makes the buffer ours alone, with room for `count` rows.
  absl::Status Own(const ListRules& rules, int64_t count, ScriptMemory& memory);

  const ir::Type* row_ = nullptr;  // Null until a row is written.
  std::vector<RowState> states_;
  RefPtr<Buffer> rows_;
  int64_t capacity_ = 0;
};

}  // namespace frit
