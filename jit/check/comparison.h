#pragma once

#include <optional>
#include <random>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// How far results in this type may differ by rounding alone, relative to the largest of them.
double DefaultTolerance(DType dtype);

// The largest difference between finite elements of two host tensors; zero if their types differ.
double Distance(const Tensor& a, const Tensor& b);
// The largest finite element, in magnitude.
double Magnitude(const Tensor& tensor);

// Says how two host tensors differ, unless every element is within `allowed` or a few units in
// the last place. NaN and infinities must be in the same places.
std::optional<std::string> Compare(const Tensor& compiled, const Tensor& uncompiled,
                                   double allowed);

// A copy whose reals are each moved by a few units in the last place.
absl::StatusOr<Tensor> Perturb(const Tensor& tensor, std::mt19937& random);

}  // namespace frit
