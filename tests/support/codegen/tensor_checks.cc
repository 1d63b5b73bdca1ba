#include "tests/support/codegen/tensor_checks.h"

#include <cmath>
#include <limits>

#include "absl/strings/str_format.h"
#include "codegen/ir/builder.h"

namespace frit::ir {
namespace {

double RandomFloat(Random& random, bool extreme) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (extreme) return random.Among({std::nan(""), kInfinity, -kInfinity, -0.0});
  return random.OneIn(4) ? static_cast<double>(random.Between(-8, 8)) / 4 : random.Uniform(-2, 2);
}

int64_t RandomInteger(DType dtype, Random& random, bool extreme) {
  if (dtype == DType::kBool) return random.Between(0, 1);
  if (!extreme) return random.Between(IsSignedInteger(dtype) ? -4 : 0, 12);
  if (random.OneIn(2)) return static_cast<int64_t>(random.Bits());
  return IdentityOf(random.Among({Opcode::kMin, Opcode::kMax}), dtype).IntegerAt(0);
}

std::string ElementText(const Tensor& tensor, int64_t index) {
  if (IsFloat(tensor.dtype())) return absl::StrFormat("%.17g", tensor.DoubleAt(index));
  return std::to_string(tensor.IntegerAt(index));
}

}  // namespace

Tensor RandomTensor(const Type& type, Random& random, Extremes extremes) {
  // Rare enough that most sums stay finite.
  const int64_t rarity = std::max<int64_t>(6, type.size() / 4);
  const auto is_extreme = [&] { return extremes == Extremes::kYes && random.OneIn(rarity); };
  if (IsFloat(type.dtype)) {
    std::vector<double> values(type.size());
    for (double& value : values) value = RandomFloat(random, is_extreme());
    return Tensor::FromDoubles(type.dtype, type.shape, values);
  }
  std::vector<int64_t> values(type.size());
  for (int64_t& value : values) value = RandomInteger(type.dtype, random, is_extreme());
  return Tensor::FromIntegers(type.dtype, type.shape, values);
}

std::vector<Tensor> RandomArguments(const Function& function, uint64_t seed, Extremes extremes) {
  Random random(seed);
  std::vector<Tensor> arguments;
  for (const Instruction* parameter : function.parameters()) {
    arguments.push_back(RandomTensor(parameter->type, random, extremes));
  }
  return arguments;
}

double Epsilon(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return 0x1p-10;
    case DType::kBFloat16: return 0x1p-7;
    case DType::kFloat32: return 0x1p-23;
    default: return 0x1p-52;
  }
}

bool ElementAgrees(const Tensor& actual, const Tensor& expected, int64_t index, double allowance) {
  if (!IsFloat(expected.dtype())) return actual.IntegerAt(index) == expected.IntegerAt(index);
  const double a = actual.DoubleAt(index);
  const double e = expected.DoubleAt(index);
  if (std::isnan(e)) return std::isnan(a);
  return a == e || (std::isfinite(e) && std::abs(a - e) <= allowance);
}

std::string DescribeDifference(const Tensor& actual, const Tensor& expected, int64_t index) {
  return absl::StrFormat("element %d of %s is %s, expected %s", index, expected.TypeToString(),
                         ElementText(actual, index), ElementText(expected, index));
}

testing::AssertionResult TensorsAgree(const Tensor& actual, const Tensor& expected,
                                      double tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure()
           << "got " << actual.TypeToString() << ", expected " << expected.TypeToString();
  }
  if (actual.IsIdenticalTo(expected)) return testing::AssertionSuccess();
  for (int64_t i = 0, size = expected.size(); i < size; ++i) {
    if (!ElementAgrees(actual, expected, i, tolerance * (1 + std::abs(expected.DoubleAt(i))))) {
      return testing::AssertionFailure() << DescribeDifference(actual, expected, i);
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult TensorsAgree(std::span<const Tensor> actual,
                                      std::span<const Tensor> expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure()
           << "got " << actual.size() << " tensors, expected " << expected.size();
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    testing::AssertionResult result = TensorsAgree(actual[i], expected[i], tolerance);
    if (!result) return result << " in tensor " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace frit::ir
