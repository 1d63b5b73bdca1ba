#include "tests/support/codegen/narrow_cases.h"

#include <random>

#include "tests/support/codegen/motifs.h"

namespace frit::ir {
namespace {

constexpr DType kI8 = DType::kInt8;
constexpr DType kU8 = DType::kUInt8;

Value AsIntegers(Value x) { return Convert(x, DType::kInt32); }
Value AsReals(Value x) { return Convert(x, DType::kFloat32); }
Value Small(Value x) { return AsIntegers(Convert(Min(Max(AsReals(x), -64), 64), kI8)); }
Value ByColumn(Value x) { return Iota(x.function(), {x.dtype(), {x.dim(-1)}}, 0); }

Tensor WithExtremes(const Type& type, std::mt19937& random) {
  const double least = IsFloat(type.dtype) ? -1 : (type.dtype == kU8 ? 0 : -128);
  const double most = IsFloat(type.dtype) ? 1 : least + 255;
  std::uniform_real_distribution<double> any(least, most);
  std::vector<double> values(type.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t third = 3 * i / values.size();
    values[i] = third == 1 ? any(random) : (third == 0 ? least : most);
  }
  return Tensor::FromDoubles(type.dtype, type.shape, values);
}

}  // namespace

Function NarrowCase::Build() const {
  Function function;
  const Value a = Parameter(function, left);
  const Value b = Parameter(function, right, /*stable=*/true);
  function.AddResult(body(a, b).get());
  return function;
}

std::vector<Tensor> NarrowCase::Arguments() const {
  std::mt19937 random(1);
  return {WithExtremes(left, random), WithExtremes(right, random)};
}

const std::vector<NarrowCase>& NarrowCases() {
  static const std::vector<NarrowCase> kCases = {
      {"SignedBytes", {kI8, {13, 70}}, {kI8, {70, 37}}, MatMul},
      {"OneRow", {kU8, {1, 64}}, {kU8, {64, 128}}, MatMul},
      {"SmallWeights",
       {kU8, {23, 128}},
       {kI8, {128, 64}},
       [](Value a, Value b) { return MatMul(AsIntegers(a), Small(b)); }},
      {"ZeroPoints",
       {kI8, {9, 33}},
       {kU8, {33, 20}},
       [](Value a, Value b) {
         return MatMul(AsIntegers(a) + 7, AsIntegers(b) - ByColumn(AsIntegers(b)));
       }},
      {"TransposedBatches",
       {kU8, {3, 21, 10}},
       {kI8, {3, 50, 21}},
       [](Value a, Value b) {
         return Dot(AsIntegers(b) - 3, AsIntegers(a), {0, 2, 3}, {0, 3, 1}, 3);
       }},
      {"PaddedConvolution",
       {kI8, {2, 7, 5, 20}},
       {kI8, {3, 3, 20, 21}},
       [](Value a, Value b) { return SameConv(AsIntegers(a) + 128, AsIntegers(b) - 1); }},
      {"FirstLayer",
       {kU8, {1, 9, 11, 3}},
       {kI8, {3, 5, 3, 32}},
       [](Value a, Value b) { return SameConv(AsIntegers(a), Small(b), 2); }},
      {"WideIntegers",
       {kI8, {13, 21}},
       {kI8, {21, 37}},
       [](Value a, Value b) {
         return MatMul(AsIntegers(a) * AsIntegers(a) * 9999, AsIntegers(b));
       }},
      {"ByteWeights",
       {DType::kFloat32, {2, 200}},
       {kU8, {200, 330}},
       [](Value a, Value b) {
         return MatMul(Tanh(a), (AsReals(b) - 120) * (ByColumn(AsReals(b)) * 1e-5));
       }},
      {"HalfWeights", {DType::kFloat16, {7, 200}}, {DType::kFloat16, {200, 330}}, MatMul},
      {"BFloat16", {DType::kBFloat16, {13, 71}}, {DType::kBFloat16, {71, 37}}, MatMul},
  };
  return kCases;
}

}  // namespace frit::ir
