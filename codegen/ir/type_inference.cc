#include "codegen/ir/type_inference.h"

#include <algorithm>
#include <functional>

#include "codegen/ir/attributes.h"
#include "codegen/ir/check_message.h"
#include "codegen/ir/opcode_rules.h"
#include "codegen/ir/statements.h"
#include "runtime/base/status.h"

namespace frit::ir {
namespace {

// Unwinds to InferType, so that each rule reads as a list of requirements.
struct Misfit {
  const char* requirement;
};

void Require(bool condition, const char* requirement) {
  if (!condition) throw Misfit{requirement};
}

// a * b + c, for attributes that may hold anything.
Extent MultiplyAdd(Extent a, Extent b, Extent c) {
  std::optional<Extent> result = Checked(Arithmetic::kMul, a, b);
  if (result) result = Checked(Arithmetic::kAdd, *result, c);
  Require(result.has_value(), "extents that fit in 64 bits");
  return *result;
}

Extent Add(Extent a, Extent b) { return MultiplyAdd(a, 1, b); }

void RequireAxis(int64_t axis, int rank) { Require(axis >= 0 && axis < rank, "axes in range"); }

void RequireAscendingAxes(const Dims& axes, int rank) {
  for (const int64_t axis : axes) RequireAxis(axis, rank);
  Require(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(), "ascending axes");
}

void RequirePerAxis(const Extents& values, size_t rank, Extent least, const char* requirement) {
  Require(values.size() == rank, "one value per axis in each attribute");
  Require(std::ranges::all_of(values, [&](Extent value) { return value >= least; }), requirement);
}

Type InferElementwise(const Instruction& op) {
  const Type& last = op.operands.back()->type;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const Type& type = op.operands[i]->type;
    Require(type.shape == last.shape, "operands of one shape");
    if (op.opcode == Opcode::kSelect && i == 0) {
      Require(type.dtype == DType::kBool, "a bool condition");
    } else {
      Require(type.dtype == last.dtype, "operands of one element type");
    }
  }
  Require(AcceptsDType(op.opcode, last.dtype), "another element type");
  if (op.opcode == Opcode::kBitcast) {
    Require(IsNumber(op.type.dtype) && ByteWidth(op.type.dtype) == ByteWidth(last.dtype),
            "a numeric result of the operand's width");
  }
  if (!TypeIsImplied(op.opcode)) return {op.type.dtype, last.shape};
  return {IsComparison(op.opcode) ? DType::kBool : last.dtype, last.shape};
}

Shape InferBroadcast(const Type& x, const Dims& axes, const Type& result) {
  Require(axes.size() == x.shape.size(), "one result axis per operand axis");
  RequireAscendingAxes(axes, result.rank());
  for (int i = 0; i < x.rank(); ++i) {
    Require(x.shape[i] == result.shape[axes[i]], "operand extents that equal the result's");
  }
  return result.shape;
}

Shape InferTranspose(const Type& x, const Dims& axes) {
  Dims sorted = axes;
  std::ranges::sort(sorted);
  Require(axes.size() == x.shape.size(), "a permutation of the axes");
  RequireAscendingAxes(sorted, x.rank());
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(x.shape[axis]);
  return shape;
}

Shape InferRestride(const Type& x, const Extents& strides, const Shape& shape) {
  RequirePerAxis(strides, shape.size(), 0, "strides that are not negative");
  Extent last = 0;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] <= 0) return shape;
    last = MultiplyAdd(shape[i] - 1, strides[i], last);
  }
  Require(last < x.size(), "a range inside the operand");
  return shape;
}

Shape InferSlice(const Type& x, const SliceAttrs& slice, const Shape& sizes) {
  const size_t rank = x.shape.size();
  Require(sizes.size() == rank && slice.starts.size() == rank && slice.strides.size() == rank,
          "a start, size and stride per axis");
  for (size_t i = 0; i < rank; ++i) {
    Require(slice.strides[i] != 0, "non-zero strides");
    if (sizes[i] <= 0) continue;
    const Extent last = MultiplyAdd(sizes[i] - 1, slice.strides[i], slice.starts[i]);
    Require(Least(slice.starts[i], last) >= 0 && Greatest(slice.starts[i], last) < x.shape[i],
            "a range inside the operand");
  }
  return sizes;
}

Shape InferPad(const Type& x, const Type& fill, const PadAttrs& pad) {
  Require(fill.dtype == x.dtype && fill.rank() == 0, "a scalar fill of the operand's type");
  for (const Extents* amounts : {&pad.low, &pad.high, &pad.interior}) {
    RequirePerAxis(*amounts, x.shape.size(), 0, "padding that is not negative");
  }
  Shape shape;
  for (int i = 0; i < x.rank(); ++i) {
    const Extent gaps = Greatest(x.shape[i] - 1, 0);
    shape.push_back(
        MultiplyAdd(gaps, pad.interior[i], Add(x.shape[i], Add(pad.low[i], pad.high[i]))));
  }
  return shape;
}

Shape InferConcat(const Operands& pieces, int axis) {
  Type expected = pieces[0]->type;
  RequireAxis(axis, expected.rank());
  Extent total = 0;
  for (const Instruction* piece : pieces) {
    Require(piece->type.rank() == expected.rank(), "operands of one rank");
    expected.shape[axis] = piece->type.shape[axis];
    Require(piece->type == expected, "operands that differ only in their extent along the axis");
    total = Add(total, expected.shape[axis]);
  }
  expected.shape[axis] = total;
  return expected.shape;
}

void RequireDynamicRange(const Instruction& op, int first_start, const Shape& sizes) {
  const Type& x = op.operand(0).type;
  Require(std::ssize(op.operands) == first_start + x.rank() && sizes.size() == x.shape.size(),
          "a start and a size per axis");
  for (int i = 0; i < x.rank(); ++i) {
    const Type& start = op.operand(first_start + i).type;
    Require(IsInteger(start.dtype) && start.rank() == 0, "integer scalar starts");
    Require(sizes[i] <= x.shape[i], "sizes within the operand's");
  }
}

Shape InferGather(const Type& x, const Type& indices, const GatherAttrs& gather) {
  RequireAxis(gather.axis, x.rank());
  Require(IsInteger(indices.dtype), "integer indices");
  Require(gather.batch_axes >= 0 && gather.batch_axes <= Least(gather.axis, indices.rank()),
          "batch axes that both operands have, before the axis");
  const auto own_axes = indices.shape.begin() + gather.batch_axes;
  Require(std::equal(indices.shape.begin(), own_axes, x.shape.begin()), "equal batch extents");
  Shape shape(x.shape.begin(), x.shape.begin() + gather.axis);
  shape.insert(shape.end(), own_axes, indices.shape.end());
  shape.insert(shape.end(), x.shape.begin() + gather.axis + 1, x.shape.end());
  return shape;
}

void RequireScatter(const Type& x, const Type& indices, const Type& updates, Opcode combine) {
  Require(x.rank() >= 1, "an operand with rows");
  Require(IsInteger(indices.dtype) && indices.rank() == 1, "a vector of integer indices");
  Type expected = x;
  expected.shape[0] = indices.shape[0];
  Require(updates == expected, "one update per index, of a row's type");
  const bool is_binary = combine >= Opcode::kAdd && combine <= Opcode::kShiftRight;
  Require(combine == Opcode::kCopy || (is_binary && AcceptsDType(combine, x.dtype)),
          "copy or a binary opcode for the element type");
}

void RequireReduction(Opcode combine, DType dtype) {
  Require(combine == Opcode::kAdd || combine == Opcode::kMul || combine == Opcode::kMin ||
              combine == Opcode::kMax || combine == Opcode::kAnd || combine == Opcode::kOr,
          "add, mul, min, max, and or or to combine");
  Require(AcceptsDType(combine, dtype), "another element type");
}

Shape InferReduce(const Type& x, const ReduceAttrs& reduce) {
  RequireReduction(reduce.combine, x.dtype);
  RequireAscendingAxes(reduce.axes, x.rank());
  Shape shape;
  for (int i = 0; i < x.rank(); ++i) {
    if (!std::ranges::binary_search(reduce.axes, i)) shape.push_back(x.shape[i]);
  }
  return shape;
}

Shape InferWindowPositions(std::span<const Extent> extents, const Window& window) {
  for (const Extents* steps : {&window.sizes, &window.strides, &window.dilations}) {
    RequirePerAxis(*steps, extents.size(), 1, "positive window sizes, strides and dilations");
  }
  for (const Extents* amounts : {&window.low, &window.high}) {
    RequirePerAxis(*amounts, extents.size(), 0, "padding that is not negative");
  }
  Shape shape;
  for (size_t i = 0; i < extents.size(); ++i) {
    const Extent padded = Add(extents[i], Add(window.low[i], window.high[i]));
    const Extent reach = MultiplyAdd(window.sizes[i] - 1, window.dilations[i], 1);
    shape.push_back(padded < reach ? Extent(0) : (padded - reach) / window.strides[i] + 1);
  }
  return shape;
}

void RequireFactors(DType lhs, DType rhs) {
  const bool is_byte = rhs == DType::kInt8 || rhs == DType::kUInt8;
  const bool widens =
      (IsInteger(lhs) && is_byte) ||
      (lhs == DType::kFloat32 && (is_byte || (IsFloat(rhs) && ByteWidth(rhs) == 2)));
  Require(IsNumber(lhs) && (lhs == rhs || widens),
          "operands of one numeric type, or a narrow one on the right");
}

Shape InferDot(const Type& lhs, const Type& rhs, const DotAttrs& dot, int rank) {
  RequireFactors(lhs.dtype, rhs.dtype);
  const int limit = lhs.rank() + rhs.rank();
  Require(rank <= limit, "a label for each result axis");
  const auto extents_by_label = [&](const Type& type, const Dims& labels) {
    Require(labels.size() == type.shape.size(), "one label per axis");
    Extents extents(limit, -1);
    for (int i = 0; i < type.rank(); ++i) {
      Require(labels[i] >= 0 && labels[i] < limit, "labels numbered without a gap");
      Require(extents[labels[i]] < 0, "no repeated label in an operand");
      extents[labels[i]] = type.shape[i];
    }
    return extents;
  };
  const Extents left = extents_by_label(lhs, dot.lhs);
  const Extents right = extents_by_label(rhs, dot.rhs);
  Shape shape;
  for (int label = 0; label < limit; ++label) {
    const auto [least, extent] = std::minmax(left[label], right[label]);
    Require(least < 0 || least == extent, "equal extents for equal labels");
    if (label < rank) {
      Require(extent >= 0, "a label for each result axis");
      shape.push_back(extent);
    } else if (extent >= 0) {
      Require(least >= 0, "summed labels in both operands");
      Require(label == rank || left[label - 1] >= 0, "labels numbered without a gap");
    }
  }
  return shape;
}

Shape InferConv(const Shape& input, const Shape& filter, const ConvAttrs& conv) {
  Require(input.size() >= 2 && input.size() == filter.size(),
          "an input and a filter of one rank, at least 2");
  const size_t spatial = input.size() - 2;
  Require(std::ranges::equal(std::span(filter).first(spatial), conv.window.sizes),
          "a window of the filter's sizes");
  Require(conv.groups >= 1 && filter.back() % conv.groups == 0,
          "groups that divide the output channels");
  Require(MultiplyAdd(filter[spatial], conv.groups, 0) == input.back(),
          "as many input channels as the filter's times the groups");
  Shape shape = InferWindowPositions(std::span(input).subspan(1, spatial), conv.window);
  shape.insert(shape.begin(), input[0]);
  shape.push_back(filter.back());
  return shape;
}

Shape InferConvFamily(const Instruction& op) {
  const Type& a = op.operand(0).type;
  const Type& b = op.operand(1).type;
  const auto& conv = op.attrs<ConvAttrs>();
  RequireFactors(a.dtype, b.dtype);
  if (op.opcode == Opcode::kConv) return InferConv(a.shape, b.shape, conv);
  Require(CheckedNumElements(op.type.shape).has_value(), "a possible shape");
  Require(op.opcode == Opcode::kConvInputGrad ? InferConv(op.type.shape, b.shape, conv) == a.shape
                                              : InferConv(a.shape, op.type.shape, conv) == b.shape,
          "a gradient of the shape of the forward convolution's output");
  return op.type.shape;
}

Shape InferTileTransform(const Type& image, const Instruction& matrix, const Window& window) {
  Require(image.rank() == 4 && image.dtype == DType::kFloat32, "an image of f32");
  Require(matrix.opcode == Opcode::kConstant && matrix.type.rank() == 2 &&
              matrix.type.dtype == image.dtype && window.sizes == Dims(2, matrix.type.shape[1]),
          "a constant matrix as wide as the window");
  const Shape tiles = InferWindowPositions(std::span(image.shape).subspan(1, 2), window);
  const Extent side = matrix.type.shape[0];
  return {side, side, image.shape[0], tiles[0], tiles[1], image.shape[3]};
}

Shape InferWinogradConv(const Instruction& op) {
  const Type& products = op.operand(2).type;
  const Instruction& matrix = op.operand(3);
  Require(op.operand(0).type.dtype == products.dtype &&
              op.operand(1).type.dtype == products.dtype && products.dtype == DType::kFloat32,
          "operands of f32");
  Shape shape =
      InferConv(op.operand(0).type.shape, op.operand(1).type.shape, op.attrs<ConvAttrs>());
  Require(matrix.opcode == Opcode::kConstant && matrix.type.rank() == 2 && matrix.type.size() > 0 &&
              matrix.type.dtype == products.dtype && shape.size() == 4,
          "an image and a constant matrix");
  const Extent side = matrix.type.shape[0];
  const Extent taps = matrix.type.shape[1];
  Require(products.shape == Shape{taps, taps, shape[0], CeilDiv(shape[1], side),
                                  CeilDiv(shape[2], side), shape[3]},
          "tiles that cover the result");
  return shape;
}

void RequireCheck(const Instruction& op) {
  const Type& condition = op.operand(0).type;
  const auto& check = op.attrs<CheckAttrs>();
  Require(condition.dtype == DType::kBool, "a bool condition");
  Require(check.code != absl::StatusCode::kOk, "an error code");
  const auto pieces = ParseCheckMessage(check.message);
  Require(pieces.has_value(), "well-formed placeholders in the message");
  for (const MessagePiece& piece : *pieces) {
    Require(piece.operand < std::ssize(op.operands), "an operand for each placeholder");
    const Shape& shape = op.operand(piece.operand).type.shape;
    Require(piece.kind != MessagePiece::kElement || shape.empty() || shape == condition.shape,
            "details that are scalars or have the condition's shape");
  }
}

// The operand's shape, with a last axis that may be shorter.
Shape InferSelection(const Type& x, const Shape& wanted) {
  Require(x.rank() > 0 && wanted.size() == x.shape.size() && wanted.back() <= x.shape.back() &&
              x.shape.back() <= INT32_MAX,
          "no more elements than its rows have, and positions that fit in 32 bits");
  return JoinDims({SubDims(x.shape, 0, x.rank() - 1), {wanted.back()}});
}

// For the opcodes whose result has the element type of their first operand.
Shape InferShape(const Instruction& op) {
  const Type& x = op.operand(0).type;
  switch (op.opcode) {
    case Opcode::kBroadcast: return InferBroadcast(x, op.attrs<AxesAttrs>().axes, op.type);
    case Opcode::kReshape:
      Require(CheckedNumElements(op.type.shape) == x.size(), "a shape with as many elements");
      return op.type.shape;
    case Opcode::kTranspose: return InferTranspose(x, op.attrs<AxesAttrs>().axes);
    case Opcode::kRestride:
      return InferRestride(x, op.attrs<RestrideAttrs>().strides, op.type.shape);
    case Opcode::kSlice: return InferSlice(x, op.attrs<SliceAttrs>(), op.type.shape);
    case Opcode::kPad: return InferPad(x, op.operand(1).type, op.attrs<PadAttrs>());
    case Opcode::kConcat: return InferConcat(op.operands, op.attrs<AxisAttrs>().axis);
    case Opcode::kDynamicSlice: RequireDynamicRange(op, 1, op.type.shape); return op.type.shape;
    case Opcode::kDynamicUpdateSlice:
      Require(op.operand(1).type.dtype == x.dtype, "an update of the operand's element type");
      RequireDynamicRange(op, 2, op.operand(1).type.shape);
      return x.shape;
    case Opcode::kGather: return InferGather(x, op.operand(1).type, op.attrs<GatherAttrs>());
    case Opcode::kScatter:
      RequireScatter(x, op.operand(1).type, op.operand(2).type, op.attrs<ScatterAttrs>().combine);
      return x.shape;
    case Opcode::kCopy: return x.shape;
    case Opcode::kSortByByte:
    case Opcode::kSortRows:
      Require(x.dtype == DType::kUInt64 && x.rank() == 2 && x.shape[1] > 1,
              "a u64 matrix of several columns");
      return op.opcode == Opcode::kSortRows ? InferSelection(x, op.type.shape) : x.shape;
    case Opcode::kReduce: return InferReduce(x, op.attrs<ReduceAttrs>());
    case Opcode::kReduceWindow:
      RequireReduction(op.attrs<ReduceWindowAttrs>().combine, x.dtype);
      return InferWindowPositions(x.shape, op.attrs<ReduceWindowAttrs>().window);
    case Opcode::kScan:
      Require(op.attrs<ReduceAttrs>().axes.size() == 1, "one axis");
      InferReduce(x, op.attrs<ReduceAttrs>());
      return x.shape;
    case Opcode::kDot: return InferDot(x, op.operand(1).type, op.attrs<DotAttrs>(), op.type.rank());
    case Opcode::kTileTransform:
      return InferTileTransform(x, op.operand(1), op.attrs<ConvAttrs>().window);
    case Opcode::kWinogradConv: return InferWinogradConv(op);
    default: return InferConvFamily(op);
  }
}

Type InferValueType(const Instruction& op) {
  if (IsElementwise(op.opcode)) return InferElementwise(op);
  switch (op.opcode) {
    case Opcode::kParameter:
    case Opcode::kArgument: return op.type;
    case Opcode::kConstant: {
      const Tensor& value = op.attrs<ConstantAttrs>().sample;
      return {value.dtype(), value.shape()};
    }
    case Opcode::kIota:
      Require(IsNumber(op.type.dtype), "a numeric type");
      RequireAxis(op.attrs<AxisAttrs>().axis, op.type.rank());
      return op.type;
    case Opcode::kArgSort: {
      const Type& x = op.operand(0).type;
      RequireAxis(op.attrs<AxisAttrs>().axis, x.rank());
      Require(x.shape[op.attrs<AxisAttrs>().axis] <= INT32_MAX, "positions that fit in 32 bits");
      return {DType::kInt32, x.shape};
    }
    case Opcode::kWindowWinner: {
      const auto& [comparison, window] = op.attrs<ReduceWindowAttrs>();
      Require(IsNumber(op.operand(0).type.dtype), "a numeric type");
      Require(comparison == Opcode::kLt || comparison == Opcode::kLe, "lt or le");
      Shape positions = InferWindowPositions(op.operand(0).type.shape, window);
      Require(CheckedNumElements(window.sizes).value_or(INT32_MAX) < INT32_MAX,
              "taps that 32 bits can number");
      return {DType::kInt32, std::move(positions)};
    }
    case Opcode::kLargest:
      Require(IsNumber(op.operand(0).type.dtype), "a numeric type");
      return {DType::kInt32, InferSelection(op.operand(0).type, op.type.shape)};
    case Opcode::kDot:
    case Opcode::kConv:
    case Opcode::kConvInputGrad:
    case Opcode::kConvFilterGrad: return {ProductType(op.operand(0).type.dtype), InferShape(op)};
    default: return {op.operand(0).type.dtype, InferShape(op)};
  }
}

Type Infer(const Instruction& op) {
  Require(AcceptsOperandCount(op.opcode, op.operands.size()), "another number of operands");
  Require(op.attributes.index() == DefaultAttributes(op.opcode).index(), "its own attributes");
  if (op.opcode == Opcode::kResult) return op.type;  // The verifier sees it with its statement.
  for (const Instruction* operand : op.operands) {
    Require(operand != nullptr && HasValue(operand->opcode), "operands that have values");
    Require(!IsOpenEnded(*operand), "operands whose extents are known");
    Require(!operand->type.IsList() || IsStatement(op.opcode), "arrays");
  }
  if (IsStatement(op.opcode)) return {};
  if (op.opcode == Opcode::kArgument && op.type == Type::List()) return op.type;
  if (op.opcode == Opcode::kCheck) {
    RequireCheck(op);
    return {};
  }
  Type type = InferValueType(op);
  Require(type.dtype == DType::kBool || IsNumber(type.dtype), "bool, integer or float elements");
  Require(CheckedNumElements(type.shape).has_value(), "a possible shape");
  return type;
}

std::string DescribeOperands(const Instruction& op) {
  std::string text;
  for (const Instruction* operand : op.operands) {
    absl::StrAppend(&text, text.empty() ? "" : ", ",
                    operand == nullptr ? "nothing" : operand->type.ToString());
  }
  text = absl::StrCat("(", text, ")");
  ForEachField(op.attributes, [&]<typename T>(const char* name, const T& field) {
    if constexpr (std::is_same_v<T, Dims> || std::is_same_v<T, Extents>)
      absl::StrAppend(&text, " ", name, "=", DimsToString(field));
    if constexpr (std::is_signed_v<T>) absl::StrAppend(&text, " ", name, "=", field);
  });
  if (!TypeIsImplied(op.opcode)) absl::StrAppend(&text, " to ", op.type.ToString());
  return text;
}

}  // namespace

DType ProductType(DType factors) {
  if (ByteWidth(factors) > 2) return factors;
  return IsFloat(factors) ? DType::kFloat32 : DType::kInt32;
}

absl::StatusOr<Type> InferType(const Instruction& instruction) {
  try {
    Type type = Infer(instruction);
    if (IsStatement(instruction.opcode)) FRIT_RETURN_IF_ERROR(InferOutputs(instruction).status());
    return type;
  } catch (const Misfit& misfit) {
    return InvalidArgument(OpcodeName(instruction.opcode), " needs ", misfit.requirement, ", got ",
                           DescribeOperands(instruction));
  }
}

}  // namespace frit::ir
