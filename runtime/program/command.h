#pragma once

#include <cstdint>
#include <vector>

// The part of a script that an interpreter reads. It needs only the standard library.
namespace frit {

// The compiler has a kind of integer of its own.
template <typename Integer>
struct BasicRowType {
  int dtype = 0;  // A DType.
  std::vector<Integer> shape;
  Integer bytes = 0;
  bool operator==(const BasicRowType&) const = default;
};

// What reading a row that was never written gives.
enum class BlankRow : uint8_t { kZeros, kZerosIfAnyIsWritten, kError };

// What a command needs to know of a list, which is one buffer of equal rows.
template <typename Integer>
struct BasicListRules {
  using Blank = BlankRow;

  BasicRowType<Integer> row;
  // The rows that are read, written, adopted or stacked. Negative to stack however many there are.
  Integer count = 1;
  Integer max_size = -1;  // For a push. Negative for no limit.
  bool grows = false;     // Whether a write past the end lengthens the list.
  Blank blank = Blank::kError;
  // As in a TensorArray: a row cannot be written once it has been written or read...
  bool writes_once = false;
  bool reads_once = false;  // ...nor read twice.
  bool operator==(const BasicListRules&) const = default;
};

using RowType = BasicRowType<int64_t>;
using ListRules = BasicListRules<int64_t>;

// Works on registers, each of which holds a tensor or a list. Both are values: a command changes
// one in place only if nothing else holds it. Indices and lengths are i32.
struct Command {
  enum class Op : uint8_t {
    kRun,      // Runs `block` on the inputs.
    kMove,     // Sets all outputs to the inputs at once.
    kJump,     // To the one target.
    kSelect,   // (bool or index): jumps to that target, or if there is none to the last.
    kNewList,  // (length) -> (list)
    kAdopt,    // (rows) -> (list)
    kWrite,    // (list, indices, rows) -> (list)
    kPush,     // (list, row) -> (list)
    kRead,     // (list, indices) -> (rows), and if it `writes_once` (rows, list)
    kPop,      // (list) -> (row, list)
    kLength,   // (list) -> (length)
    kStack,    // (list) -> (rows), and if it `writes_once` (rows, list)
  };
  struct Input {
    int source = 0;
    bool is_last = false;  // Whether nothing needs the register's value afterwards.
  };

  Op op = Op::kRun;
  std::vector<Input> inputs;
  std::vector<int> outputs;
  std::vector<int> targets;
  std::vector<int> expired;  // Registers to clear first.
  bool repeats = false;      // Whether it is in a loop.
  int block = 0;
  bool selects_by_bool = true;  // If not, by an index.
  ListRules list;
};

}  // namespace frit
