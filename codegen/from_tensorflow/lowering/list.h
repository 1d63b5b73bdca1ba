#pragma once

#include <map>
#include <optional>

#include "codegen/from_tensorflow/lowering/op_context.h"

// What TensorList and TensorArray ops share. All of it refuses whatever is out of the ordinary, as
// Unimplemented. The host kernels then run, and explain any error.
namespace frit::ops {

// A list while its cluster is planned. Like the list, it is a value.
//
// As long as planning can follow every index, it is only a table of values, which costs nothing at
// run time. Otherwise it is stored: it has a handle, and a script keeps its rows (see RowList).
struct List {
  static constexpr int64_t kUnknownLength = -1;
  // Tensors whose extent is an unknown length have no type, so they stay lists of another kind.
  enum class Kind : uint8_t {
    kList,
    kRows,    // All of a list's rows, which can only be a result. They have `handle` to themselves.
    kLength,  // A list's length, beside the scalar that holds it.
    kIndices,  // The range up to that.
  };

  // Whether it is all the rows of one tensor, so that any index can read it.
  bool IsRows() const { return rows && written.empty() && rows.dim(0) == length; }

  bool IsUniform() const { return same_value || same_constant; }
  bool IsTable() const { return !handle && !lone_row; }

  DType dtype = DType::kInvalid;
  PartialShape element_shape;  // As declared.
  Extent length;
  ListRules rules;  // But for the row and count, which each op sets.
  Kind kind = Kind::kList;

  // While it is not stored. An element that is in neither reads as zeros.
  Value rows;
  std::map<int64_t, Value> written;

  // A row whose index only a run can tell, in a list that has no other.
  Value lone_index;
  Value lone_row;

  Value handle;
  std::optional<Shape> row_shape;  // Of all that has been stored in it.

  // A loop saves for its gradient even what is the same in each turn, such as weights and shapes.
  // Such a list stores empty rows, and stands for as many of this value or constant.
  Value same_value;
  std::optional<ConstantAttrs> same_constant;
  // If it came empty to a loop that pushes on it in one place: how deep that loop's region is.
  int pushed_at_depth = 0;
};

void ExpectOfList(bool condition);
PartialShape MergedShape(const PartialShape& a, const absl::StatusOr<PartialShape>& b);
Operand AsOperand(List list);

// These store the list if it is not yet. `indices` is an i32 scalar or vector, and the rows have
// its shape before their own. `declared` is what the op says of the rows.
void Store(Function& function, List& list);
void WriteRows(Function& function, List& list, Value indices, Value rows, bool grows);
void PushRow(Function& function, List& list, Value row);
Value ReadRows(Function& function, List& list, Value indices, const PartialShape& declared);
Value PopRow(Function& function, List& list, const PartialShape& declared);
Operand StackRows(Function& function, List& list, const PartialShape& declared);
Value LengthOf(Function& function, const List& list);

}  // namespace frit::ops
