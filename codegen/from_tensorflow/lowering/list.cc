#include "codegen/from_tensorflow/lowering/list.h"

#include <array>
#include <memory>
#include <utility>

#include "codegen/ir/statements.h"
#include "runtime/host_ops/tensor_rows.h"

namespace frit::ops {
namespace {

Value Index(Function& function, int64_t index) {
  return IntegerScalar(function, DType::kInt32, index);
}

// Appends a statement that gives the list a new handle.
void Change(List& list, Opcode op, ListRules rules, const Values& inputs) {
  list.handle = Statement(op, inputs, std::move(rules))[0];
}

RowType RowOf(const Type& type) {
  ExpectOfList(CheckedNumElements(type.shape).has_value());
  return AsRow(type);
}

ListRules RulesToWrite(List& list, Value rows, int leading_axes) {
  ExpectOfList(rows.rank() >= leading_axes && rows.dtype() == list.dtype);
  const Shape shape(rows.shape().begin() + leading_axes, rows.shape().end());
  ExpectOfList(list.element_shape.Accepts(shape) && list.row_shape.value_or(shape) == shape);
  list.row_shape = shape;
  ListRules rules = list.rules;
  rules.row = RowOf({list.dtype, shape});
  rules.count = leading_axes == 0 ? 1 : rows.dim(0);
  return rules;
}

ListRules RulesToRead(const List& list, const PartialShape& declared) {
  const PartialShape shape = MergedShape(list.element_shape, declared);
  ExpectOfList(list.row_shape ? shape.Accepts(*list.row_shape) : shape.IsFullyKnown());
  ListRules rules = list.rules;
  rules.row = RowOf({list.dtype, list.row_shape ? *list.row_shape : *shape.dims});
  if (shape.IsFullyKnown()) rules.blank = ListRules::Blank::kZeros;
  return rules;
}

// Appends a statement that gives a tensor of this shape, and perhaps changes the list.
Value Extract(List& list, Opcode op, ListRules rules, const Values& inputs, Shape shape) {
  shape.insert(shape.end(), rules.row.shape.begin(), rules.row.shape.end());
  ExpectOfList(CheckedNumElements(shape).has_value());
  const Values outputs = Statement(op, inputs, std::move(rules));
  if (outputs.size() > 1) list.handle = outputs[1];
  return outputs[0];
}

}  // namespace

void ExpectOfList(bool condition) {
  RequireSupported(condition, "planning cannot follow this tensor list");
}

PartialShape MergedShape(const PartialShape& a, const absl::StatusOr<PartialShape>& b) {
  ExpectOfList(b.ok());
  absl::StatusOr<PartialShape> merged = MergeShapes(a, *b);
  ExpectOfList(merged.ok());
  return *std::move(merged);
}

Operand AsOperand(List list) { return {.list = std::make_shared<const List>(std::move(list))}; }

void Store(Function& function, List& list) {
  ExpectOfList(list.kind == List::Kind::kList);
  if (list.handle) return;
  const Value rows = std::exchange(list.rows, {});
  if (rows && rows.dim(0) == list.length && list.length > 0) {
    Change(list, Opcode::kAdopt, RulesToWrite(list, rows, 1), {rows});
  } else {
    Change(list, Opcode::kNewList, {}, {Index(function, list.length)});
    if (rows) {
      WriteRows(function, list, Iota(function, {DType::kInt32, {rows.dim(0)}}, 0), rows, false);
    }
  }
  for (const auto& [index, element] : std::exchange(list.written, {})) {
    WriteRows(function, list, Index(function, index), element, false);
  }
}

void WriteRows(Function& function, List& list, Value indices, Value rows, bool grows) {
  if (!list.handle) Store(function, list);
  ListRules rules = RulesToWrite(list, rows, indices.rank());
  ExpectOfList(indices.rank() <= 1 && rules.count == indices.size());
  rules.grows = grows;
  Change(list, Opcode::kWrite, std::move(rules), {list.handle, indices, rows});
  if (grows) list.length = List::kUnknownLength;
}

void PushRow(Function& function, List& list, Value row) {
  Store(function, list);
  ListRules rules = RulesToWrite(list, row, 0);
  rules.grows = true;
  Change(list, Opcode::kPush, std::move(rules), {list.handle, row});
  if (list.length != List::kUnknownLength) ++list.length;
}

Value ReadRows(Function& function, List& list, Value indices, const PartialShape& declared) {
  Store(function, list);
  ListRules rules = RulesToRead(list, declared);
  rules.count = indices.size();
  // Gathering takes the shape of a blank row only from the other rows that it gathers.
  if (indices.rank() > 0 && !rules.writes_once && rules.blank != ListRules::Blank::kZeros) {
    rules.blank = ListRules::Blank::kError;
  }
  ExpectOfList(indices.rank() <= 1 && (rules.count > 0 || rules.blank == ListRules::Blank::kZeros));
  return Extract(list, Opcode::kRead, std::move(rules), {list.handle, indices}, indices.shape());
}

Value PopRow(Function& function, List& list, const PartialShape& declared) {
  Store(function, list);
  ExpectOfList(list.length != 0);
  if (list.length != List::kUnknownLength) --list.length;
  return Extract(list, Opcode::kPop, RulesToRead(list, declared), {list.handle}, {});
}

Operand StackRows(Function& function, List& list, const PartialShape& declared) {
  Store(function, list);
  const bool is_open = list.length == List::kUnknownLength;
  ListRules rules = RulesToRead(list, declared);
  rules.count = list.length;
  const Value rows =
      Extract(list, Opcode::kStack, std::move(rules), {list.handle}, {is_open ? 0 : list.length});
  return is_open ? AsOperand({.kind = List::Kind::kRows, .handle = rows}) : Operand{rows};
}

Value LengthOf(Function& function, const List& list) {
  if (list.length != List::kUnknownLength) return Index(function, list.length);
  return Statement(Opcode::kLength, std::array{list.handle}, ListRules())[0];
}

}  // namespace frit::ops
