#include "codegen/lowering/list.h"

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "codegen/lowering/trace.h"
#include "runtime/host_ops/tensor_rows.h"

namespace frit::ops {
namespace {

using Op = Command::Op;

Type HandleType() { return {DType::kInt64, {}}; }

Value Index(Trace& trace, int64_t index) { return IntegerScalar(trace, DType::kInt32, index); }

// Appends a statement that gives the list a new handle.
void Change(Trace& trace, List& list, Op op, ListRules rules, const Values& inputs) {
  list.handle =
      trace.Add({.op = op, .list = std::move(rules)}, inputs, std::array{HandleType()})[0];
}

RowType RowOf(const Type& type) {
  ExpectOfList(CheckedNumElements(type.shape).has_value());
  return {static_cast<int>(type.dtype), {type.shape.begin(), type.shape.end()}, type.byte_size()};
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
Value Extract(Trace& trace, List& list, Op op, ListRules rules, const Values& inputs, Shape shape) {
  shape.insert(shape.end(), rules.row.shape.begin(), rules.row.shape.end());
  ExpectOfList(CheckedNumElements(shape).has_value());
  std::vector<Type> types = {{list.dtype, std::move(shape)}};
  if (op == Op::kPop || rules.writes_once) types.push_back(HandleType());
  const Values outputs = trace.Add({.op = op, .list = std::move(rules)}, inputs, types);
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

void Store(Trace& trace, List& list) {
  ExpectOfList(list.kind == List::Kind::kList);
  if (list.handle) return;
  const Value rows = std::exchange(list.rows, {});
  if (rows && rows.dim(0) == list.length && list.length > 0) {
    Change(trace, list, Op::kAdopt, RulesToWrite(list, rows, 1), {rows});
  } else {
    Change(trace, list, Op::kNewList, {}, {Index(trace, list.length)});
    if (rows) {
      WriteRows(trace, list, Iota(trace, {DType::kInt32, {rows.dim(0)}}, 0), rows, false);
    }
  }
  for (const auto& [index, element] : std::exchange(list.written, {})) {
    WriteRows(trace, list, Index(trace, index), element, false);
  }
}

void WriteRows(Trace& trace, List& list, Value indices, Value rows, bool grows) {
  if (!list.handle) Store(trace, list);
  ListRules rules = RulesToWrite(list, rows, indices.rank());
  ExpectOfList(indices.rank() <= 1 && rules.count == indices.size());
  rules.grows = grows;
  Change(trace, list, Op::kWrite, std::move(rules), {list.handle, indices, rows});
  if (grows) list.length = List::kUnknownLength;
}

void PushRow(Trace& trace, List& list, Value row) {
  Store(trace, list);
  ListRules rules = RulesToWrite(list, row, 0);
  rules.grows = true;
  Change(trace, list, Op::kPush, std::move(rules), {list.handle, row});
  if (list.length != List::kUnknownLength) ++list.length;
}

Value ReadRows(Trace& trace, List& list, Value indices, const PartialShape& declared) {
  Store(trace, list);
  ListRules rules = RulesToRead(list, declared);
  rules.count = indices.size();
  // Gathering takes the shape of a blank row only from the other rows that it gathers.
  if (indices.rank() > 0 && !rules.writes_once && rules.blank != ListRules::Blank::kZeros) {
    rules.blank = ListRules::Blank::kError;
  }
  ExpectOfList(indices.rank() <= 1 && (rules.count > 0 || rules.blank == ListRules::Blank::kZeros));
  return Extract(trace, list, Op::kRead, std::move(rules), {list.handle, indices}, indices.shape());
}

Value PopRow(Trace& trace, List& list, const PartialShape& declared) {
  Store(trace, list);
  ExpectOfList(list.length != 0);
  if (list.length != List::kUnknownLength) --list.length;
  return Extract(trace, list, Op::kPop, RulesToRead(list, declared), {list.handle}, {});
}

Operand StackRows(Trace& trace, List& list, const PartialShape& declared) {
  Store(trace, list);
  const bool is_open = list.length == List::kUnknownLength;
  const Value rows = Extract(trace, list, Op::kStack, RulesToRead(list, declared), {list.handle},
                             {is_open ? 0 : list.length});
  return is_open ? AsOperand({.kind = List::Kind::kRows, .handle = rows}) : Operand{rows};
}

Value LengthOf(Trace& trace, const List& list) {
  if (list.length != List::kUnknownLength) return Index(trace, list.length);
  return trace.Add({.op = Op::kLength}, std::array{list.handle},
                   std::array{Type{DType::kInt32, {}}})[0];
}

}  // namespace frit::ops
