#include "codegen/ir/builder.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "codegen/ir/attributes.h"
#include "codegen/ir/opcode_rules.h"
#include "codegen/ir/statements.h"
#include "codegen/ir/type_inference.h"

namespace frit::ir {
namespace {

using Values = absl::InlinedVector<Value, 4>;

template <typename... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  throw TypeError(absl::StrCat(parts...));
}

// `type` need hold only what the operands and attributes leave open.
Instruction Typed(Function& function, Opcode opcode, Type type, std::span<const Value> operands,
                  Attributes attributes) {
  Instruction instruction{
      .opcode = opcode, .type = std::move(type), .attributes = std::move(attributes)};
  for (const Value operand : operands) {
    if (!operand || &operand.function() != &function) {
      Fail(OpcodeName(opcode), " needs operands from its own function");
    }
    instruction.operands.push_back(operand.get());
  }
  absl::StatusOr<Type> inferred = InferType(instruction);
  if (!inferred.ok()) Fail(inferred.status().message());
  instruction.type = *std::move(inferred);
  return instruction;
}

Value Append(Opcode opcode, Type type, std::span<const Value> operands,
             Attributes attributes = {}) {
  if (operands.empty() || !operands[0]) Fail(OpcodeName(opcode), " needs an operand");
  Function& function = operands[0].function();
  return {function, function.Append(
                        Typed(function, opcode, std::move(type), operands, std::move(attributes)))};
}

Values Joined(Values first, std::span<const Value> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

int CheckedAxis(const Value& x, int64_t axis) {
  if (axis < 0 || axis >= x.rank()) Fail(x.type().ToString(), " has no axis ", axis);
  return static_cast<int>(axis);
}

void RequireElementType(DType dtype) {
  if (!AcceptsDType(Opcode::kConvert, dtype)) Fail("the IR has no type ", DTypeName(dtype));
}

Tensor ScalarTensor(DType dtype, double value) {
  RequireElementType(dtype);
  if (IsInteger(dtype) && !(value >= 0x1p63 && value < 0x1p64 && dtype == DType::kUInt64)) {
    // By way of i64, so that a negative number wraps in an unsigned type.
    if (!(value >= -0x1p63 && value < 0x1p63)) Fail(value, " is not a value of ", DTypeName(dtype));
    return Tensor::FromIntegers(dtype, {}, Dims{static_cast<int64_t>(value)});
  }
  return Tensor::FromDoubles(dtype, {}, {&value, 1});
}

Tensor Extreme(DType dtype, bool highest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (IsFloat(dtype)) return ScalarTensor(dtype, highest ? kInfinity : -kInfinity);
  const uint64_t lowest = IsSignedInteger(dtype) ? uint64_t{1} << (8 * ByteWidth(dtype) - 1) : 0;
  return Tensor::FromIntegers(dtype, {}, Dims{static_cast<int64_t>(highest ? ~lowest : lowest)});
}

Extents Zeros(int rank) { return Extents(rank, 0); }

ConvAttrs Completed(ConvAttrs attrs, const Shape& filter) {
  CompleteWindow(attrs.window, filter);
  return attrs;
}

}  // namespace

Extent Value::dim(int64_t axis) const {
  return shape()[CheckedAxis(*this, axis < 0 && axis >= -rank() ? axis + rank() : axis)];
}

Value Emit(Function& function, Opcode opcode, Type type, std::span<const Value> operands,
           Attributes attributes) {
  const Type claimed = type;
  Instruction instruction =
      Typed(function, opcode, std::move(type), operands, std::move(attributes));
  if (instruction.type != claimed) {
    Fail(OpcodeName(opcode), " gives ", instruction.type.ToString(), ", not ", claimed.ToString());
  }
  return {function, function.Append(std::move(instruction))};
}

Value Emit(Opcode opcode, std::span<const Value> operands, Attributes attributes) {
  if (!TypeIsImplied(opcode)) Fail(OpcodeName(opcode), " needs a type");
  return Append(opcode, {}, operands, std::move(attributes));
}

Value Parameter(Function& function, Type type, bool stable) {
  return Emit(function, Opcode::kParameter, std::move(type), {}, ParameterAttrs{stable});
}

Value Constant(Function& function, Tensor value) {
  return Constant(function, ConstantAttrs{std::move(value)});
}

Value Constant(Function& function, ConstantAttrs constant) {
  if (std::ranges::none_of(constant.traced, &Extent::IsTraced)) constant.traced.clear();
  Type type{constant.sample.dtype(), constant.sample.shape()};
  return Emit(function, Opcode::kConstant, std::move(type), {}, std::move(constant));
}

Value IntegerConstant(Function& function, DType dtype, const frit::Shape& shape,
                      std::span<const Extent> values) {
  RequireElementType(dtype);
  Dims samples;
  for (const Extent value : values) samples.push_back(value.sample());
  ConstantAttrs constant{Tensor::FromIntegers(dtype, shape, samples)};
  if (std::ranges::any_of(values, &Extent::IsTraced)) {
    for (const Extent value : values) constant.traced.push_back(AsElement(dtype, value));
  }
  return Constant(function, std::move(constant));
}

Value Scalar(Function& function, DType dtype, double value) {
  return Constant(function, ScalarTensor(dtype, value));
}

Value IntegerScalar(Function& function, DType dtype, Extent value) {
  return IntegerConstant(function, dtype, {}, {&value, 1});
}

Value FullLike(Value like, double value) {
  return Broadcast(Scalar(like.function(), like.dtype(), value), like.shape(), {});
}

Value Iota(Function& function, Type type, int axis) {
  return Emit(function, Opcode::kIota, std::move(type), {}, AxisAttrs{axis});
}

Tensor IdentityOf(Opcode combine, DType dtype) {
  RequireElementType(dtype);
  switch (combine) {
    case Opcode::kAdd:
    case Opcode::kOr: return ScalarTensor(dtype, 0);
    case Opcode::kMul: return ScalarTensor(dtype, 1);
    case Opcode::kAnd: return ScalarTensor(dtype, -1);
    case Opcode::kMin: return Extreme(dtype, /*highest=*/true);
    case Opcode::kMax: return Extreme(dtype, /*highest=*/false);
    default: Fail(OpcodeName(combine), " has no identity");
  }
}

DType AccumulatorType(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16 ? DType::kFloat32 : dtype;
}

Value Term::Beside(Value model) const {
  if (value) return value;
  return extent ? IntegerScalar(model.function(), model.dtype(), *extent)
                : Scalar(model.function(), model.dtype(), number);
}

Value Elementwise(Opcode opcode, std::initializer_list<Term> operands) {
  if (!IsElementwise(opcode)) Fail(OpcodeName(opcode), " is not elementwise");
  Value model;  // Numbers take its element type.
  Shape shape;
  for (const Term& term : operands) {
    if (!term.value) continue;
    if (opcode != Opcode::kSelect || &term != operands.begin()) model = term.value;
    std::optional<Shape> common = BroadcastShapes(shape, term.value.shape());
    if (!common) {
      Fail("Incompatible shapes: ", DimsToString(shape), " vs. ", DimsToString(term.value.shape()));
    }
    shape = *std::move(common);
  }
  if (!model) Fail(OpcodeName(opcode), " needs an operand that has a type");
  Values values;
  for (const Term& term : operands) {
    values.push_back(BroadcastTo(term.Beside(model), shape));
  }
  return Emit(opcode, values);
}

Value Convert(Value x, DType dtype) {
  return x.dtype() == dtype ? x : Append(Opcode::kConvert, {dtype}, Values{x});
}

Value Bitcast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : Append(Opcode::kBitcast, {dtype}, Values{x});
}

Value Broadcast(Value x, Shape shape, Dims axes) {
  if (shape == x.shape() && axes == AxisRange(0, x.rank())) return x;
  return Append(Opcode::kBroadcast, {x.dtype(), std::move(shape)}, Values{x},
                AxesAttrs{std::move(axes)});
}

Value BroadcastTo(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (BroadcastShapes(x.shape(), shape) != shape) {
    Fail("cannot broadcast ", DimsToString(x.shape()), " to ", DimsToString(shape));
  }
  Shape kept;
  Dims axes;
  for (int i = 0; i < x.rank(); ++i) {
    const int64_t axis = std::ssize(shape) - x.rank() + i;
    if (x.dim(i) != shape[axis]) continue;
    kept.push_back(x.dim(i));
    axes.push_back(axis);
  }
  return Broadcast(Reshape(x, std::move(kept)), shape, std::move(axes));
}

Value Reshape(Value x, Shape shape) {
  return x.shape() == shape ? x
                            : Append(Opcode::kReshape, {x.dtype(), std::move(shape)}, Values{x});
}

Value Transpose(Value x, Dims permutation) {
  if (permutation == AxisRange(0, x.rank())) return x;
  return Emit(Opcode::kTranspose, Values{x}, AxesAttrs{std::move(permutation)});
}

Value Restride(Value x, Shape shape, Extents strides) {
  return Append(Opcode::kRestride, {x.dtype(), std::move(shape)}, Values{x},
                RestrideAttrs{std::move(strides)});
}

Value Slice(Value x, Extents starts, Shape sizes, Extents strides) {
  if (strides.empty()) strides.assign(x.rank(), 1);
  if (sizes == x.shape() && starts == Zeros(x.rank()) && strides == Extents(x.rank(), 1)) return x;
  return Append(Opcode::kSlice, {x.dtype(), std::move(sizes)}, Values{x},
                SliceAttrs{std::move(starts), std::move(strides)});
}

Value SliceAxis(Value x, int axis, Extent start, Extent size, Extent stride) {
  CheckedAxis(x, axis);
  Extents starts = Zeros(x.rank());
  Shape sizes = x.shape();
  Extents strides(x.rank(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  strides[axis] = stride;
  return Slice(x, std::move(starts), std::move(sizes), std::move(strides));
}

Value Reverse(Value x, const Dims& axes) {
  Extents starts = Zeros(x.rank());
  Extents strides(x.rank(), 1);
  for (const int64_t axis : axes) {
    if (x.dim(CheckedAxis(x, axis)) <= 1) continue;
    starts[axis] = x.dim(axis) - 1;
    strides[axis] = -1;
  }
  return Slice(x, std::move(starts), x.shape(), std::move(strides));
}

Value Pad(Value x, Term fill, Extents low, Extents high, Extents interior) {
  if (interior.empty()) interior = Zeros(x.rank());
  Extent most = 0;  // One guard for all.
  for (const Extents* amounts : {&low, &high, &interior}) {
    for (const Extent amount : *amounts) most = Greatest(most, Magnitude(amount));
  }
  if (most == 0 && std::ssize(low) == x.rank() && std::ssize(high) == x.rank()) return x;
  return Emit(Opcode::kPad, Values{x, fill.Beside(x)},
              PadAttrs{std::move(low), std::move(high), std::move(interior)});
}

Value Concat(std::span<const Value> pieces, int axis) {
  // Passes and kernels find a piece by going through those before it.
  constexpr size_t kMaxPieces = 1024;
  if (pieces.size() == 1) return pieces[0];
  if (pieces.size() <= kMaxPieces) return Emit(Opcode::kConcat, pieces, AxisAttrs{axis});
  Values groups;
  for (size_t first = 0; first < pieces.size(); first += kMaxPieces) {
    groups.push_back(
        Concat(pieces.subspan(first, std::min(kMaxPieces, pieces.size() - first)), axis));
  }
  return Concat(groups, axis);
}

Value DynamicSlice(Value x, std::span<const Value> starts, Shape sizes) {
  if (sizes == x.shape() && std::ssize(starts) == x.rank()) return x;
  return Append(Opcode::kDynamicSlice, {x.dtype(), std::move(sizes)}, Joined({x}, starts));
}

Value DynamicUpdateSlice(Value x, Value update, std::span<const Value> starts) {
  return Emit(Opcode::kDynamicUpdateSlice, Joined({x, update}, starts));
}

Value Gather(Value x, Value indices, int axis, int batch_axes) {
  return Emit(Opcode::kGather, Values{x, indices}, GatherAttrs{axis, batch_axes});
}

Value Scatter(Value x, Value indices, Value updates, Opcode combine) {
  return Emit(Opcode::kScatter, Values{x, indices, updates}, ScatterAttrs{combine});
}

Value Copy(Value x) { return Emit(Opcode::kCopy, Values{x}); }

Value Reduce(Opcode combine, Value x, Dims axes, ReducedAxes reduced) {
  if (axes.empty()) return x;
  std::ranges::sort(axes);
  const Value result = Emit(Opcode::kReduce, Values{x}, ReduceAttrs{combine, axes});
  if (reduced == kDropDims) return result;
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  return Reshape(result, std::move(shape));
}

Value ReduceWindow(Opcode combine, Value x, Window window) {
  CompleteWindow(window);
  return Emit(Opcode::kReduceWindow, Values{x}, ReduceWindowAttrs{combine, std::move(window)});
}

Value WindowWinner(Opcode comparison, Value x, Window window) {
  CompleteWindow(window);
  return Emit(Opcode::kWindowWinner, Values{x}, ReduceWindowAttrs{comparison, std::move(window)});
}

Value Scan(Opcode combine, Value x, int axis) {
  return Emit(Opcode::kScan, Values{x}, ReduceAttrs{combine, {axis}});
}

Value ArgSort(Value x, int axis) { return Emit(Opcode::kArgSort, Values{x}, AxisAttrs{axis}); }

Value Largest(Value x, Extent count) {
  if (x.rank() == 0) Fail("a scalar has no largest elements");
  Shape shape = x.shape();
  shape.back() = count;
  return Append(Opcode::kLargest, {DType::kInt32, std::move(shape)}, Values{x}, {});
}

Value Dot(Value lhs, Value rhs, Dims lhs_labels, Dims rhs_labels, int result_rank) {
  if (result_rank < 0) Fail("dot cannot have rank ", result_rank);
  return Append(Opcode::kDot, {lhs.dtype(), Zeros(result_rank)}, Values{lhs, rhs},
                DotAttrs{std::move(lhs_labels), std::move(rhs_labels)});
}

Value Conv(Value input, Value filter, ConvAttrs attrs) {
  return Emit(Opcode::kConv, Values{input, filter}, Completed(std::move(attrs), filter.shape()));
}

Value ConvInputGrad(Value gradient, Value filter, Shape input_shape, ConvAttrs attrs) {
  return Append(Opcode::kConvInputGrad, {gradient.dtype(), std::move(input_shape)},
                Values{gradient, filter}, Completed(std::move(attrs), filter.shape()));
}

Value ConvFilterGrad(Value input, Value gradient, Shape filter_shape, ConvAttrs attrs) {
  attrs = Completed(std::move(attrs), filter_shape);
  return Append(Opcode::kConvFilterGrad, {input.dtype(), std::move(filter_shape)},
                Values{input, gradient}, std::move(attrs));
}

Value RegionArgument(Function& function, Type type) {
  return Emit(function, Opcode::kArgument, std::move(type), {});
}

std::vector<Value> Statement(Opcode opcode, std::span<const Value> operands,
                             Attributes attributes) {
  const Value statement = Emit(opcode, operands, std::move(attributes));
  std::vector<Value> outputs;
  std::vector<Type> types = InferOutputs(*statement.get()).value();
  outputs.reserve(types.size());
  for (Type& type : types) {
    outputs.push_back(Append(Opcode::kResult, std::move(type), Values{statement}));
  }
  return outputs;
}

void Check(Value condition, absl::StatusCode code, std::string message,
           std::span<const Value> details) {
  Emit(Opcode::kCheck, Joined({condition}, details), CheckAttrs{code, std::move(message)});
}

void Assume(Value condition, const std::string& what) {
  Emit(Opcode::kCheck, Values{condition},
       CheckAttrs{absl::StatusCode::kUnimplemented, "compiled code assumes that " + what,
                  /*is_assumption=*/true});
}

}  // namespace frit::ir
