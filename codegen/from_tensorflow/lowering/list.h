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

  DType dtype = DType::kInvalid;
  PartialShape element_shape;  // As declared.
  int64_t length = 0;
  ListRules rules;  // But for the row and count, which each op sets.
  Kind kind = Kind::kList;

  // While it is not stored. An element that is in neither reads as zeros.
  Value rows;
  std::map<int64_t, Value> written;

  Value handle;
  std::optional<Shape> row_shape;  // Of all that has been stored in it.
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
