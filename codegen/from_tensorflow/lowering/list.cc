#include "codegen/from_tensorflow/lowering/list.h"

#include <array>
#include <memory>
#include <utility>

#include "codegen/evaluator/fold.h"
#include "codegen/ir/statements.h"
#include "runtime/host_ops/tensor_rows.h"

namespace frit::ops {
namespace {

Value Index(Function& function, Extent index) {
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
  ExpectOfList(rows.rank() >= leading_axes && rows.dtype() == list.dtype && !list.IsUniform());
  const Shape shape(rows.shape().begin() + leading_axes, rows.shape().end());
  ExpectOfList(Accepts(list.element_shape, shape) && list.row_shape.value_or(shape) == shape);
  list.row_shape = shape;
  ListRules rules = list.rules;
  rules.row = RowOf({list.dtype, shape});
  rules.count = leading_axes == 0 ? Extent(1) : rows.dim(0);
  return rules;
}

ListRules RulesOfUniform(const List& list) {
  ListRules rules = list.rules;
  rules.row = RowOf({DType::kBool, {0}});
  return rules;
}

// Returns whether the row is one that all turns share.
bool TryToBeUniform(List& list, Value row) {
  if (list.pushed_at_depth == 0 || list.row_shape || list.IsUniform() ||
      row.dtype() != list.dtype || !Accepts(list.element_shape, row.shape())) {
    return false;
  }
  constexpr int64_t kLongestShape = 64;
  if (row->depth < list.pushed_at_depth) {
    list.same_value = row;
  } else if (row.size() <= kLongestShape) {
    if (absl::StatusOr<ConstantAttrs> known = Fold(*row.get()); known.ok())
      list.same_constant = *std::move(known);
  }
  return list.IsUniform();
}

ListRules RulesToRead(const List& list, const PartialShape& declared) {
  ExpectOfList(!list.IsUniform());
  const PartialShape shape = MergedShape(list.element_shape, declared);
  ExpectOfList(list.row_shape ? Accepts(shape, *list.row_shape) : shape.IsFullyKnown());
  ListRules rules = list.rules;
  rules.row = RowOf({list.dtype, list.row_shape ? *list.row_shape : Shape(*shape.dims)});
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
  if (list.lone_row)
    WriteRows(function, list, list.lone_index, std::exchange(list.lone_row, {}), false);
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
  const bool is_uniform = TryToBeUniform(list, row);
  if (is_uniform) row = Constant(function, Tensor::FromIntegers(DType::kBool, {0}, {}));
  ListRules rules = is_uniform ? RulesOfUniform(list) : RulesToWrite(list, row, 0);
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
  if (list.length != List::kUnknownLength) list.length -= 1;
  if (!list.IsUniform())
    return Extract(list, Opcode::kPop, RulesToRead(list, declared), {list.handle}, {});
  Extract(list, Opcode::kPop, RulesOfUniform(list), {list.handle}, {});
  const Value row = list.same_value ? list.same_value : Constant(function, *list.same_constant);
  ExpectOfList(Accepts(declared, row.shape()));
  return row;
}

Operand StackRows(Function& function, List& list, const PartialShape& declared) {
  Store(function, list);
  const bool is_open = list.length == List::kUnknownLength;
  ListRules rules = RulesToRead(list, declared);
  rules.count = list.length;
  const Value rows = Extract(list, Opcode::kStack, std::move(rules), {list.handle},
                             {is_open ? Extent(0) : list.length});
  return is_open ? AsOperand({.kind = List::Kind::kRows, .handle = rows}) : Operand{rows};
}

Value LengthOf(Function& function, const List& list) {
  if (list.length != List::kUnknownLength) return Index(function, list.length);
  return Statement(Opcode::kLength, std::array{list.handle}, ListRules())[0];
}

}  // namespace frit::ops
