// Elementwise arithmetic of two or more operands, and conversions.

#include "codegen/from_tensorflow/ops/elementwise.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/variants.h"
#include "runtime/tensor/run_memory.h"

namespace frit::ops {
namespace {

// Checks the operand that a broadcast repeats, which is smaller and often constant.
void CheckOperand(Value x, Value (*is_valid)(Value), const char* message,
                  absl::StatusCode code = absl::StatusCode::kInvalidArgument) {
  if (x.size() == 0) return;
  while (x.opcode() == Opcode::kBroadcast) x = x.operand(0);
  Check(is_valid(x), code, message);
}

Value Divisor(Value y, absl::StatusCode code = absl::StatusCode::kInvalidArgument) {
  if (IsInteger(y.dtype())) {
    CheckOperand(y, [](Value v) { return Ne(v, 0); }, "Integer division by zero", code);
  }
  return y;
}

Value Divide(Value x, Value y) { return x / Divisor(y); }
Value Remainder(Value x, Value y) { return x % Divisor(y); }

// Whether truncating the quotient rounded it up.
Value RoundedUp(Value remainder, Value y) {
  return Ne(remainder, 0) & Ne(Lt(remainder, 0), Lt(y, 0));
}

Value FloorDivide(Value x, Value y) {
  const Value quotient = Divide(x, y);
  if (IsFloat(x.dtype())) return Floor(quotient);
  return Select(RoundedUp(x - quotient * y, y), quotient - 1, quotient);
}

Value FloorRemainder(Value x, Value y) {
  const Value remainder = Remainder(x, y);
  return Select(RoundedUp(remainder, y), remainder + y, remainder);
}

// TensorFlow reports a zero divisor of the truncating ops as an internal error.
Value TruncateRemainder(Value x, Value y) { return x % Divisor(y, absl::StatusCode::kInternal); }

Value TruncateDivide(Value x, Value y) {
  const Value quotient = x / Divisor(y, absl::StatusCode::kInternal);
  if (IsInteger(x.dtype())) return quotient;
  return Select(Lt(quotient, 0), Ceil(quotient), Floor(quotient));
}

Value Power(Value base, Value exponent) {
  if (!IsFloat(base.dtype())) {
    CheckOperand(
        exponent, [](Value v) { return Ge(v, 0); },
        "Integers to negative integer powers are not allowed");
  }
  return Pow(base, exponent);
}

Value ShiftCount(Value y) { return Clamp(y, 0, 8 * ByteWidth(y.dtype()) - 1); }

Value LowerAddN(OpContext& op) {
  Value sum = Widen(op.input(0));
  for (const Value term : op.inputs(1, op.num_inputs() - 1)) {
    RequireSameShape(sum, term);
    sum = sum + Widen(term);
  }
  return Convert(sum, op.output_type());
}

Value LowerClipByValue(OpContext& op) {
  const Value x = op.input(0);
  for (const Value bound : op.inputs(1, 2)) {
    Require(bound.rank() == 0 || bound.shape() == x.shape(),
            "a bound must be a scalar or have the shape ", x.shape(), ", got ", bound.shape());
  }
  return Clamp(x, op.input(1), op.input(2));
}

int MantissaBits(DType dtype) {
  switch (dtype) {
    case DType::kBFloat16: return 7;
    case DType::kFloat16: return 10;
    case DType::kFloat32: return 23;
    default: return 52;
  }
}

// Clears the digits that `narrow` has no room for, so that converting rounds towards zero.
Value TruncateMantissa(Value x, DType narrow) {
  x = Widen(x);
  const int dropped = MantissaBits(x.dtype()) - MantissaBits(narrow);
  if (dropped <= 0) return x;
  const Value bits = Bitcast(x, x.dtype() == DType::kFloat64 ? DType::kUInt64 : DType::kUInt32);
  return Select(IsNan(x), x, Bitcast(bits >> dropped << dropped, x.dtype()));
}

// As TensorFlow's vector code does. That goes by way of i32, so NaN and what is beyond i32 give the
// lowest value.
Value Saturate(Value x, DType narrow) {
  const double count = 1 << (8 * ByteWidth(narrow));
  const double lowest = IsSignedInteger(narrow) ? -count / 2 : 0;
  return Convert(Clamp(Convert(x, DType::kInt32), lowest, lowest + count - 1), narrow);
}

Value LowerCast(OpContext& op) {
  const Value x = op.input(0);
  const DType to = op.output_type();
  if (IsFloat(x.dtype()) && IsInteger(to) && ByteWidth(to) < 4) return Saturate(x, to);
  const bool truncates = op.BoolAttr("Truncate") && IsFloat(x.dtype()) && IsFloat(to);
  return Convert(truncates ? TruncateMantissa(x, to) : x, to);
}

DType UnsignedOfWidth(int bytes) {
  return bytes == 1   ? DType::kUInt8
         : bytes == 2 ? DType::kUInt16
         : bytes == 4 ? DType::kUInt32
                      : DType::kUInt64;
}

// A wider element is a last axis of narrower ones, least significant first.
Value Reinterpret(Value x, DType to) {
  const int from_width = ByteWidth(x.dtype());
  const int to_width = ByteWidth(to);
  if (from_width == to_width) return Bitcast(x, to);

  const Value bits = Bitcast(x, UnsignedOfWidth(from_width));
  if (from_width > to_width) {
    Values pieces;
    for (int byte = 0; byte < from_width; byte += to_width) {
      pieces.push_back(Convert(bits >> 8 * byte, UnsignedOfWidth(to_width)));
    }
    return Bitcast(Stack(pieces, x.rank()), to);
  }
  const int count = to_width / from_width;
  Require(x.rank() > 0 && x.dim(-1) == count, "a bitcast from ", x.dtype(), " to ", to,
          " needs a last extent of ", count, ", got shape ", x.shape());
  Value joined;
  for (int i = 0; i < count; ++i) {
    const Value piece = Convert(TakeAt(bits, x.rank() - 1, i), UnsignedOfWidth(to_width));
    joined = i == 0 ? piece : joined | (piece << 8 * from_width * i);
  }
  return Bitcast(joined, to);
}

// Where either type is complex: a pair of reals.
std::vector<Operand> LowerComplexBitcast(OpContext& op) {
  const DType from = op.node().attr<DType>("T");
  const DType to = op.node().output_types[0];
  Shape shape = op.input(0).shape();
  if (ByteWidth(from) > ByteWidth(to)) shape.push_back(ByteWidth(from) / ByteWidth(to));
  if (const int count = ByteWidth(to) / ByteWidth(from); count > 1) {
    Require(!shape.empty() && shape.back() == count, "a bitcast from ", from, " to ", to,
            " needs a last extent of ", count, ", got shape ", shape);
    shape.pop_back();
  }
  const Type type = BoundaryType(to, shape);
  Value pieces = ToBoundary(op.operand(0));
  if (const int count = ByteWidth(type.dtype) / ByteWidth(pieces.dtype()); count > 1) {
    pieces = Reshape(pieces, {type.size(), count});
  }
  return {FromBoundary(Reshape(Reinterpret(pieces, type.dtype), type.shape), to)};
}

absl::Status ConcatenateStrings(const Node& /*node*/, KernelContext& context) {
  const Tensor& x = context.inputs[0];
  const Tensor& y = context.inputs[1];
  const std::optional<Shape> shape = BroadcastShapes(x.shape(), y.shape());
  if (!shape) {
    return InvalidArgument("Incompatible shapes: ", DimsToString(x.shape()), " vs. ",
                           DimsToString(y.shape()));
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(DType::kString, *shape));
  int64_t index = 0;
  for (std::string& joined : context.outputs[0].mutable_elements<std::string>()) {
    const std::string& left = x.elements<std::string>()[BroadcastSource(index, *shape, x.shape())];
    const std::string& right = y.elements<std::string>()[BroadcastSource(index, *shape, y.shape())];
    ReserveText(std::ssize(left) + std::ssize(right));
    joined = absl::StrCat(left, right);
    ++index;
  }
  return absl::OkStatus();
}

absl::Status AddVariants(const Node& /*node*/, KernelContext& context) {
  context.outputs[0] = context.inputs[0];
  for (const Tensor& term : context.inputs.subspan(1)) {
    FRIT_ASSIGN_OR_RETURN(context.outputs[0], AddValues(context.outputs[0], term));
  }
  return absl::OkStatus();
}

void AddFieldOps(OpTable& table) {
  const auto add = [](Value x, Value y) { return x + y; };
  AddBinary(table, "Add", "numeric|string", add)
      .Linear()
      .WithKernelFor(DType::kString, ConcatenateStrings);
  AddBinary(table, "AddV2", "numeric", add).Linear();
  table.Add("AddN(inputs: N * T) -> (sum: T) {N: int, T: numeric|variant}", LowerAddN)
      .Linear()
      .WithKernelFor(DType::kVariant, AddVariants);
  AddBinary(table, "Sub", "numeric", [](Value x, Value y) { return x - y; }).Linear();
  AddBinary(table, "Mul", "real", [](Value x, Value y) { return x * y; });
  AddBinary(table, "Div", "real", Divide);
  AddBinary(table, "RealDiv", "real", Divide);
  AddBinary(table, "FloorDiv", "real", FloorDivide);
  AddBinary(table, "TruncateDiv", "real", TruncateDivide);
  AddBinary(table, "Mod", "index|f32|f64", Remainder);
  AddBinary(table, "TruncateMod", "index|f32|f64", TruncateRemainder);
  AddBinary(table, "FloorMod", "real", FloorRemainder);
  AddBinary(table, "Pow", "signed|floating", Power);
  AddBinary(table, "SquaredDifference", "index|floating",
            [](Value x, Value y) { return Square(x - y); });
}

// In each, a zero hides whatever the other operand is.
void AddZeroGuardedOps(OpTable& table) {
  AddBinary(table, "DivNoNan", "floating",
            [](Value x, Value y) { return Select(Eq(y, 0), 0, x / y); });
  AddBinary(table, "MulNoNan", "floating",
            [](Value x, Value y) { return Select(Eq(y, 0), 0, x * y); });
  AddBinary(table, "Xdivy", "floating",
            [](Value x, Value y) { return Select(Eq(x, 0), x, x / y); });
  AddBinary(table, "Xlogy", "floating",
            [](Value x, Value y) { return Select(Eq(x, 0), x, x * Log(y)); });
  AddBinary(table, "Xlog1py", "floating",
            [](Value x, Value y) { return Select(Eq(x, 0), x, x * Log1p(y)); });
}

void AddBitOps(OpTable& table) {
  AddBinary(table, "BitwiseAnd", "integer", [](Value x, Value y) { return x & y; });
  AddBinary(table, "BitwiseOr", "integer", [](Value x, Value y) { return x | y; });
  AddBinary(table, "BitwiseXor", "integer", [](Value x, Value y) { return x ^ y; });
  AddBinary(table, "LeftShift", "integer", [](Value x, Value y) { return x << ShiftCount(y); });
  AddBinary(table, "RightShift", "integer", [](Value x, Value y) { return x >> ShiftCount(y); });
  AddUnary(table, "Invert", "integer", Not);
  AddUnary(
      table, "PopulationCount", "integer",
      [](Value x) { return Elementwise(Opcode::kPopCount, {x}); }, "y: u8");
}

}  // namespace

void AddArithmeticOps(OpTable& table) {
  AddFieldOps(table);
  AddZeroGuardedOps(table);
  AddBitOps(table);
  AddBinary(table, "Maximum", "real", [](Value x, Value y) { return Max(x, y); });
  AddBinary(table, "Minimum", "real", [](Value x, Value y) { return Min(x, y); });
  table
      .Add("ClipByValue(t: T, clip_value_min: T, clip_value_max: T) -> (output: T) {T: numeric}",
           LowerClipByValue)
      .Linear();
  table.Add(
      "Cast(x: SrcT) -> (y: DstT) {SrcT: plain|quantized, DstT: plain|quantized, Truncate: bool = "
      "false}",
      LowerCast);
  table
      .Add("Bitcast(input: T) -> (output: type) {T: numeric|quantized, type: numeric|quantized}",
           [](OpContext& op) { return Reinterpret(op.input(0), op.output_type()); })
      .OnComplex(LowerComplexBitcast);
}

}  // namespace frit::ops
