#include "codegen/backends/llvm/elementwise.h"

#include <vector>

#include "codegen/backends/llvm/conversions.h"
#include "codegen/backends/llvm/math_functions.h"
#include "llvm/IR/IRBuilder.h"
#include "runtime/base/check.h"

namespace frit {
namespace {

using ir::Opcode;
using math::Expr;

Expr EmitFloat(Opcode opcode, std::span<const Expr> x) {
  // clang-format off
  switch (opcode) {
    case Opcode::kNeg: return -x[0];
    case Opcode::kAbs: return Abs(x[0]);
    case Opcode::kFloor: return Floor(x[0]);
    case Opcode::kCeil: return Ceil(x[0]);
    case Opcode::kRound: return RoundToEven(x[0]);
    case Opcode::kSqrt: return Sqrt(x[0]);
    case Opcode::kRsqrt: return Rsqrt(x[0]);
    case Opcode::kExp: return Exp(x[0]);
    case Opcode::kExpm1: return Expm1(x[0]);
    case Opcode::kLog: return Log(x[0]);
    case Opcode::kLog1p: return Log1p(x[0]);
    case Opcode::kTanh: return Tanh(x[0]);
    case Opcode::kLogistic: return Logistic(x[0]);
    case Opcode::kErf: return Erf(x[0]);
    case Opcode::kErfc: return Erfc(x[0]);
    case Opcode::kSin: return Sin(x[0]);
    case Opcode::kCos: return Cos(x[0]);
    case Opcode::kTan: return Tan(x[0]);
    case Opcode::kAdd: return x[0] + x[1];
    case Opcode::kSub: return x[0] - x[1];
    case Opcode::kMul: return x[0] * x[1];
    case Opcode::kDiv: return x[0] / x[1];
    case Opcode::kRem: return Fmod(x[0], x[1]);
    case Opcode::kPow: return Pow(x[0], x[1]);
    case Opcode::kAtan2: return Atan2(x[0], x[1]);
    case Opcode::kMin: return Minimum(x[0], x[1]);
    case Opcode::kMax: return Maximum(x[0], x[1]);
    case Opcode::kEq: return x[0] == x[1];
    case Opcode::kNe: return x[0] != x[1];
    case Opcode::kLt: return x[0] < x[1];
    case Opcode::kLe: return x[0] <= x[1];
    case Opcode::kFma: return Fma(x[0], x[1], x[2]);
    default: FRIT_UNREACHABLE();
  }
  // clang-format on
}

Expr EmitNarrowFloat(Opcode opcode, DType dtype, std::vector<Expr> x) {
  if (opcode == Opcode::kNeg) return x[0] ^ 0x8000;
  if (opcode == Opcode::kAbs) return x[0] & 0x7fff;
  for (Expr& operand : x) operand = Convert(operand, dtype, DType::kFloat32);
  const Expr result = EmitFloat(opcode, x);
  return ir::IsComparison(opcode) ? result : Convert(result, DType::kFloat32, dtype);
}

Expr DivideLaneByLane(Expr a, Expr b, bool is_signed) {
  return a.With(is_signed ? a.builder().CreateSDiv(a.value(), b.value())
                          : a.builder().CreateUDiv(a.value(), b.value()));
}

// Of at most 32 bits. Floats with twice the bits give the same quotients.
Expr DivideAsFloats(Expr a, Expr b, bool is_signed) {
  using llvm::Instruction;
  llvm::IRBuilderBase& builder = a.builder();
  llvm::Type* real = a.FloatType(a.width() == 32 ? 64 : 32);
  const auto widen = is_signed ? Instruction::SIToFP : Instruction::UIToFP;
  const auto narrow = is_signed ? Instruction::FPToSI : Instruction::FPToUI;
  const Expr dividend = a.With(builder.CreateCast(widen, a.value(), real));
  const Expr quotient = dividend / a.With(builder.CreateCast(widen, b.value(), real));
  return a.With(builder.CreateCast(narrow, quotient.value(), a.type()));
}

// Most integers of 64 bits are indices, which would fit in 32.
Expr DivideLongs(Expr a, Expr b, bool is_signed) {
  llvm::IRBuilderBase& builder = a.builder();
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  const auto block = [&] { return llvm::BasicBlock::Create(builder.getContext(), "", function); };
  llvm::BasicBlock* narrow = block();
  llvm::BasicBlock* wide = block();
  llvm::BasicBlock* join = block();
  const int64_t shift = is_signed ? int64_t{1} << 31 : 0;
  builder.CreateCondBr(AnyLane(ShiftRightLogical((a + shift) | (b + shift), 32) != 0).value(), wide,
                       narrow);

  builder.SetInsertPoint(narrow);
  const Expr quick = DivideAsFloats(ResizeSigned(a, 32), ResizeSigned(b, 32), is_signed);
  const Expr if_narrow = is_signed ? ResizeSigned(quick, 64) : ResizeUnsigned(quick, 64);
  builder.CreateBr(join);
  builder.SetInsertPoint(wide);
  const Expr if_wide = DivideLaneByLane(a, b, is_signed);
  builder.CreateBr(join);

  builder.SetInsertPoint(join);
  llvm::PHINode* quotient = builder.CreatePHI(a.type(), 2);
  quotient->addIncoming(if_narrow.value(), narrow);
  quotient->addIncoming(if_wide.value(), wide);
  return a.With(quotient);
}

// The divisor is not zero, and the quotient does not overflow. No CPU divides vectors of integers,
// but LLVM turns division by a constant into multiplication.
Expr DivideSafely(Expr a, Expr b, bool is_signed) {
  if (a.lanes() == 1 || a.on_gpu() || llvm::isa<llvm::Constant>(b.value()))
    return DivideLaneByLane(a, b, is_signed);
  if (a.width() <= 32) return DivideAsFloats(a, b, is_signed);
  return CallInlined(is_signed ? "sdiv" : "udiv", std::array{a, b},
                     [&](std::span<const Expr> x) { return DivideLongs(x[0], x[1], is_signed); });
}

Expr EmitIntegerDivision(Opcode opcode, Expr a, Expr b, bool is_signed) {
  // The divisors that can trap are replaced by one.
  const Expr is_special = is_signed ? (b == 0) | (b == -1) : b == 0;
  const Expr divisor = Select(is_special, 1, b);
  const Expr quotient = DivideSafely(a, divisor, is_signed);
  if (opcode == Opcode::kRem) return a - quotient * divisor;
  // Multiplying by 0 or -1 gives what dividing by it should.
  return Select(is_special, a * b, quotient);
}

// By squaring, for as long as some lane has bits of its exponent left.
Expr EmitIntegerPower(Expr base, Expr exponent) {
  llvm::IRBuilderBase& builder = base.builder();
  llvm::BasicBlock* before = builder.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(builder.getContext(), "", before->getParent());
  auto* after = llvm::BasicBlock::Create(builder.getContext(), "", before->getParent());
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  const auto carry = [&](llvm::Value* initial) {
    llvm::PHINode* phi = builder.CreatePHI(initial->getType(), 2);
    phi->addIncoming(initial, before);
    return base.With(phi);
  };
  const Expr square = carry(base.value());
  const Expr bits = carry(exponent.value());
  const Expr product = carry(llvm::ConstantInt::get(base.type(), 1));
  const auto pass_on = [&](Expr carried, Expr next) {
    llvm::cast<llvm::PHINode>(carried.value())->addIncoming(next.value(), loop);
    return next;
  };
  const Expr result = pass_on(product, Select((bits & 1) != 0, product * square, product));
  pass_on(square, square * square);
  builder.CreateCondBr(AnyLane(pass_on(bits, ShiftRightLogical(bits, 1)) != 0).value(), loop,
                       after);
  builder.SetInsertPoint(after);
  return result;
}

// Bool counts as an unsigned integer of one bit.
Expr EmitInteger(Opcode opcode, bool is_signed, std::span<const Expr> x) {
  llvm::IRBuilderBase& builder = x[0].builder();
  const auto call = [&](llvm::Intrinsic::ID intrinsic) {
    return x[0].With(builder.CreateBinaryIntrinsic(intrinsic, x[0].value(), x[1].value()));
  };
  const auto compare = [&](llvm::CmpInst::Predicate predicate) {
    return x[0].With(builder.CreateICmp(predicate, x[0].value(), x[1].value()));
  };
  const auto count = [&] { return x[1] & (x[1].width() - 1); };
  // clang-format off
  switch (opcode) {
    case Opcode::kNeg: return -x[0];
    case Opcode::kAbs: return is_signed ? AtLeast(x[0], -x[0]) : x[0];
    case Opcode::kNot: return ~x[0];
    case Opcode::kPopCount:
      return x[0].With(builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, x[0].value()));
    case Opcode::kFloor:
    case Opcode::kCeil:
    case Opcode::kRound: return x[0];
    case Opcode::kAdd: return x[0] + x[1];
    case Opcode::kSub: return x[0] - x[1];
    case Opcode::kMul: return x[0] * x[1];
    case Opcode::kDiv:
    case Opcode::kRem: return EmitIntegerDivision(opcode, x[0], x[1], is_signed);
    case Opcode::kPow: return EmitIntegerPower(x[0], x[1]);
    case Opcode::kMin: return call(is_signed ? llvm::Intrinsic::smin : llvm::Intrinsic::umin);
    case Opcode::kMax: return call(is_signed ? llvm::Intrinsic::smax : llvm::Intrinsic::umax);
    case Opcode::kAnd: return x[0] & x[1];
    case Opcode::kOr: return x[0] | x[1];
    case Opcode::kXor: return x[0] ^ x[1];
    case Opcode::kShiftLeft: return x[0] << count();
    case Opcode::kShiftRight: return is_signed ? x[0] >> count() : ShiftRightLogical(x[0], count());
    case Opcode::kEq: return x[0] == x[1];
    case Opcode::kNe: return x[0] != x[1];
    case Opcode::kLt: return is_signed ? x[0] < x[1] : compare(llvm::CmpInst::ICMP_ULT);
    case Opcode::kLe: return is_signed ? x[0] <= x[1] : compare(llvm::CmpInst::ICMP_ULE);
    case Opcode::kFma: return x[0] * x[1] + x[2];
    default: FRIT_UNREACHABLE();
  }
  // clang-format on
}

}  // namespace

llvm::Type* ElementwiseEmitter::RegisterType(DType dtype, int lanes) const {
  llvm::Type* scalar = builder_.getIntNTy(dtype == DType::kBool ? 1 : 8 * ByteWidth(dtype));
  if (dtype == DType::kFloat32) scalar = builder_.getFloatTy();
  if (dtype == DType::kFloat64) scalar = builder_.getDoubleTy();
  return lanes == 1 ? scalar : llvm::FixedVectorType::get(scalar, lanes);
}

llvm::Type* ElementwiseEmitter::MemoryType(DType dtype, int lanes) const {
  return RegisterType(dtype == DType::kBool ? DType::kUInt8 : dtype, lanes);
}

llvm::Value* ElementwiseEmitter::FromMemory(llvm::Value* value, DType dtype) {
  return dtype == DType::kBool ? builder_.CreateIsNotNull(value) : value;
}

llvm::Value* ElementwiseEmitter::ToMemory(llvm::Value* value, DType dtype) {
  return dtype == DType::kBool ? ResizeUnsigned(Expr(builder_, target_, value), 8).value() : value;
}

llvm::Value* ElementwiseEmitter::Emit(Opcode opcode, DType result_type, DType operand_type,
                                      std::span<llvm::Value* const> operands) {
  std::vector<Expr> x;
  for (llvm::Value* operand : operands) x.emplace_back(builder_, target_, operand);
  if (opcode == Opcode::kSelect) return Select(x[0], x[1], x[2]).value();
  if (opcode == Opcode::kConvert) return Convert(x[0], operand_type, result_type).value();
  if (opcode == Opcode::kBitcast) {
    llvm::Type* type = MemoryType(result_type, x[0].lanes());
    return FromMemory(builder_.CreateBitCast(ToMemory(operands[0], operand_type), type),
                      result_type);
  }
  if (math::IsNarrowFloat(operand_type)) {
    return EmitNarrowFloat(opcode, operand_type, std::move(x)).value();
  }
  if (IsFloat(operand_type)) return EmitFloat(opcode, x).value();
  return EmitInteger(opcode, IsSignedInteger(operand_type), x).value();
}

}  // namespace frit
