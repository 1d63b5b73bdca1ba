#include <array>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

#include "codegen/backends/llvm/coefficients.h"
#include "codegen/backends/llvm/math_functions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

namespace frit::math {
namespace {

using std::numbers::pi;

constexpr double kInfinite = std::numeric_limits<double>::infinity();

// The angle `quadrant` * pi/2 + `rest`. Only the quadrant's two lowest bits count.
struct Angle {
  Expr quadrant;
  Expr rest;
};

// Cody and Waite's reduction, which is accurate up to ReductionLimit.
Angle ReduceModerate(Expr x) {
  const Expr shifted = Fma(x, 2 / pi, RoundingShift(x));
  const Expr n = shifted - RoundingShift(x);
  Expr rest = x;
  for (const double part :
       x.has_fma() ? FRIT_COEFFICIENTS(x, kHalfPi) : FRIT_COEFFICIENTS(x, kHalfPiInShortParts)) {
    rest = Fma(n, -part, rest);
  }
  return {Bits(shifted), rest};
}

double ReductionLimit(Expr x) {
  if (x.has_fma()) return x.is_single() ? 0x1p16 : 0x1p30;
  return x.is_single() ? 0x1p10 : 0x1p20;
}

// 192 bits of 2/pi, from a byte offset into its table.
Expr LoadTwoOverPi(Expr offset) {
  llvm::IRBuilderBase& builder = offset.builder();
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  constexpr const char* kName = "frit_two_over_pi";
  llvm::GlobalVariable* table = module.getNamedGlobal(kName);
  if (table == nullptr) {
    llvm::Constant* bytes = llvm::ConstantDataArray::get(
        module.getContext(), llvm::ArrayRef<uint8_t>(coefficients::kTwoOverPi));
    const unsigned address_space = offset.on_gpu() ? 1 : 0;
    table = new llvm::GlobalVariable(module, bytes->getType(), /*isConstant=*/true,
                                     llvm::GlobalValue::InternalLinkage, bytes, kName, nullptr,
                                     llvm::GlobalValue::NotThreadLocal, address_space);
  }
  return offset.With(builder.CreateAlignedLoad(
      builder.getIntNTy(192), builder.CreatePtrAdd(table, offset.value()), llvm::Align(1)));
}

// Payne and Hanek's reduction of one positive f64: its mantissa times the digits of 2/pi that
// matter at its exponent, modulo four. Values below 2^10 give nonsense, harmlessly.
Angle ReduceHugeScalar(Expr x) {
  constexpr int64_t kImplicitBit = int64_t{1} << 52;
  const Expr mantissa = (Bits(x) & (kImplicitBit - 1)) | kImplicitBit;
  const Expr exponent = AtLeast(ShiftRightLogical(Bits(x), 52) & 0x7ff, 1023 + 10) - 1075;
  // The product will have two bits before its point, and 190 after.
  const Expr position = exponent + 190;
  const Expr digits = LoadTwoOverPi(coefficients::kTwoOverPiFractionBytes - (position >> 3));
  const Expr turns = ResizeUnsigned(mantissa << (position & 7), 192) * digits;

  // Read as signed, the fraction is the distance from the nearest quadrant.
  const Expr fraction = ResizeUnsigned(turns >> 62, 128);
  const Expr quadrant = ResizeSigned(turns >> 190, 64) - ResizeSigned(fraction >> 127, 64);
  constexpr int64_t kQuarterPiTimes2To63 = 0x6487ed5110b4611a;
  const Expr radians = ResizeSigned(fraction, 192) * kQuarterPiTimes2To63;
  const Expr high = SignedToFloat(ResizeSigned(radians >> 128, 64), 64);
  const Expr low = SignedToFloat(ResizeSigned(ShiftRightLogical(radians << 64, 129), 64), 64);
  return {quadrant, Fma(low, 0x1p-63, high) * 0x1p-62};
}

Expr FirstLane(Expr x) {
  if (!x.type()->isVectorTy()) return x;
  return x.With(x.builder().CreateExtractElement(x.value(), uint64_t{0}));
}

// Drops the first lane and appends `last`. Indexing by a variable would go through memory.
Expr ShiftLanes(Expr x, Expr last) {
  if (!x.type()->isVectorTy()) return last;
  std::vector<int> order(x.lanes());
  std::iota(order.begin(), order.end() - 1, 1);
  llvm::IRBuilderBase& builder = x.builder();
  return x.With(builder.CreateShuffleVector(
      builder.CreateInsertElement(x.value(), last.value(), uint64_t{0}), order));
}

// Of doubles. Loops over the lanes, since the arithmetic is too wide for vectors.
Angle ReduceHuge(Expr x) {
  llvm::IRBuilderBase& builder = x.builder();
  llvm::BasicBlock* before = builder.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(builder.getContext(), "", before->getParent());
  auto* after = llvm::BasicBlock::Create(builder.getContext(), "", before->getParent());
  const std::array<Expr, 3> initial = {x, Bits(x), x.With(builder.getInt32(x.lanes()))};
  builder.CreateBr(loop);

  builder.SetInsertPoint(loop);
  std::array<llvm::PHINode*, 3> carried{};
  for (size_t i = 0; i < carried.size(); ++i) {
    carried[i] = builder.CreatePHI(initial[i].type(), 2);
    carried[i]->addIncoming(initial[i].value(), before);
  }
  const Expr queue = x.With(carried[0]);
  const Angle lane = ReduceHugeScalar(FirstLane(queue));
  const Angle angle = {ShiftLanes(x.With(carried[1]), lane.quadrant), ShiftLanes(queue, lane.rest)};
  const Expr remaining = x.With(carried[2]) - 1;
  carried[0]->addIncoming(angle.rest.value(), loop);
  carried[1]->addIncoming(angle.quadrant.value(), loop);
  carried[2]->addIncoming(remaining.value(), loop);
  builder.CreateCondBr((remaining > 0).value(), loop, after);
  builder.SetInsertPoint(after);
  return angle;
}

// For x that is not negative. Infinity gives a rest of NaN.
Angle Reduce(Expr x) {
  llvm::IRBuilderBase& builder = x.builder();
  llvm::BasicBlock* usual = builder.GetInsertBlock();
  auto* rare = llvm::BasicBlock::Create(builder.getContext(), "", usual->getParent());
  auto* join = llvm::BasicBlock::Create(builder.getContext(), "", usual->getParent());
  const Angle moderate = ReduceModerate(x);
  const Expr is_huge = x > ReductionLimit(x);
  builder.CreateCondBr(AnyLane(is_huge).value(), rare, join,
                       llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());

  builder.SetInsertPoint(rare);
  // In doubles, most large singles are still moderate.
  Angle huge = x.is_single() ? Reduce(ResizeFloat(x, 64)) : ReduceHuge(x);
  huge = {ResizeSigned(huge.quadrant, x.width()), ResizeFloat(huge.rest, x.width())};
  const Expr quadrant = Select(is_huge, huge.quadrant, moderate.quadrant);
  const Expr rest = NanWhere(x == kInfinite, Select(is_huge, huge.rest, moderate.rest));
  rare = builder.GetInsertBlock();
  builder.CreateBr(join);

  builder.SetInsertPoint(join);
  const auto merge = [&](Expr if_usual, Expr if_rare) {
    llvm::PHINode* phi = builder.CreatePHI(if_usual.type(), 2);
    phi->addIncoming(if_usual.value(), usual);
    phi->addIncoming(if_rare.value(), rare);
    return x.With(phi);
  };
  return {merge(moderate.quadrant, quadrant), merge(moderate.rest, rest)};
}

// x + x^3 P(x^2).
Expr OddPolynomial(Expr x, std::span<const double> table) {
  const Expr square = x * x;
  return Fma(x * square, Polynomial(square, table), x);
}

Expr SinNearZero(Expr r) { return OddPolynomial(r, FRIT_COEFFICIENTS(r, kSin)); }
Expr CosNearZero(Expr r) { return Polynomial(r * r, FRIT_COEFFICIENTS(r, kCos)); }

// Moves bit `position` of `bits` to the sign's place.
Expr BitAsSign(Expr bits, int position) { return bits << (bits.width() - 1 - position); }

// Negates `x` where `bits` is negative.
Expr FlipSign(Expr x, Expr bits) {
  return FromBits(Bits(x) ^ (bits & (uint64_t{1} << (x.width() - 1))));
}

Expr SinOfAngle(Angle angle) {
  const Expr is_odd = BitAsSign(angle.quadrant, 0) < 0;
  const Expr cos = CosNearZero(angle.rest);
  return FlipSign(Select(is_odd, cos, SinNearZero(angle.rest)), BitAsSign(angle.quadrant, 1));
}

}  // namespace

Expr Sin(Expr x) {
  return CallInlined("sin", {&x, 1}, [](std::span<const Expr> arguments) {
    return FlipSign(SinOfAngle(Reduce(Abs(arguments[0]))), Bits(arguments[0]));
  });
}

Expr Cos(Expr x) {
  return CallInlined("cos", {&x, 1}, [](std::span<const Expr> arguments) {
    const Angle angle = Reduce(Abs(arguments[0]));
    return SinOfAngle({angle.quadrant + 1, angle.rest});
  });
}

Expr Tan(Expr x) {
  return CallInlined("tan", {&x, 1}, [](std::span<const Expr> arguments) {
    const Angle angle = Reduce(Abs(arguments[0]));
    const Expr sin = SinNearZero(angle.rest);
    const Expr cos = CosNearZero(angle.rest);
    const Expr odd_sign = BitAsSign(angle.quadrant, 0);
    const Expr numerator = Select(odd_sign < 0, cos, sin);
    const Expr tan = Quotient(numerator, Select(odd_sign < 0, sin, cos));
    return FlipSign(tan, odd_sign ^ Bits(arguments[0]));
  });
}

Expr Atan2(Expr y, Expr x) {
  const Expr height = Abs(y);
  const Expr run = Abs(x);
  const Expr is_steep = height > run;
  const Expr smaller = Select(is_steep, run, height);
  const Expr larger = Select(is_steep, height, run);
  // Two zeros and two infinities have no quotient, but they do have an angle.
  Expr ratio = Select(smaller == larger, 1, smaller / larger);
  ratio = Select(larger == 0, height, ratio);

  const std::span<const double> half_pi = FRIT_COEFFICIENTS(x, kHalfPi);
  Expr angle = OddPolynomial(ratio, FRIT_COEFFICIENTS(x, kAtan));
  angle = Select(is_steep, half_pi[0] - (angle - half_pi[1]), angle);
  angle = Select(SignIsSet(x), 2 * half_pi[0] - (angle - 2 * half_pi[1]), angle);
  return WithSignOf(angle, y);
}

}  // namespace frit::math
