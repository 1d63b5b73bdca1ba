#include "codegen/evaluator/convert.h"

#include <algorithm>
#include <limits>

#include "runtime/tensor/tensor.h"

namespace frit::ir::eval {
namespace {

// Conversions pass through one of four types that hold the source exactly, which takes a third of
// the code that a loop for each pair would.
template <typename T>
using Carrier = std::conditional_t<
    std::is_class_v<T>, float,
    std::conditional_t<std::is_floating_point_v<T> || sizeof(T) == 8, T, int64_t>>;

template <typename Integer, typename Float>
Integer Truncate(Float x) {
  if constexpr (std::is_same_v<Integer, uint64_t>) {
    if (x >= Float{0x1p63} && x < Float{0x1p64}) return static_cast<uint64_t>(x);
  }
  using Register = std::conditional_t<sizeof(Integer) == 8 || std::is_same_v<Integer, uint32_t>,
                                      int64_t, int32_t>;
  constexpr Register kLowest = std::numeric_limits<Register>::min();
  const bool fits = x > static_cast<Float>(kLowest) && x < -static_cast<Float>(kLowest);
  return static_cast<Integer>(fits ? static_cast<Register>(x) : kLowest);
}

template <typename To, typename From>
To ConvertElement(From x) {
  if constexpr (std::is_same_v<To, bool>) {
    return x != 0;
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return Truncate<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

template <typename From>
[[gnu::noinline]] void ConvertCarried(const From* source, DType to, void* result, int64_t count) {
  VisitPlainType(to, [&]<typename To>(std::type_identity<To>) {
    if constexpr (!IsComplex(kDTypeOf<To>)) {
      for (int64_t i = 0; i < count; ++i)
        static_cast<To*>(result)[i] = ConvertElement<To>(source[i]);
    }
  });
}

template <typename From>
void ConvertFrom(const From* source, DType to, char* result, int64_t count) {
  if constexpr (std::is_same_v<From, Carrier<From>>) {
    ConvertCarried(source, to, result, count);
  } else {
    constexpr int64_t kBlock = 256;
    Carrier<From> carried[kBlock];
    for (int64_t done = 0; done < count; done += kBlock) {
      const int64_t n = std::min(kBlock, count - done);
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): i8 is a number.
      for (int64_t i = 0; i < n; ++i) carried[i] = static_cast<Carrier<From>>(source[done + i]);
      ConvertCarried(carried, to, result + done * ByteWidth(to), n);
    }
  }
}

}  // namespace

void ConvertElements(DType from, const void* source, DType to, void* result, int64_t count) {
  VisitPlainType(from, [&]<typename From>(std::type_identity<From>) {
    if constexpr (!IsComplex(kDTypeOf<From>)) {
      ConvertFrom(static_cast<const From*>(source), to, static_cast<char*>(result), count);
    }
  });
}

}  // namespace frit::ir::eval
