#include "codegen/analysis/coded_values.h"

#include <array>
#include <cmath>

#include "codegen/analysis/patterns.h"

namespace frit::ir {
namespace {

bool OnlyRearranges(Value x) {
  return (x.opcode() >= Opcode::kReshape && x.opcode() <= Opcode::kSlice) ||
         x.opcode() == Opcode::kCopy;
}

// The scalar or the vector along `axis` that `x` repeats.
Value RepeatedPart(Value x, int axis) {
  if (x.opcode() != Opcode::kBroadcast) return {};
  const Value part = x.operand(0);
  if (part.size() == 1) return Reshape(part, {});
  return x->attrs<AxesAttrs>().axes == Dims{axis} ? part : Value();
}

void Apply(Opcode opcode, Value by, CodedValue& coded) {
  auto& [codes, scale, shift] = coded;
  if (opcode == Opcode::kAdd || opcode == Opcode::kSub) {
    const Value term = opcode == Opcode::kSub ? -by : by;
    shift = shift ? shift + term : term;
    return;
  }
  scale = Elementwise(opcode, {scale ? Term(scale) : Term(1.0), by});
  if (shift) shift = Elementwise(opcode, {shift, by});
}

std::optional<CodedValue> Transformed(Value x, int axis) {
  const bool is_fma = x.opcode() == Opcode::kFma;
  const Opcode opcode = is_fma ? Opcode::kMul : x.opcode();
  const bool commutes = opcode == Opcode::kAdd || opcode == Opcode::kMul;
  const int side = commutes && RepeatedPart(x.operand(0), axis) ? 1 : 0;
  const Value by = RepeatedPart(x.operand(1 - side), axis);
  const Value addend = is_fma ? RepeatedPart(x.operand(2), axis) : Value();
  if (!by || (is_fma && !addend)) return std::nullopt;
  std::optional<CodedValue> coded = FindCodes(x.operand(side), axis);
  if (coded) Apply(opcode, by, *coded);
  if (coded && is_fma) Apply(Opcode::kAdd, addend, *coded);
  return coded;
}

}  // namespace

bool IsCode(DType dtype) {
  return dtype == DType::kInt8 || dtype == DType::kUInt8 || dtype == DType::kFloat16 ||
         dtype == DType::kBFloat16;
}

CodedValue CodedValue::As(DType dtype, DType wide) const {
  if (dtype == codes.dtype() || ByteWidth(dtype) > 1) return {Convert(codes, dtype), scale, shift};
  constexpr double kSignBit = 128;
  const Value flipped = Bitcast(Bitcast(codes, DType::kUInt8) ^ kSignBit, dtype);
  Value more = Scalar(codes.function(), wide, dtype == DType::kInt8 ? kSignBit : -kSignBit);
  if (scale) more = more * scale;
  return {flipped, scale, shift ? shift + more : more};
}

std::optional<CodedValue> FindCodes(Value x, int axis) {
  const Opcode opcode = x.opcode();
  if (opcode == Opcode::kConvert) {
    const Value source = x.operand(0);
    if (IsFloat(source.dtype()) && !IsFloat(x.dtype())) return std::nullopt;
    if (IsCode(source.dtype())) return CodedValue{source};
    if (source.dtype() != DType::kInt32) return std::nullopt;
    // Bytes less their zero point, as integers, before they are scaled.
    std::optional<CodedValue> coded = FindCodes(source, axis);
    if (!coded || coded->scale) return std::nullopt;
    if (coded->shift) coded->shift = Convert(coded->shift, x.dtype());
    return coded;
  }
  if (opcode == Opcode::kAdd || opcode == Opcode::kSub || opcode == Opcode::kMul ||
      opcode == Opcode::kFma || (opcode == Opcode::kDiv && IsFloat(x.dtype()))) {
    return Transformed(x, axis);
  }
  const bool pads_with_zeros = opcode == Opcode::kPad && IsSplatOf(x.operand(1), 0);
  if (!pads_with_zeros && !OnlyRearranges(x)) return std::nullopt;
  std::optional<CodedValue> coded = FindCodes(x.operand(0));
  if (!coded || (pads_with_zeros && !coded->IsPlain())) return std::nullopt;
  std::vector<Value> operands = {coded->codes};
  if (pads_with_zeros) operands.push_back(Scalar(x.function(), coded->codes.dtype(), 0));
  coded->codes =
      Emit(x.function(), opcode, {coded->codes.dtype(), x.shape()}, operands, x->attributes);
  return coded;
}

bool IsWithin(Value codes, double bound) {
  while (OnlyRearranges(codes)) codes = codes.operand(0);
  if (codes.opcode() != Opcode::kConvert) return false;
  Value x = codes.operand(0);
  for (const Opcode clamp : {Opcode::kMin, Opcode::kMax}) {
    const ConstantAttrs* limit = x.opcode() == clamp ? SplatOf(x.operand(1)) : nullptr;
    if (limit == nullptr || !limit->traced.empty() || std::abs(limit->sample.DoubleAt(0)) > bound)
      return false;
    x = x.operand(0);
  }
  return true;
}

}  // namespace frit::ir
