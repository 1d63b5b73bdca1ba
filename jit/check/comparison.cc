#include "jit/check/comparison.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// The spacing of a type's values, relative to them. Zero for exact types.
double Epsilon(DType dtype) {
  switch (dtype) {
    case DType::kFloat64: return 0x1p-52;
    case DType::kFloat32: return 0x1p-23;
    case DType::kFloat16: return 0x1p-10;
    case DType::kBFloat16: return 0x1p-7;
    default: return 0;
  }
}

bool HaveOneType(const Tensor& a, const Tensor& b) {
  return a.valid() && a.dtype() == b.dtype() && a.shape() == b.shape();
}

std::string TypeOf(const Tensor& tensor) {
  return tensor.valid() ? tensor.TypeToString() : "uninitialised";
}

// How far apart two elements are, if that is too far.
double Excess(const Tensor& a, const Tensor& b, int64_t i, double allowed) {
  const double x = a.DoubleAt(i);
  const double y = b.DoubleAt(i);
  if (!IsFloat(a.dtype())) {
    // Doubles cannot tell all large integers apart.
    const double gap = a.IntegerAt(i) == b.IntegerAt(i) ? 0 : std::max(std::abs(x - y), 1.0);
    return gap > allowed ? gap : 0;
  }
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  if (!std::isfinite(x) || !std::isfinite(y)) return HUGE_VAL;
  const double gap = std::abs(x - y);
  return gap > allowed + (4 * Epsilon(a.dtype()) * std::abs(y)) ? gap : 0;
}

std::string Coordinates(int64_t index, const Shape& shape) {
  Dims coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return DimsToString(coordinates);
}

std::string ElementText(const Tensor& tensor, int64_t i) {
  return IsFloat(tensor.dtype()) ? absl::StrFormat("%.9g", tensor.DoubleAt(i))
                                 : absl::StrCat(tensor.IntegerAt(i));
}

}  // namespace

double DefaultTolerance(DType dtype) {
  switch (dtype) {
    case DType::kFloat64:
    case DType::kComplex128: return 1e-10;
    case DType::kFloat32:
    case DType::kComplex64: return 1e-4;
    case DType::kFloat16: return 4e-3;
    case DType::kBFloat16: return 3e-2;
    default: return 0;
  }
}

double Distance(const Tensor& a, const Tensor& b) {
  if (!HaveOneType(a, b)) return 0;
  const Tensor x = AsIrTensor(a);
  const Tensor y = AsIrTensor(b);
  double largest = 0;
  for (int64_t i = 0, size = x.size(); i < size; ++i) {
    const double gap = std::abs(x.DoubleAt(i) - y.DoubleAt(i));
    if (std::isfinite(gap)) largest = std::max(largest, gap);
  }
  return largest;
}

double Magnitude(const Tensor& tensor) {
  if (!tensor.valid()) return 0;
  const Tensor reals = AsIrTensor(tensor);
  double largest = 0;
  for (int64_t i = 0, size = reals.size(); i < size; ++i) {
    const double value = std::abs(reals.DoubleAt(i));
    if (std::isfinite(value)) largest = std::max(largest, value);
  }
  return largest;
}

std::optional<std::string> Compare(const Tensor& compiled, const Tensor& uncompiled,
                                   double allowed) {
  if (!compiled.valid() && !uncompiled.valid()) return std::nullopt;
  if (!HaveOneType(compiled, uncompiled)) {
    return absl::StrCat("it is ", TypeOf(compiled), " compiled, and ", TypeOf(uncompiled),
                        " uncompiled");
  }
  if (compiled.IsIdenticalTo(uncompiled)) return std::nullopt;
  const Tensor got = AsIrTensor(compiled);
  const Tensor wanted = AsIrTensor(uncompiled);
  int64_t count = 0;
  int64_t worst = 0;
  double worst_excess = 0;
  for (int64_t i = 0, size = got.size(); i < size; ++i) {
    const double excess = Excess(got, wanted, i, allowed);
    count += excess > 0 ? 1 : 0;
    if (excess <= worst_excess) continue;
    worst = i;
    worst_excess = excess;
  }
  if (count == 0) return std::nullopt;
  return absl::StrFormat(
      "%d of %d elements differ by more than %.2g; %s is %s compiled, and %s uncompiled", count,
      got.size(), allowed, got.rank() > 0 ? Coordinates(worst, got.shape()) : "it",
      ElementText(got, worst), ElementText(wanted, worst));
}

absl::StatusOr<Tensor> Perturb(const Tensor& tensor, std::mt19937& random) {
  if (!tensor.valid() || DefaultTolerance(tensor.dtype()) == 0) return tensor;
  FRIT_ASSIGN_OR_RETURN(Tensor reals, AsIrTensor(tensor).Clone());
  const double reach = 4 * Epsilon(reals.dtype());
  std::uniform_real_distribution<double> factor(1 - reach, 1 + reach);
  VisitPlainType(reals.dtype(), [&]<typename T>(std::type_identity<T>) {
    using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
    const std::span<T> elements = reals.mutable_elements<T>();
    for (int64_t i = 0; i < std::ssize(elements); ++i) {
      elements[i] = static_cast<T>(static_cast<Wide>(reals.DoubleAt(i) * factor(random)));
    }
  });
  return FromIrTensor(std::move(reals), tensor.dtype());
}

}  // namespace frit
