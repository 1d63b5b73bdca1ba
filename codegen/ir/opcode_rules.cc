#include "codegen/ir/opcode_rules.h"

namespace frit::ir {

bool AcceptsOperandCount(Opcode opcode, size_t count) {
  if (opcode < Opcode::kNeg || opcode == Opcode::kArgument) return count == 0;
  if (IsStatement(opcode)) return true;
  if (opcode <= Opcode::kBitcast) return count == 1;
  if (opcode <= Opcode::kLe) return count == 2;
  switch (opcode) {
    case Opcode::kSelect:
    case Opcode::kFma:
    case Opcode::kScatter: return count == 3;
    case Opcode::kPad:
    case Opcode::kGather:
    case Opcode::kDot:
    case Opcode::kConv:
    case Opcode::kConvInputGrad:
    case Opcode::kConvFilterGrad:
    case Opcode::kTileTransform: return count == 2;
    case Opcode::kWinogradConv: return count == 4;
    case Opcode::kConcat:
    case Opcode::kDynamicSlice:
    case Opcode::kCheck: return count >= 1;
    case Opcode::kDynamicUpdateSlice: return count >= 2;
    default: return count == 1;
  }
}

bool TypeIsImplied(Opcode opcode) {
  switch (opcode) {
    case Opcode::kParameter:
    case Opcode::kArgument:
    case Opcode::kResult:
    case Opcode::kConstant:
    case Opcode::kIota:
    case Opcode::kConvert:
    case Opcode::kBitcast:
    case Opcode::kBroadcast:
    case Opcode::kReshape:
    case Opcode::kRestride:
    case Opcode::kSlice:
    case Opcode::kDynamicSlice:
    case Opcode::kLargest:
    case Opcode::kSortRows:
    case Opcode::kDot:
    case Opcode::kConvInputGrad:
    case Opcode::kConvFilterGrad: return false;
    default: return true;
  }
}

bool AcceptsDType(Opcode opcode, DType dtype) {
  if (opcode >= Opcode::kFloor && opcode <= Opcode::kTan) return IsFloat(dtype);
  switch (opcode) {
    case Opcode::kPow: return IsFloat(dtype) || IsInteger(dtype);
    case Opcode::kAtan2:
    case Opcode::kFma: return IsFloat(dtype);
    case Opcode::kNot:
    case Opcode::kAnd:
    case Opcode::kOr:
    case Opcode::kXor: return dtype == DType::kBool || IsInteger(dtype);
    case Opcode::kPopCount:
    case Opcode::kShiftLeft:
    case Opcode::kShiftRight: return IsInteger(dtype);
    case Opcode::kConvert:
    case Opcode::kEq:
    case Opcode::kNe:
    case Opcode::kSelect: return dtype == DType::kBool || IsNumber(dtype);
    default: return IsNumber(dtype);
  }
}

}  // namespace frit::ir
