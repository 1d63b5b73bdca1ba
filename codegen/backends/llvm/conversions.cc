#include "codegen/backends/llvm/conversions.h"

#include <cmath>

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Operator.h"

namespace frit::math {
namespace {

// Without these, LLVM would call its run-time library.
bool HasFloat16Conversions(Expr x) { return !x.on_x86() || x.target().HasFeature("f16c"); }

// Hides the half type from LLVM, which would turn neighbouring operations into half-precision
// instructions that flush the denormals of f16 along with those of f32.
Expr ConvertOnGpu(Expr x, llvm::Type* result, const char* ptx, const char* constraints) {
  return PerLane(x, [&](llvm::Value* element) {
    auto* type = llvm::FunctionType::get(result, {element->getType()}, false);
    llvm::CallInst* call = x.builder().CreateCall(
        llvm::InlineAsm::get(type, ptx, constraints, /*hasSideEffects=*/false), {element});
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);
    return call;
  });
}

Expr WidenFloat16(Expr bits) {
  if (bits.on_gpu()) {
    return ConvertOnGpu(bits, bits.builder().getFloatTy(), "cvt.f32.f16 $0, $1;", "=f,h");
  }
  if (HasFloat16Conversions(bits)) return ResizeFloat(FromBits(bits), 32);
  const Expr wide = ResizeUnsigned(bits, 32);
  const Expr magnitude = wide & 0x7fff;
  const Expr rebiased = (magnitude << 13) + ((127 - 15) << 23);
  const Expr normal = FromBits(Select(magnitude < 0x7c00, rebiased, rebiased | 0x7f800000));
  const Expr denormal = SignedToFloat(magnitude, 32) * 0x1p-24;
  return WithSignOf(Select(magnitude < 0x400, denormal, normal), FromBits(wide << 16));
}

// Drops `count` low bits, rounding to nearest and ties to even.
Expr RoundOffBits(Expr bits, int count) {
  const Expr lowest_kept = ShiftRightLogical(bits, count) & 1;
  return ShiftRightLogical(bits + ((1 << (count - 1)) - 1) + lowest_kept, count);
}

Expr NarrowToFloat16(Expr x) {
  if (x.on_gpu())
    return ConvertOnGpu(x, x.builder().getInt16Ty(), "cvt.rn.f16.f32 $0, $1;", "=h,f");
  if (HasFloat16Conversions(x)) return Bits(ResizeFloat(x, 16));
  const Expr magnitude = AtMost(Abs(x), 0x1p16);
  const Expr normal = RoundOffBits(Bits(magnitude) - ((127 - 15) << 23), 13);
  // Next to one half, floats are as far apart as the denormals of f16.
  const Expr denormal = Bits(magnitude + 0.5) & 0x7ff;
  const Expr narrow = Select(IsNan(x), 0x7e00, Select(magnitude < 0x1p-14, denormal, normal));
  return ResizeUnsigned(narrow | ((Bits(x) >> 16) & 0x8000), 16);
}

Expr NarrowToBFloat16(Expr x) {
  if (x.on_gpu()) {
    llvm::Type* type = x.type()->getWithNewType(x.builder().getBFloatTy());
    return Bits(x.With(x.builder().CreateFPTrunc(x.value(), type)));
  }
  const Expr quiet_nan = ShiftRightLogical(Bits(x), 16) | 0x40;
  return ResizeUnsigned(Select(IsNan(x), quiet_nan, RoundOffBits(Bits(x), 16)), 16);
}

// Truncates, giving the lowest integer when out of range or NaN.
Expr TruncateToSigned(Expr x, int width) {
  const Expr truncated = x.With(x.builder().CreateFPToSI(x.value(), x.IntegerType(width)));
  return Select(Abs(x) < std::ldexp(1.0, width - 1), truncated, uint64_t{1} << (width - 1));
}

Expr FloatToInteger(Expr x, DType to) {
  if (to == DType::kUInt64) {
    const Expr upper_half = TruncateToSigned(x - 0x1p63, 64) | (uint64_t{1} << 63);
    return Select(x >= 0x1p63, upper_half, TruncateToSigned(x, 64));
  }
  const bool is_wide = to == DType::kInt64 || to == DType::kUInt32;
  return ResizeSigned(TruncateToSigned(x, is_wide ? 64 : 32), 8 * ByteWidth(to));
}

// Of a product whose upper half is wanted too, LLVM would keep the lanes wide and then pack them.
Expr Truncate(Expr x, int width) {
  const auto* product = llvm::dyn_cast<llvm::MulOperator>(x.value());
  if (product == nullptr) return ResizeUnsigned(x, width);
  const auto factor = [&](int i) { return ResizeUnsigned(x.With(product->getOperand(i)), width); };
  return factor(0) * factor(1);
}

Expr IntegerToFloat(Expr x, DType from, int width) {
  if (from == DType::kBool)
    return Select(x, x.With(llvm::ConstantFP::get(x.FloatType(width), 1)), 0);
  if (IsSignedInteger(from)) return SignedToFloat(x, width);
  return x.With(x.builder().CreateUIToFP(x.value(), x.FloatType(width)));
}

}  // namespace

Expr Convert(Expr x, DType from, DType to) {
  constexpr DType kSingle = DType::kFloat32;
  if (from == to) return x;
  if (from == DType::kFloat16) return Convert(WidenFloat16(x), kSingle, to);
  if (from == DType::kBFloat16) return Convert(FromBits(ResizeUnsigned(x, 32) << 16), kSingle, to);
  if (to == DType::kFloat16) return NarrowToFloat16(Convert(x, from, kSingle));
  if (to == DType::kBFloat16) return NarrowToBFloat16(Convert(x, from, kSingle));
  if (to == DType::kBool) return x != 0;

  const int width = 8 * ByteWidth(to);
  if (IsFloat(from)) return IsFloat(to) ? ResizeFloat(x, width) : FloatToInteger(x, to);
  if (IsFloat(to)) return IntegerToFloat(x, from, width);
  if (width < x.width()) return Truncate(x, width);
  return IsSignedInteger(from) ? ResizeSigned(x, width) : ResizeUnsigned(x, width);
}

}  // namespace frit::math
