// Holds the generated math functions to the bounds in docs/reference/numerics.md.

#include <bit>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <numbers>
#include <random>

#include "absl/strings/str_format.h"
#include "tests/codegen/llvm/map_kernel.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ir::Opcode;
using Real = long double;

struct Function {
  Opcode opcode;
  Real (*reference)(Real, Real);
  double bound;  // In ULP.
  int arity = 1;
};

const Function kFunctions[] = {
    {Opcode::kExp, [](Real x, Real) { return std::exp(x); }, 2},
    {Opcode::kExpm1, [](Real x, Real) { return std::expm1(x); }, 2},
    {Opcode::kLog, [](Real x, Real) { return std::log(x); }, 2},
    {Opcode::kLog1p, [](Real x, Real) { return std::log1p(x); }, 2},
    {Opcode::kTanh, [](Real x, Real) { return std::tanh(x); }, 3},
    {Opcode::kLogistic, [](Real x, Real) { return 1 / (1 + std::exp(-x)); }, 3},
    {Opcode::kErf, [](Real x, Real) { return std::erf(x); }, 4},
    {Opcode::kErfc, [](Real x, Real) { return std::erfc(x); }, 4},
    {Opcode::kSin, [](Real x, Real) { return std::sin(x); }, 3},
    {Opcode::kCos, [](Real x, Real) { return std::cos(x); }, 3},
    {Opcode::kTan, [](Real x, Real) { return std::tan(x); }, 4},
    {Opcode::kRsqrt, [](Real x, Real) { return 1 / std::sqrt(x); }, 2},
    {Opcode::kPow, [](Real x, Real y) { return std::pow(x, y); }, 2, 2},
    {Opcode::kAtan2, [](Real y, Real x) { return std::atan2(y, x); }, 2, 2},
    {Opcode::kRem, [](Real x, Real y) { return std::fmod(x, y); }, 0, 2},
};

// Set FRIT_MATH_SAMPLES for a longer search, which prints the largest errors.
const char* const kSamplesOverride = std::getenv("FRIT_MATH_SAMPLES");

template <typename T>
std::vector<T> Landmarks() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {0, Limits::infinity(), Limits::quiet_NaN(), Limits::max(),
                           Limits::min()};
  const std::initializer_list<Real> centres = {
      0.5, 1, 2, 3, 1 / Limits::epsilon(), 0x1p64, std::numbers::pi_v<Real> / 2,
      std::log(Real{Limits::max()}), std::log(Real{Limits::min()}),
      // The hardest arguments to reduce.
      0x1.f37c8ap+95, 6381956970095103 * 0x1p797};
  for (const Real centre : centres) {
    const auto value = static_cast<T>(centre);
    values.insert(values.end(),
                  {value, std::nextafter(value, T{0}), std::nextafter(value, 2 * value)});
  }
  for (size_t i = 0, size = values.size(); i < size; ++i) values.push_back(-values[i]);
  return values;
}

template <typename T>
class Sampler {
 public:
  // Any normal number, or one from a range where some function has its features.
  T Next() {
    using Limits = std::numeric_limits<T>;
    const Real sign = Uniform(-1, 1) < 0 ? -1 : 1;
    switch (random_() % 7) {
      case 0: return sign * std::exp2(Uniform(Limits::min_exponent - 1, Limits::max_exponent));
      case 1: return sign * std::exp2(Uniform(-30, 34));
      case 2: return Uniform(-1.02, 1.02) * std::log(Real{Limits::max()});
      case 3: return Uniform(-1.02, 1.02) * std::sqrt(std::log(Real{Limits::max()}));
      case 4: return sign * std::ceil(std::exp2(Uniform(0, 32))) * std::numbers::pi_v<Real> / 2;
      default: return Uniform(-2.5, 2.5);
    }
  }

  // Often one that keeps the power within range, where its errors are largest.
  T NextExponent(T base) {
    if (random_() % 2 == 0) return Next();
    const T y =
        Uniform(-1.02, 1.02) * std::numeric_limits<T>::max_exponent / std::log2(std::abs(base));
    return base < 0 ? std::round(y) : y;
  }

 private:
  Real Uniform(Real low, Real high) { return low + (high - low) * (random_() * 0x1p-64L); }

  std::mt19937_64 random_{1};
};

// Results below the normal range may be flushed, and infinity is one step beyond the largest float.
template <typename T>
double ErrorInUlp(T actual, Real exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (std::isnan(exact) || std::isnan(actual)) {
    return std::isnan(exact) && std::isnan(actual) ? 0 : kWrong;
  }
  if (std::signbit(actual) != std::signbit(exact)) return kWrong;
  if (exact == 0 || std::isinf(exact)) return actual == exact ? 0 : kWrong;
  const auto clamp = [](Real x) {
    return std::clamp<Real>(std::abs(x), Limits::min(), std::ldexp(1.0L, Limits::max_exponent));
  };
  const int exponent = std::min(std::ilogb(clamp(exact)), Limits::max_exponent - 1);
  return std::abs(clamp(actual) - clamp(exact)) / std::ldexp(Real{Limits::epsilon()}, exponent);
}

template <typename T>
std::array<std::vector<T>, 2> Arguments(const Function& function) {
  std::array<std::vector<T>, 2> arguments;
  auto& [x, y] = arguments;
  const std::vector<T> landmarks = Landmarks<T>();
  for (const T a : landmarks) {
    for (const T b : function.arity == 2 ? landmarks : std::vector<T>{0}) {
      x.push_back(a);
      y.push_back(b);
    }
  }
  const size_t size =
      x.size() + (kSamplesOverride != nullptr ? std::stoul(kSamplesOverride) : 10000);
  Sampler<T> sampler;
  while (x.size() < size || x.size() % 48 != 0) {
    x.push_back(sampler.Next());
    y.push_back(function.opcode == Opcode::kPow ? sampler.NextExponent(x.back()) : sampler.Next());
  }
  return arguments;
}

// In float32, a GPU takes `ex2`, `rcp` and `rsqrt` from approximations. The PTX manual lets `ex2`
// lie 2 ULP from the rounded result, `rcp` 1 ULP from the exact one, and `rsqrt` 2^-22.9 of it. One
// ULP of such a value can be two of the result, across a power of two.
double BoundOnGpu(const Function& function) {
  constexpr double kEx2 = 2;
  constexpr double kRcp = 1;
  constexpr double kRoundings = 1;  // Of the argument and of the result.
  switch (function.opcode) {
    case Opcode::kExp: return 2 * kEx2 + kRoundings;
    case Opcode::kLogistic: return 2 * (kEx2 + kRoundings) + kRcp;
    case Opcode::kRsqrt: return std::exp2(24 - 22.9);
    default: return function.bound;
  }
}

template <typename T>
void ExpectWithinBound(const Function& function) {
  const auto [x, y] = Arguments<T>(function);
  std::vector<Real> exact;
  exact.reserve(x.size());
  for (size_t i = 0; i < x.size(); ++i) exact.push_back(function.reference(x[i], y[i]));
  std::vector<Tensor> arguments = {Tensor::Of({std::ssize(x)}, x), Tensor::Of({std::ssize(y)}, y)};
  arguments.resize(function.arity);

  for (const Target& target : RunnableTargets()) {
    MapKernel kernel{function.opcode, kDTypeOf<T>, std::vector(function.arity, kDTypeOf<T>), 16};
    ASSERT_OK_AND_ASSIGN(const Tensor result, kernel.Run(target, arguments));
    kernel.lanes = 1;
    ASSERT_OK_AND_ASSIGN(const Tensor scalar_result, kernel.Run(target, arguments));
    const std::span<const T> actual = result.elements<T>();
    const std::span<const T> scalar = scalar_result.elements<T>();

    double worst = -1;
    size_t at = 0;
    int64_t differences = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      differences += std::isnan(actual[i]) ? !std::isnan(scalar[i]) : actual[i] != scalar[i];
      if (const double error = ErrorInUlp(actual[i], exact[i]); error > worst) {
        worst = error;
        at = i;
      }
    }
    const std::string report =
        absl::StrFormat("%s %s on %s: %.2f ULP at (%.17g, %.17g), %.17g for %.17g",
                        ShortDTypeName(kDTypeOf<T>), ir::OpcodeName(function.opcode),
                        target.processor, worst, x[at], y[at], actual[at], exact[at]);
    if (kSamplesOverride != nullptr) std::cout << report << "\n";
    const bool approximates = target.kind == DeviceKind::kGpu && sizeof(T) == 4;
    EXPECT_LE(worst, approximates ? BoundOnGpu(function) : function.bound) << report;
    EXPECT_EQ(differences, 0) << "lanes differ from scalars; " << report;
  }
}

class MathFunctionTest : public testing::TestWithParam<Function> {};

TEST_P(MathFunctionTest, Float32IsWithinItsBound) { ExpectWithinBound<float>(GetParam()); }
TEST_P(MathFunctionTest, Float64IsWithinItsBound) { ExpectWithinBound<double>(GetParam()); }

INSTANTIATE_TEST_SUITE_P(All, MathFunctionTest, testing::ValuesIn(kFunctions),
                         [](const auto& info) { return ir::OpcodeName(info.param.opcode); });

// Models rely on these: a masked softmax sums to one, and a saturated gate is fully open or shut.
TEST(MathFunctionLandmarkTest, IdentitiesAndSaturationAreExact) {
  const struct {
    Opcode opcode;
    double x;
    double expected;
  } cases[] = {
      {Opcode::kExp, 0, 1},        {Opcode::kExp, -1e9, 0},    {Opcode::kExp, 710, INFINITY},
      {Opcode::kExpm1, -50, -1},   {Opcode::kTanh, 25, 1},     {Opcode::kTanh, -1e9, -1},
      {Opcode::kLogistic, 0, 0.5}, {Opcode::kLogistic, 40, 1}, {Opcode::kLogistic, -1e4, 0},
      {Opcode::kErf, 6, 1},        {Opcode::kErf, -1e4, -1},   {Opcode::kErfc, 0, 1},
      {Opcode::kErfc, 30, 0},      {Opcode::kErfc, -6, 2},     {Opcode::kCos, 0, 1},
      {Opcode::kRsqrt, 4, 0.5}};
  for (const Target& target : RunnableTargets()) {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      for (const auto& [opcode, x, expected] : cases) {
        const MapKernel kernel{opcode, dtype, {dtype}};
        ASSERT_OK_AND_ASSIGN(const Tensor result,
                             kernel.Run(target, {Tensor::FromDoubles(dtype, {1}, {&x, 1})}));
        EXPECT_EQ(result.DoubleAt(0), expected) << DTypeName(dtype) << " " << ir::OpcodeName(opcode)
                                                << "(" << x << ") on " << target.processor;
      }
    }
  }
}

}  // namespace
}  // namespace frit
