// These refuse whatever is out of the ordinary. The host kernels then run, and explain any error.

#include "codegen/lowering/lists.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lowering/lowering.h"
#include "runtime/host_ops/tensor_rows.h"
#include "runtime/host_ops/variants.h"

namespace frit::ops {
namespace {

using Operands = std::vector<Operand>;

constexpr int64_t kMaxListSize = 4096;

void Expect(bool condition) {
  RequireSupported(condition, "planning cannot follow this tensor list");
}

PartialShape Merged(const PartialShape& a, const absl::StatusOr<PartialShape>& b) {
  Expect(b.ok());
  absl::StatusOr<PartialShape> merged = MergeShapes(a, *b);
  Expect(merged.ok());
  return *std::move(merged);
}

PartialShape DeclaredShape(const OpContext& op, int input) {
  return Merged({}, ElementShapeFromTensor(op.ConstantInput(input)));
}

int64_t ScalarInput(const OpContext& op, int input) {
  Expect(op.input(input).rank() == 0);
  return op.IntInput(input);
}

Operand AsOperand(List list) { return {.list = std::make_shared<const List>(std::move(list))}; }

List NewList(const OpContext& op, int shape_input, int64_t size) {
  Expect(size >= 0 && size <= kMaxListSize);
  return {op.node().attr<DType>("element_dtype"), DeclaredShape(op, shape_input), -1, Values(size)};
}

const List& InputList(const OpContext& op) {
  const List* list = op.operand(0).list.get();
  const auto* dtype = op.node().FindAttr<DType>("element_dtype");
  Expect(list != nullptr && (dtype == nullptr || *dtype == list->dtype));
  return *list;
}

Shape FullShape(const OpContext& op, const List& list, int shape_input) {
  PartialShape shape = Merged(list.element_shape, DeclaredShape(op, shape_input));
  const bool was_declared = shape.IsFullyKnown();
  for (const Value element : list.elements) {
    if (element && !was_declared) shape = Merged(shape, PartialShape{element.shape()});
  }
  Expect(shape.IsFullyKnown());
  return *shape.dims;
}

Value Zeros(const OpContext& op, DType dtype, const Shape& shape) {
  return BroadcastTo(Scalar(op.function(), dtype, 0), shape);
}

Value Read(const OpContext& op, const List& list, int64_t index, int shape_input) {
  Expect(index >= 0 && index < std::ssize(list.elements));
  const Value element = list.elements[index];
  return element ? element : Zeros(op, list.dtype, FullShape(op, list, shape_input));
}

Operands Empty(OpContext& op) {
  List list = NewList(op, 0, 0);
  list.max_size = ScalarInput(op, 1);
  return {AsOperand(std::move(list))};
}

Operands Reserve(OpContext& op) { return {AsOperand(NewList(op, 0, ScalarInput(op, 1)))}; }

Operands FromTensor(OpContext& op) {
  const Value rows = op.InputOfMinRank(0, 1);
  const Shape shape(rows.shape().begin() + 1, rows.shape().end());
  List list = NewList(op, 1, rows.dim(0));
  Expect(list.element_shape.Accepts(shape));
  for (int64_t i = 0; i < rows.dim(0); ++i)
    list.elements[i] = Reshape(SliceAxis(rows, 0, i, 1), shape);
  return {AsOperand(std::move(list))};
}

Operands GetItem(OpContext& op) { return {{Read(op, InputList(op), ScalarInput(op, 1), 2)}}; }

Operands SetItem(OpContext& op) {
  List list = InputList(op);
  const int64_t index = ScalarInput(op, 1);
  Expect(index >= 0 && index < kMaxListSize && list.element_shape.Accepts(op.input(2).shape()));
  if (index >= std::ssize(list.elements)) {
    Expect(op.BoolAttr("resize_if_index_out_of_bounds"));
    list.elements.resize(index + 1);
  }
  list.elements[index] = op.input(2);
  return {AsOperand(std::move(list))};
}

Operands PushBack(OpContext& op) {
  List list = InputList(op);
  Expect(std::ssize(list.elements) != list.max_size &&
         list.element_shape.Accepts(op.input(1).shape()));
  list.elements.push_back(op.input(1));
  return {AsOperand(std::move(list))};
}

Operands PopBack(OpContext& op) {
  List list = InputList(op);
  const Value last = Read(op, list, std::ssize(list.elements) - 1, 1);
  list.elements.pop_back();
  return {AsOperand(std::move(list)), {last}};
}

Operands Stack(OpContext& op) {
  const List& list = InputList(op);
  const int64_t expected = op.IntAttr("num_elements");
  Expect(expected == -1 || expected == std::ssize(list.elements));
  const Shape shape = FullShape(op, list, 1);
  Shape row_shape = shape;
  row_shape.insert(row_shape.begin(), list.elements.empty() ? 0 : 1);
  Values rows;
  for (const Value element : list.elements) {
    Expect(!element || element.shape() == shape);
    rows.push_back(element ? Reshape(element, row_shape) : Zeros(op, list.dtype, row_shape));
  }
  return {{rows.empty() ? Zeros(op, list.dtype, row_shape) : Concat(rows, 0)}};
}

Operands Length(OpContext& op) {
  return {{IntegerScalar(op.function(), DType::kInt32, std::ssize(InputList(op).elements))}};
}

Operands ElementShape(OpContext& op) {
  return {ConstantOperand(op.function(),
                          ElementShapeToTensor(InputList(op).element_shape, op.output_type()))};
}

std::optional<std::string> RefuseOtherElements(const Node& node) {
  const auto* dtype = node.FindAttr<DType>("element_dtype");
  if (dtype == nullptr || (IsPlain(*dtype) && !IsComplex(*dtype))) return std::nullopt;
  return absl::StrCat("it works on lists of ", DTypeName(*dtype));
}

}  // namespace

OpDef& AttachLowering(OpRegistry& registry, absl::string_view name,
                      std::function<std::vector<Operand>(OpContext&)> lower) {
  auto* def = const_cast<OpDef*>(registry.Find(name));  // The registry itself is ours to change.
  FRIT_CHECK(def != nullptr);
  def->lowering = std::make_shared<Lowering>(Lowering{.lower_operands = std::move(lower)});
  return *def;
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
  attach("TensorListGetItem", GetItem, {1, 2});
  attach("TensorListSetItem", SetItem, {1});
  attach("TensorListPushBack", PushBack, {});
  attach("TensorListPopBack", PopBack, {1});
  attach("TensorListStack", Stack, {1});
  attach("TensorListLength", Length, {0}, InputUse::kShapeOnly);
  attach("TensorListElementShape", ElementShape, {0}, InputUse::kShapeOnly);
}

}  // namespace frit::ops
