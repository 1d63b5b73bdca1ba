#include "codegen/evaluator/element_kernel.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <type_traits>

#include "codegen/evaluator/convert.h"
#include "runtime/base/check.h"

namespace frit::ir::eval {
namespace {

using ElementLoop = ElementKernel::Loop;

// Applies a stateless function of `kArity` elements of type T. Its result is stored as R.
template <typename T, typename R, int kArity, typename Function>
void MapLoop(const LoopOperands& operands, void* result, int64_t count) {
  const auto* a = static_cast<const T*>(operands[0]);
  const auto* b = static_cast<const T*>(operands[1]);
  const auto* c = static_cast<const T*>(operands[2]);
  auto* out = static_cast<R*>(result);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (kArity == 1) out[i] = static_cast<R>(Function()(a[i]));
    if constexpr (kArity == 2) out[i] = static_cast<R>(Function()(a[i], b[i]));
    if constexpr (kArity == 3) out[i] = static_cast<R>(Function()(a[i], b[i], c[i]));
  }
}

template <typename T, int kArity, typename R = T, typename Function>
ElementLoop Map(Function /*unused*/) {
  return MapLoop<T, R, kArity, Function>;
}

template <typename Word>
void SelectLoop(const LoopOperands& operands, void* result, int64_t count) {
  using Aliasing [[gnu::may_alias]] = Word;
  const auto* condition = static_cast<const uint8_t*>(operands[0]);
  const auto* a = static_cast<const Aliasing*>(operands[1]);
  const auto* b = static_cast<const Aliasing*>(operands[2]);
  for (int64_t i = 0; i < count; ++i) {
    const Word if_true = a[i];
    const Word if_false = b[i];
    static_cast<Aliasing*>(result)[i] = condition[i] != 0 ? if_true : if_false;
  }
}

ElementLoop FindSelectLoop(int width) {
  switch (width) {
    case 1: return SelectLoop<uint8_t>;
    case 2: return SelectLoop<uint16_t>;
    case 4: return SelectLoop<uint32_t>;
    default: return SelectLoop<uint64_t>;
  }
}

// NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself.
constexpr auto kMin = [](auto a, auto b) { return a < b || a != a ? a : b; };
constexpr auto kMax = [](auto a, auto b) { return a > b || a != a ? a : b; };
// NOLINTEND(misc-redundant-expression)

template <typename T>
ElementLoop FindOrderLoop(Opcode opcode) {
  switch (opcode) {
    case Opcode::kMin: return Map<T, 2>(kMin);
    case Opcode::kMax: return Map<T, 2>(kMax);
    case Opcode::kEq: return Map<T, 2, bool>(std::equal_to());
    case Opcode::kNe: return Map<T, 2, bool>(std::not_equal_to());
    case Opcode::kLt: return Map<T, 2, bool>(std::less());
    case Opcode::kLe: return Map<T, 2, bool>(std::less_equal());
    default: FRIT_UNREACHABLE();
  }
}

template <typename F>
F Logistic(F x) {
  // The exponential of a negative number cannot overflow.
  const F e = std::exp(-std::abs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

template <typename T>
ElementLoop FindFloatLoop(Opcode opcode) {
  switch (opcode) {
    case Opcode::kNeg: return Map<T, 1>(std::negate());
    case Opcode::kAbs: return Map<T, 1>([](auto x) { return std::abs(x); });
    case Opcode::kFloor: return Map<T, 1>([](auto x) { return std::floor(x); });
    case Opcode::kCeil: return Map<T, 1>([](auto x) { return std::ceil(x); });
    case Opcode::kRound: return Map<T, 1>([](auto x) { return std::nearbyint(x); });
    case Opcode::kSqrt: return Map<T, 1>([](auto x) { return std::sqrt(x); });
    case Opcode::kRsqrt: return Map<T, 1>([](auto x) { return 1 / std::sqrt(x); });
    case Opcode::kExp: return Map<T, 1>([](auto x) { return std::exp(x); });
    case Opcode::kExpm1: return Map<T, 1>([](auto x) { return std::expm1(x); });
    case Opcode::kLog: return Map<T, 1>([](auto x) { return std::log(x); });
    case Opcode::kLog1p: return Map<T, 1>([](auto x) { return std::log1p(x); });
    case Opcode::kTanh: return Map<T, 1>([](auto x) { return std::tanh(x); });
    case Opcode::kLogistic: return Map<T, 1>([](auto x) { return Logistic(x); });
    case Opcode::kErf: return Map<T, 1>([](auto x) { return std::erf(x); });
    case Opcode::kErfc: return Map<T, 1>([](auto x) { return std::erfc(x); });
    case Opcode::kSin: return Map<T, 1>([](auto x) { return std::sin(x); });
    case Opcode::kCos: return Map<T, 1>([](auto x) { return std::cos(x); });
    case Opcode::kTan: return Map<T, 1>([](auto x) { return std::tan(x); });
    case Opcode::kAdd: return Map<T, 2>(std::plus());
    case Opcode::kSub: return Map<T, 2>(std::minus());
    case Opcode::kMul: return Map<T, 2>(std::multiplies());
    case Opcode::kDiv: return Map<T, 2>(std::divides());
    case Opcode::kRem: return Map<T, 2>([](auto a, auto b) { return std::fmod(a, b); });
    case Opcode::kPow: return Map<T, 2>([](auto a, auto b) { return std::pow(a, b); });
    case Opcode::kAtan2: return Map<T, 2>([](auto y, auto x) { return std::atan2(y, x); });
    case Opcode::kFma: return Map<T, 3>([](auto a, auto b, auto c) { return std::fma(a, b, c); });
    default: return FindOrderLoop<T>(opcode);
  }
}

// The opcodes that do not depend on signedness, computed in unsigned types because those wrap.
// Adding 0U keeps narrow operands from being promoted to int. Null for the other opcodes.
template <typename U>
ElementLoop FindWrappingLoop(Opcode opcode) {
  switch (opcode) {
    case Opcode::kNeg: return Map<U, 1>([](U x) { return 0U - x; });
    case Opcode::kNot: return Map<U, 1>(std::bit_not());
    case Opcode::kPopCount: return Map<U, 1>([](U x) { return std::popcount(x); });
    case Opcode::kAdd: return Map<U, 2>(std::plus());
    case Opcode::kSub: return Map<U, 2>(std::minus());
    case Opcode::kMul: return Map<U, 2>([](U a, U b) { return (a + 0U) * b; });
    case Opcode::kPow:
      return Map<U, 2>([](U base, U exponent) {
        U result = 1;
        for (; exponent != 0; exponent >>= 1, base *= base + 0U) {
          if (exponent % 2 != 0) result *= base + 0U;
        }
        return result;
      });
    case Opcode::kAnd: return Map<U, 2>(std::bit_and());
    case Opcode::kOr: return Map<U, 2>(std::bit_or());
    case Opcode::kXor: return Map<U, 2>(std::bit_xor());
    case Opcode::kShiftLeft:
      return Map<U, 2>([](U a, U b) { return (a + 0U) << b % (8 * sizeof(U)); });
    case Opcode::kEq: return Map<U, 2, bool>(std::equal_to());
    case Opcode::kNe: return Map<U, 2, bool>(std::not_equal_to());
    default: return nullptr;
  }
}

template <typename T>
T WrappingNegate(T x) {
  return static_cast<T>(0U - static_cast<std::make_unsigned_t<T>>(x));
}

template <typename T>
bool IsMinusOne(T x) {
  return std::is_signed_v<T> && x == static_cast<T>(-1);
}

template <typename T>
ElementLoop FindIntegerLoop(Opcode opcode) {
  using U = std::make_unsigned_t<T>;
  if (const ElementLoop loop = FindWrappingLoop<U>(opcode)) return loop;
  switch (opcode) {
    case Opcode::kAbs:
      return Map<T, 1>([](T x) { return std::is_unsigned_v<T> || x > 0 ? x : WrappingNegate(x); });
    case Opcode::kDiv:
      return Map<T, 2>([](T a, T b) {
        return b == 0 ? 0 : IsMinusOne(b) ? WrappingNegate(a) : a / b;
      });
    case Opcode::kRem:
      return Map<T, 2>([](T a, T b) { return b == 0 || IsMinusOne(b) ? 0 : a % b; });
    case Opcode::kShiftRight:
      return Map<T, 2>([](T a, T b) { return a >> static_cast<U>(b) % (8 * sizeof(T)); });
    default: return FindOrderLoop<T>(opcode);
  }
}

ElementLoop FindLoop(Opcode opcode, DType dtype) {
  if (opcode == Opcode::kSelect) return FindSelectLoop(ByteWidth(dtype));
  switch (dtype) {
    case DType::kBool:
      return opcode == Opcode::kNot ? Map<uint8_t, 1>(std::logical_not())
                                    : FindWrappingLoop<uint8_t>(opcode);
    case DType::kInt8: return FindIntegerLoop<int8_t>(opcode);
    case DType::kInt16: return FindIntegerLoop<int16_t>(opcode);
    case DType::kInt32: return FindIntegerLoop<int32_t>(opcode);
    case DType::kInt64: return FindIntegerLoop<int64_t>(opcode);
    case DType::kUInt8: return FindIntegerLoop<uint8_t>(opcode);
    case DType::kUInt16: return FindIntegerLoop<uint16_t>(opcode);
    case DType::kUInt32: return FindIntegerLoop<uint32_t>(opcode);
    case DType::kUInt64: return FindIntegerLoop<uint64_t>(opcode);
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32: return FindFloatLoop<float>(opcode);
    case DType::kFloat64: return FindFloatLoop<double>(opcode);
    default: FRIT_UNREACHABLE();
  }
}

}  // namespace

ElementKernel::ElementKernel(Opcode opcode, DType dtype)
    : loop_(FindLoop(opcode, dtype)),
      dtype_(dtype),
      widens_(IsFloat(dtype) && ByteWidth(dtype) == 2 && opcode != Opcode::kSelect),
      compares_(IsComparison(opcode)) {}

void ElementKernel::RunWidened(const LoopOperands& operands, void* result, int64_t count) const {
  constexpr int64_t kBlock = 256;
  float wide[3][kBlock];
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t n = std::min(kBlock, count - done);
    for (size_t i = 0; i < operands.size() && operands[i] != nullptr; ++i) {
      const uint16_t* narrow = static_cast<const uint16_t*>(operands[i]) + done;
      ConvertElements(dtype_, narrow, DType::kFloat32, wide[i], n);
    }
    if (compares_) {
      loop_({wide[0], wide[1]}, static_cast<bool*>(result) + done, n);
    } else {
      loop_({wide[0], wide[1], wide[2]}, wide[0], n);
      ConvertElements(DType::kFloat32, wide[0], dtype_, static_cast<uint16_t*>(result) + done, n);
    }
  }
}

}  // namespace frit::ir::eval
