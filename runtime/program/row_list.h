#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "runtime/program/command.h"
#include "runtime/program/ref_ptr.h"
#include "runtime/program/try.h"

namespace frit {

// A TensorList or TensorArray while a script runs: one buffer of rows, which grows geometrically.
// Copies share the buffer until one of them writes. The rules must outlive it. `Memory` is like
// DeviceMemory.
//
// Its errors say little, since a launch then runs the graph uncompiled, which may even succeed.
template <typename Memory>
class RowList {
 public:
  using Buffer = typename Memory::Buffer;
  using Status = typename Memory::Status;

  // Makes it `length` blank rows.
  Status Reset(int64_t length) {
    if (length < 0) return Memory::Invalid("a compiled list has a negative length");
    row_ = nullptr;
    states_.assign(length, {});
    loose_.clear();
    capacity_ = 0;
    return {};
  }

  void Adopt(const ListRules& rules, RefPtr<Buffer> rows) {
    row_ = &rules.row;
    states_.assign(rules.count, {.is_written = true, .was_read = false});
    rows_ = std::move(rows);
    loose_.clear();
    capacity_ = rules.count;
  }

  // Leaves it without its buffer, and so unusable until one of the above.
  RefPtr<Buffer> TakeBuffer() {
    loose_.clear();
    return std::move(rows_);
  }

  int64_t length() const { return std::ssize(states_); }

  Status Write(const ListRules& rules, std::span<const int32_t> indices, const Buffer& rows,
               Memory& memory) {
    if (indices.empty()) return {};
    FRIT_TRY(CheckRowType(rules));
    FRIT_TRY(Gather(rules, memory));
    row_ = &rules.row;
    const auto [lowest, highest] = std::ranges::minmax(indices);
    if (lowest < 0 || (highest >= length() && !rules.grows)) return Memory::Invalid(kNoSuchIndex);
    FRIT_TRY(Own(rules, int64_t{highest} + 1, memory));
    if (highest >= length()) states_.resize(int64_t{highest} + 1);
    const int64_t bytes = rules.row.bytes;
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      RowState& state = states_[indices[i]];
      if (rules.writes_once && (state.is_written || state.was_read)) {
        return Memory::Invalid("a compiled list has a row that can no longer be written");
      }
      state.is_written = true;
      FRIT_TRY(memory.Copy(rows, i * bytes, *rows_, indices[i] * bytes, bytes));
    }
    return {};
  }

  Status Push(const ListRules& rules, const RefPtr<Buffer>& row, Memory& memory) {
    if (rules.max_size >= 0 && length() >= rules.max_size) {
      return Memory::Invalid("a compiled list is full");
    }
    if (rules.row.bytes < kLeastLooseBytes) {
      const auto end = static_cast<int32_t>(length());
      return Write(rules, {&end, 1}, *row, memory);
    }
    FRIT_TRY(CheckRowType(rules));
    row_ = &rules.row;
    states_.push_back({.is_written = true, .was_read = false});
    loose_.push_back(row);
    return {};
  }

  Status Read(const ListRules& rules, std::span<const int32_t> indices, Memory& memory,
              RefPtr<Buffer>& rows) {
    FRIT_TRY(CheckRowType(rules));
    FRIT_TRY(Gather(rules, memory));
    const int64_t bytes = rules.row.bytes;
    FRIT_TRY(memory.Take(std::ssize(indices) * bytes, rows));
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      FRIT_TRY(NoteRead(rules, indices[i]));
      FRIT_TRY(states_[indices[i]].is_written
                   ? memory.Copy(*rows_, indices[i] * bytes, *rows, i * bytes, bytes)
                   : memory.Zero(*rows, i * bytes, bytes));
    }
    return {};
  }

  Status Pop(const ListRules& rules, Memory& memory, RefPtr<Buffer>& row) {
    if (loose_.empty()) {
      const auto last = static_cast<int32_t>(length() - 1);
      FRIT_TRY(Read(rules, {&last, 1}, memory, row));
    } else {
      FRIT_TRY(CheckRowType(rules));
      row = std::move(loose_.back());
      loose_.pop_back();
    }
    states_.pop_back();
    return {};
  }

  // All rows, without copying them if none is blank.
  Status Stack(const ListRules& rules, Memory& memory, RefPtr<Buffer>& rows) {
    FRIT_TRY(CheckRowType(rules));
    if (length() == 0) {
      return rules.blank == ListRules::Blank::kZeros
                 ? memory.Take(0, rows)
                 : Memory::Invalid("a compiled list has no row to tell its shape");
    }
    FRIT_TRY(Gather(rules, memory));
    bool is_ours = false;
    for (int64_t index = 0; index < length(); ++index) {
      FRIT_TRY(NoteRead(rules, index));
      if (states_[index].is_written) continue;
      if (!std::exchange(is_ours, true)) FRIT_TRY(Own(rules, length(), memory));
      FRIT_TRY(memory.Zero(*rows_, index * rules.row.bytes, rules.row.bytes));
    }
    rows = rows_;
    return {};
  }

 private:
  struct RowState {
    bool is_written = false;
    bool was_read = false;
  };

  // A list of known length gets all its rows at once, up to this size. Beyond it, the length may be
  // only a generous bound.
  static constexpr int64_t kMaxReservedBytes = int64_t{64} << 20;
  static constexpr int64_t kMinCapacity = 4;
  // A smaller row is quicker to copy than to allocate.
  static constexpr int64_t kLeastLooseBytes = 2048;
  static constexpr const char* kNoSuchIndex = "a compiled list lacks an index";

  Status CheckRowType(const ListRules& rules) const {
    if (row_ == nullptr || row_ == &rules.row || *row_ == rules.row) return {};
    return Memory::Invalid("a compiled list has rows of different shapes");
  }

  Status NoteRead(const ListRules& rules, int64_t index) {
    if (index < 0 || index >= length()) return Memory::Invalid(kNoSuchIndex);
    RowState& state = states_[index];
    const bool may_be_blank =
        rules.blank == ListRules::Blank::kZeros ||
        (rules.blank == ListRules::Blank::kZerosIfAnyIsWritten && row_ != nullptr);
    if (!state.is_written && !may_be_blank) {
      return Memory::Invalid("a compiled list has a blank row of unknown shape");
    }
    if (rules.reads_once && state.was_read) {
      return Memory::Invalid("a compiled list has a row that was already read");
    }
    if (rules.writes_once) state.was_read = true;
    return {};
  }

  // Copies the loose rows into the buffer.
  Status Gather(const ListRules& rules, Memory& memory) {
    if (loose_.empty()) return {};
    FRIT_TRY(Own(rules, length(), memory));
    const int64_t bytes = rules.row.bytes;
    int64_t index = length() - std::ssize(loose_);
    for (const RefPtr<Buffer>& row : loose_)
      FRIT_TRY(memory.Copy(*row, 0, *rows_, index++ * bytes, bytes));
    loose_.clear();
    return {};
  }

  // Makes the buffer ours alone, with room for `count` rows.
  Status Own(const ListRules& rules, int64_t count, Memory& memory) {
    if (rows_ && count <= capacity_ && rows_->IsUnique() && !rows_->IsBorrowed()) return {};
    const int64_t bytes = rules.row.bytes;
    int64_t capacity = capacity_;
    if (count > capacity) {
      const int64_t reserved = std::min(length(), kMaxReservedBytes / std::max<int64_t>(bytes, 1));
      capacity = count <= reserved && capacity == 0 && !rules.grows
                     ? reserved
                     : std::max({count, 2 * capacity, kMinCapacity});
    }
    if (bytes > 0 && capacity > std::numeric_limits<int64_t>::max() / bytes) {
      return Memory::TooLarge("a compiled list has too many rows");
    }
    RefPtr<Buffer> rows;
    FRIT_TRY(memory.Take(capacity * bytes, rows));
    if (rows_) FRIT_TRY(memory.Copy(*rows_, 0, *rows, 0, std::min(length(), capacity_) * bytes));
    memory.GiveBack(std::exchange(rows_, std::move(rows)));
    capacity_ = capacity;
    return {};
  }

  const RowType* row_ = nullptr;  // Null until a row is written.
  std::vector<RowState> states_;
  RefPtr<Buffer> rows_;
  int64_t capacity_ = 0;
  // The last rows, in the buffers that were pushed. The gradient of a loop only pops them again.
  std::vector<RefPtr<Buffer>> loose_;
};

}  // namespace frit
