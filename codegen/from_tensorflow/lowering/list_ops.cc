#include "codegen/from_tensorflow/lowering/list_ops.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/analysis/known_values.h"
#include "codegen/from_tensorflow/lowering/list.h"
#include "codegen/from_tensorflow/lowering/lowering.h"
#include "runtime/host_ops/variants.h"

namespace frit::ops {
namespace {

using Operands = std::vector<Operand>;

// Stacking a longer table of values would take planning too long.
constexpr int64_t kMaxPlannedLength = 4096;

PartialShape DeclaredShape(const OpContext& op, int input) {
  return MergedShape({}, ElementShapeFromTensor(op.ConstantInput(input)));
}

Value ScalarInput(const OpContext& op, int input) {
  ExpectOfList(op.input(input).rank() == 0);
  return op.input(input);
}

Extent KnownScalar(const OpContext& op, int input) {
  ScalarInput(op, input);
  return op.IntInput(input);
}

// Input 1, if planning can follow what it does to the list.
std::optional<int64_t> PlannedIndex(const OpContext& op, const List& list) {
  const Value given = ScalarInput(op, 1);
  const std::optional<Tensor> index = list.IsTable() ? KnownValue(given) : std::nullopt;
  if (!index) return std::nullopt;
  return index->IntegerAt(0);
}

List NewList(const OpContext& op, int shape_input, Extent length) {
  ExpectOfList(length >= 0);
  return {op.node().attr<DType>("element_dtype"),
          DeclaredShape(op, shape_input),
          length,
          {.blank = ListRules::Blank::kZerosIfAnyIsWritten}};
}

const List& InputList(const OpContext& op) {
  const List* list = op.operand(0).list.get();
  const auto* dtype = op.node().FindAttr<DType>("element_dtype");
  ExpectOfList(list != nullptr && list->kind == List::Kind::kList &&
               (dtype == nullptr || *dtype == list->dtype));
  return *list;
}

Shape RowShape(Value rows) { return {rows.shape().begin() + 1, rows.shape().end()}; }

// Empty if it was never set.
Value PlannedElement(const List& list, int64_t index) {
  if (const auto found = list.written.find(index); found != list.written.end())
    return found->second;
  if (!list.rows || index >= list.rows.dim(0)) return {};
  return Reshape(SliceAxis(list.rows, 0, index, 1), RowShape(list.rows));
}

Shape FullShape(const List& list, const PartialShape& declared) {
  PartialShape shape = MergedShape(list.element_shape, declared);
  if (shape.IsFullyKnown()) return *shape.dims;
  if (list.rows && list.rows.dim(0) > 0)
    shape = MergedShape(shape, PartialShape{RowShape(list.rows)});
  for (const auto& [index, element] : list.written) {
    shape = MergedShape(shape, PartialShape{element.shape()});
  }
  ExpectOfList(shape.IsFullyKnown());
  return *shape.dims;
}

Value Zeros(const OpContext& op, DType dtype, const Shape& shape) {
  return BroadcastTo(Scalar(op.function(), dtype, 0), shape);
}

Value ReadPlanned(const OpContext& op, const List& list, int64_t index, int shape_input) {
  ExpectOfList(index >= 0 && index < list.length);
  const Value element = PlannedElement(list, index);
  return element ? element : Zeros(op, list.dtype, FullShape(list, DeclaredShape(op, shape_input)));
}

void CheckIndices(Value indices, Extent length) {
  Check(Ge(indices, 0) & Lt(indices, length), absl::StatusCode::kInvalidArgument,
        "the list has no such element");
}

// A slice fuses with what reads it, and needs no index on the host.
Value SliceRow(Value rows, Value index) {
  CheckIndices(index, rows.dim(0));
  Values starts(rows.rank(), IntegerScalar(rows.function(), DType::kInt32, 0));
  starts[0] = index;
  Shape sizes = rows.shape();
  sizes[0] = 1;
  return Reshape(DynamicSlice(rows, starts, std::move(sizes)), RowShape(rows));
}

Operands Empty(OpContext& op) {
  List list = NewList(op, 0, 0);
  list.rules.max_size = KnownScalar(op, 1);
  return {AsOperand(std::move(list))};
}

Operands Reserve(OpContext& op) { return {AsOperand(NewList(op, 0, KnownScalar(op, 1)))}; }

Operands FromTensor(OpContext& op) {
  const Value rows = op.InputOfMinRank(0, 1);
  List list = NewList(op, 1, rows.dim(0));
  ExpectOfList(Accepts(list.element_shape, RowShape(rows)));
  list.rows = rows;
  return {AsOperand(std::move(list))};
}

Operands GetItem(OpContext& op) {
  const List& given = InputList(op);
  if (const auto index = PlannedIndex(op, given)) return {{ReadPlanned(op, given, *index, 2)}};
  if (given.IsRows() && given.length > 0) return {{SliceRow(given.rows, op.input(1))}};
  List list = given;
  return {{ReadRows(op.function(), list, op.input(1), DeclaredShape(op, 2))}};
}

Operands GatherItems(OpContext& op) {
  List list = InputList(op);
  const Value indices = op.input(1);
  const PartialShape declared = DeclaredShape(op, 2);
  ExpectOfList(indices.rank() == 1);
  if (!list.IsRows() || list.length == 0 || indices.size() == 0) {
    return {{ReadRows(op.function(), list, indices, declared)}};
  }
  ExpectOfList(Accepts(declared, RowShape(list.rows)));
  CheckIndices(indices, list.length);
  return {{Gather(list.rows, indices, 0)}};
}

Operands SetItem(OpContext& op) {
  List list = InputList(op);
  const bool grows = op.BoolAttr("resize_if_index_out_of_bounds");
  if (const auto index = PlannedIndex(op, list)) {
    ExpectOfList(*index >= 0 && (grows || *index < list.length) &&
                 Accepts(list.element_shape, op.input(2).shape()));
    list.length = Greatest(list.length, *index + 1);
    list.written[*index] = op.input(2);
  } else if (list.IsTable() && !list.rows && list.written.empty() && !grows &&
             op.node().inputs[0].node->op == "TensorListReserve") {
    ExpectOfList(op.input(2).dtype() == list.dtype &&
                 Accepts(list.element_shape, op.input(2).shape()));
    CheckIndices(op.input(1), list.length);
    list.lone_index = op.input(1);
    list.lone_row = op.input(2);
  } else {
    WriteRows(op.function(), list, op.input(1), op.input(2), grows);
  }
  return {AsOperand(std::move(list))};
}

Operands PushBack(OpContext& op) {
  List list = InputList(op);
  if (!list.IsTable()) {
    PushRow(op.function(), list, op.input(1));
  } else {
    ExpectOfList((list.rules.max_size < 0 || list.length < list.rules.max_size) &&
                 Accepts(list.element_shape, op.input(1).shape()));
    list.written[list.length] = op.input(1);
    ++list.length;
  }
  return {AsOperand(std::move(list))};
}

Operands PopBack(OpContext& op) {
  List list = InputList(op);
  const Value last = !list.IsTable() ? PopRow(op.function(), list, DeclaredShape(op, 1))
                                     : ReadPlanned(op, list, list.length - 1, 1);
  if (list.IsTable()) list.written.erase(list.length -= 1);
  if (list.rows && list.rows.dim(0) > list.length)
    list.rows = SliceAxis(list.rows, 0, 0, list.length);
  return {AsOperand(std::move(list)), {last}};
}

Operands Stack(OpContext& op) {
  List list = InputList(op);
  const PartialShape declared = DeclaredShape(op, 1);
  const int64_t expected = op.IntAttr("num_elements");
  if (expected >= 0 && list.length == List::kUnknownLength) {
    Check(Eq(LengthOf(op.function(), list), Extent(expected)), absl::StatusCode::kInvalidArgument,
          "the list has another length");
    // The rows are copied, so that there are as many as promised whatever the check finds.
    const Value all = Iota(op.function(), {DType::kInt32, {expected}}, 0);
    return {{ReadRows(op.function(), list, all, declared)}};
  }
  ExpectOfList(expected == -1 || expected == list.length);
  if (!list.IsTable() || (list.length > kMaxPlannedLength && !list.IsRows())) {
    return {StackRows(op.function(), list, declared)};
  }
  const Shape shape = FullShape(list, declared);
  if (list.IsRows() && RowShape(list.rows) == shape) return {{list.rows}};
  Shape row_shape = shape;
  row_shape.insert(row_shape.begin(), list.length == 0 ? 0 : 1);
  Values rows;
  for (int64_t index = 0; index < list.length; ++index) {
    const Value element = PlannedElement(list, index);
    ExpectOfList(!element || element.shape() == shape);
    rows.push_back(element ? Reshape(element, row_shape) : Zeros(op, list.dtype, row_shape));
  }
  return {{rows.empty() ? Zeros(op, list.dtype, row_shape) : Concat(rows, 0)}};
}

Operands ZerosLikeList(OpContext& op) {
  const List& list = InputList(op);
  List zeros{list.dtype, list.element_shape, list.length, list.rules};
  // Its rows are blank, which read as zeros of the shape that the others had.
  std::optional<Shape> shape = list.row_shape;
  if (list.rows && list.rows.dim(0) > 0) shape = RowShape(list.rows);
  if (list.lone_row) shape = list.lone_row.shape();
  for (const auto& [index, element] : list.written) {
    ExpectOfList(shape.value_or(element.shape()) == element.shape());
    shape = element.shape();
  }
  ExpectOfList(!list.IsUniform());
  if (shape) zeros.element_shape = MergedShape(list.element_shape, PartialShape{*shape});
  if (list.length == List::kUnknownLength) {
    zeros.handle =
        ir::Statement(Opcode::kNewList, std::array{LengthOf(op.function(), list)}, ListRules())[0];
  }
  return {AsOperand(std::move(zeros))};
}

// The gradient of reading one row is a list that has only that row, and TensorFlow adds all of it.
List AddLists(Function& function, List sum, List term) {
  if (sum.lone_row && !term.lone_row) std::swap(sum, term);
  ExpectOfList(sum.dtype == term.dtype && sum.kind == List::Kind::kList && term.kind == sum.kind);
  if (sum.length == List::kUnknownLength || term.length == List::kUnknownLength) {
    Check(Eq(LengthOf(function, sum), LengthOf(function, term)), absl::StatusCode::kInvalidArgument,
          "the lists differ in length");
  } else {
    ExpectOfList(sum.length == term.length);
  }
  const auto add_row = [&](Value index, Value row) {
    const Value old = ReadRows(function, sum, index, PartialShape{row.shape()});
    WriteRows(function, sum, index, old + row, /*grows=*/false);
  };
  if (term.lone_row) {
    add_row(term.lone_index, term.lone_row);
  } else if (term.IsTable() && !term.rows) {
    for (const auto& [index, row] : term.written) {
      if (!sum.IsTable()) {
        add_row(IntegerScalar(function, DType::kInt32, index), row);
        continue;
      }
      const Value old = PlannedElement(sum, index);
      ExpectOfList(!old || old.type() == row.type());
      sum.written[index] = old ? old + row : row;
    }
  } else {
    const Value a = StackRows(function, sum, term.element_shape).value;
    const Value b = StackRows(function, term, sum.element_shape).value;
    ExpectOfList(a && b && a.type() == b.type());
    return {sum.dtype, sum.element_shape, sum.length, sum.rules, List::Kind::kList, a + b};
  }
  return sum;
}

Operands AddNOfLists(OpContext& op) {
  List sum = InputList(op);
  for (const Operand& term : op.operands().subspan(1)) {
    ExpectOfList(term.list != nullptr);
    sum = AddLists(op.function(), std::move(sum), *term.list);
  }
  return {AsOperand(std::move(sum))};
}

Operands Length(OpContext& op) { return {{LengthOf(op.function(), InputList(op))}}; }

Operands ElementShape(OpContext& op) {
  return {ConstantOperand(op.function(),
                          ElementShapeToTensor(InputList(op).element_shape, op.output_type()))};
}

}  // namespace

OpDef& AttachLowering(OpRegistry& registry, absl::string_view name,
                      std::function<std::vector<Operand>(OpContext&)> lower) {
  auto* def = const_cast<OpDef*>(registry.Find(name));  // The registry itself is ours to change.
  FRIT_CHECK(def != nullptr);
  def->lowering = std::make_shared<Lowering>(Lowering{.lower_operands = std::move(lower)});
  return *def;
}

std::optional<std::string> RefuseOtherElements(const Node& node) {
  for (const char* name : {"element_dtype", "dtype", "T"}) {
    const auto* dtype = node.FindAttr<DType>(name);
    if (dtype != nullptr && (!IsPlain(*dtype) || IsComplex(*dtype))) {
      return absl::StrCat("it works on lists of ", DTypeName(*dtype));
    }
  }
  return std::nullopt;
}

bool IsArithmeticOnLists(const Node& node) {
  return (node.op == "AddN" || node.op == "ZerosLike") && node.attr<DType>("T") == DType::kVariant;
}

Operands LowerArithmeticOnLists(OpContext& op) {
  return op.node().op == "AddN" ? AddNOfLists(op) : ZerosLikeList(op);
}

void AddListLowerings(OpRegistry& registry) {
  const auto attach = [&](absl::string_view name, Operands (*lower)(OpContext&),
                          std::initializer_list<int> inputs, InputUse use = InputUse::kConstant) {
    OpDef& def = AttachLowering(registry, name, lower);
    def.refuse_compilation = RefuseOtherElements;
    for (const int input : inputs) def.inputs[input].use = use;
  };
  attach("EmptyTensorList", Empty, {0, 1});
  attach("TensorListReserve", Reserve, {0, 1});
  attach("TensorListFromTensor", FromTensor, {1});
  attach("TensorListGetItem", GetItem, {2});
  attach("TensorListGather", GatherItems, {2});
  attach("TensorListSetItem", SetItem, {});
  attach("TensorListPushBack", PushBack, {});
  attach("TensorListPopBack", PopBack, {1});
  attach("TensorListStack", Stack, {1});
  attach("TensorListLength", Length, {0}, InputUse::kShapeOnly);
  attach("TensorListElementShape", ElementShape, {0}, InputUse::kShapeOnly);
}

}  // namespace frit::ops
