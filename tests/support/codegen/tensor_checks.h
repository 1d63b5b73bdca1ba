#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/ir/ir.h"
#include "tests/support/codegen/random.h"

namespace frit::ir {

// Whether a few elements are NaN, infinite, -0 or at an integer type's limits.
enum class Extremes : bool { kNo, kYes };

// Floats are in [-2, 2], a quarter of them multiples of 1/4 so that ties occur. Integers are small.
Tensor RandomTensor(const Type& type, Random& random, Extremes extremes = Extremes::kNo);
std::vector<Tensor> RandomArguments(const Function& function, uint64_t seed = 1,
                                    Extremes extremes = Extremes::kNo);

// The distance from 1 to the next value of a float type.
double Epsilon(DType dtype);

// Types, integers, NaN and infinities must be equal, and other floats within
// `tolerance * (1 + |expected|)`.
testing::AssertionResult TensorsAgree(const Tensor& actual, const Tensor& expected,
                                      double tolerance = 0);
testing::AssertionResult TensorsAgree(std::span<const Tensor> actual,
                                      std::span<const Tensor> expected, double tolerance = 0);

// Whether element `index` agrees, a finite float to within `allowance`.
bool ElementAgrees(const Tensor& actual, const Tensor& expected, int64_t index, double allowance);
// "element 3 of float32[2,2] is 1, expected 2".
std::string DescribeDifference(const Tensor& actual, const Tensor& expected, int64_t index);

}  // namespace frit::ir
