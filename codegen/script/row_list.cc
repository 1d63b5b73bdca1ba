#include "codegen/script/row_list.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/base/status.h"

namespace frit {
namespace {

// A list of known length gets all its rows at once, up to this size. Beyond it, the length may be
// only a generous bound.
constexpr int64_t kMaxReservedBytes = int64_t{64} << 20;
constexpr int64_t kMinCapacity = 4;

absl::Status Irregular(const char* what) { return InvalidArgument("a compiled list ", what); }

}  // namespace

absl::Status RowList::Reset(int64_t length) {
  if (length < 0) return Irregular("has a negative length");
  row_ = nullptr;
  states_.assign(length, {});
  capacity_ = 0;
  return absl::OkStatus();
}

void RowList::Adopt(const ListRules& rules, RefPtr<Buffer> rows) {
  row_ = &rules.row;
  states_.assign(rules.count, {.is_written = true});
  rows_ = std::move(rows);
  capacity_ = rules.count;
}

absl::Status RowList::Own(const ListRules& rules, int64_t count, ScriptMemory& memory) {
  if (rows_ && count <= capacity_ && rows_->IsUnique() && !rows_->IsBorrowed()) {
    return absl::OkStatus();
  }
  const int64_t bytes = rules.row.byte_size();
  int64_t capacity = capacity_;
  if (count > capacity) {
    const int64_t reserved = std::min(length(), kMaxReservedBytes / std::max<int64_t>(bytes, 1));
    capacity = count <= reserved && capacity == 0 && !rules.grows
                   ? reserved
                   : std::max({count, 2 * capacity, kMinCapacity});
  }
  if (bytes > 0 && capacity > std::numeric_limits<int64_t>::max() / bytes) {
    return ResourceExhausted("a list of ", capacity, " rows is too large");
  }
  FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> rows, memory.Take(capacity * bytes));
  if (rows_) {
    FRIT_RETURN_IF_ERROR(memory.Copy(*rows_, 0, *rows, 0, std::min(length(), capacity_) * bytes));
  }
  memory.GiveBack(std::exchange(rows_, std::move(rows)));
  capacity_ = capacity;
  return absl::OkStatus();
}

absl::Status RowList::Write(const ListRules& rules, std::span<const int32_t> indices,
                            const Buffer& rows, ScriptMemory& memory) {
  if (indices.empty()) return absl::OkStatus();
  if (row_ != nullptr && row_ != &rules.row && *row_ != rules.row) {
    return Irregular("has rows of different shapes");
  }
  row_ = &rules.row;
  const auto [lowest, highest] = std::ranges::minmax(indices);
  if (lowest < 0 || (highest >= length() && !rules.grows)) return Irregular("lacks an index");
  FRIT_RETURN_IF_ERROR(Own(rules, int64_t{highest} + 1, memory));
  if (highest >= length()) states_.resize(int64_t{highest} + 1);
  const int64_t bytes = rules.row.byte_size();
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    RowState& state = states_[indices[i]];
    if (rules.writes_once && (state.is_written || state.was_read)) {
      return Irregular("has a row that can no longer be written");
    }
    state.is_written = true;
    FRIT_RETURN_IF_ERROR(memory.Copy(rows, i * bytes, *rows_, indices[i] * bytes, bytes));
  }
  return absl::OkStatus();
}

absl::Status RowList::Push(const ListRules& rules, const Buffer& row, ScriptMemory& memory) {
  if (rules.max_size >= 0 && length() >= rules.max_size) return Irregular("is full");
  const auto end = static_cast<int32_t>(length());
  return Write(rules, {&end, 1}, row, memory);
}

absl::Status RowList::NoteRead(const ListRules& rules, int64_t index) {
  if (index < 0 || index >= length()) return Irregular("lacks an index");
  RowState& state = states_[index];
  const bool may_be_blank =
      rules.blank == ListRules::Blank::kZeros ||
      (rules.blank == ListRules::Blank::kZerosIfAnyIsWritten && row_ != nullptr);
  if (!state.is_written && !may_be_blank) return Irregular("has a blank row of unknown shape");
  if (rules.reads_once && state.was_read) return Irregular("has a row that was already read");
  if (rules.writes_once) state.was_read = true;
  return absl::OkStatus();
}

absl::StatusOr<RefPtr<Buffer>> RowList::Read(const ListRules& rules,
                                             std::span<const int32_t> indices,
                                             ScriptMemory& memory) {
  if (row_ != nullptr && *row_ != rules.row) return Irregular("has rows of another shape");
  const int64_t bytes = rules.row.byte_size();
  FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> rows, memory.Take(std::ssize(indices) * bytes));
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    FRIT_RETURN_IF_ERROR(NoteRead(rules, indices[i]));
    FRIT_RETURN_IF_ERROR(states_[indices[i]].is_written
                             ? memory.Copy(*rows_, indices[i] * bytes, *rows, i * bytes, bytes)
                             : memory.Zero(*rows, i * bytes, bytes));
  }
  return rows;
}

absl::StatusOr<RefPtr<Buffer>> RowList::Pop(const ListRules& rules, ScriptMemory& memory) {
  const auto last = static_cast<int32_t>(length() - 1);
  FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> row, Read(rules, {&last, 1}, memory));
  states_.pop_back();
  return row;
}

absl::StatusOr<RefPtr<Buffer>> RowList::Stack(const ListRules& rules, ScriptMemory& memory) {
  if (row_ != nullptr && *row_ != rules.row) return Irregular("has rows of another shape");
  if (length() == 0) {
    if (rules.blank != ListRules::Blank::kZeros) return Irregular("has no row to tell its shape");
    return memory.Take(0);
  }
  const int64_t bytes = rules.row.byte_size();
  bool is_ours = false;
  for (int64_t index = 0; index < length(); ++index) {
    FRIT_RETURN_IF_ERROR(NoteRead(rules, index));
    if (states_[index].is_written) continue;
    if (!std::exchange(is_ours, true)) FRIT_RETURN_IF_ERROR(Own(rules, length(), memory));
    FRIT_RETURN_IF_ERROR(memory.Zero(*rows_, index * bytes, bytes));
  }
  return rows_;
}

}  // namespace frit
