#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "absl/strings/string_view.h"
#include "codegen/from_stablehlo/bytecode/errors.h"

namespace frit::stablehlo {

// Consumes the primitives of MLIR's bytecode, and never reads past its end.
class Cursor {
 public:
  explicit Cursor(absl::string_view bytes = {}) : rest_(bytes) {}

  absl::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }

  absl::string_view Bytes(uint64_t count) {
    Require(count <= rest_.size(), "it is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  uint8_t Byte() { return static_cast<uint8_t>(Bytes(1)[0]); }

  // The first byte has a trailing zero bit for each byte that follows.
  uint64_t Number() {
    const uint8_t first = Byte();
    const int more = std::countr_zero(first);
    uint64_t high = 0;
    std::memcpy(&high, Bytes(more).data(), more);
    return more == 8 ? high : ((high << 8) | first) >> (more + 1);
  }
  int64_t Signed() {
    const uint64_t zigzag = Number();
    return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  struct Flagged {
    uint64_t number;
    bool flag;
  };
  Flagged NumberAndFlag() {
    const uint64_t both = Number();
    return {both >> 1, (both & 1) != 0};
  }

  // Of things that follow, each of which takes a byte or more.
  size_t Count() {
    const uint64_t count = Number();
    Require(count <= rest_.size(), "it counts ", count, " things in ", rest_.size(), " bytes");
    return count;
  }
  absl::string_view Blob() { return Bytes(Number()); }

 private:
  absl::string_view rest_;
};

// table[index], for an index that comes from the file.
template <typename Table>
auto& At(Table& table, uint64_t index, const char* what) {
  Require(index < table.size(), "it has no ", what, " ", index);
  return table[index];
}

}  // namespace frit::stablehlo
