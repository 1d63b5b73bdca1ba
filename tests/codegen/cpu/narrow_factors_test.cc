#include <gtest/gtest.h>

#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/kernel/product.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/narrow_cases.h"

namespace frit::ir {
namespace {

// The types that the case's tiles multiply.
std::string FactorsOf(const std::string& name, const char* processor) {
  const Function function = std::ranges::find(NarrowCases(), name, &NarrowCase::name)->Build();
  std::string factors;
  for (const Kernel& kernel :
       KernelsOfSteps(*Compile({function.Clone()}, *NamedCpuTarget(processor)))) {
    if (kernel.schedule.style != Schedule::Style::kProduct) continue;
    const Product product = *FindProduct(kernel);
    factors = absl::StrCat(DTypeName(kernel[product.lhs].dtype), " ",
                           DTypeName(kernel[product.rhs].dtype));
  }
  return factors;
}

TEST(NarrowFactorsTest, EachTargetGetsBytesInItsOwnExactForm) {
  for (const char* name :
       {"SignedBytes", "OneRow", "ZeroPoints", "TransposedBatches", "PaddedConvolution"}) {
    SCOPED_TRACE(name);
    EXPECT_EQ(FactorsOf(name, "cascadelake"), "uint8 int8");
    EXPECT_EQ(FactorsOf(name, "haswell"), "int16 int8");
    EXPECT_EQ(FactorsOf(name, "neoverse-n1"), "int8 int8");
    EXPECT_EQ(FactorsOf(name, "aarch64"), "int32 int8");
  }
}

TEST(NarrowFactorsTest, Avx2MultipliesBytesOnlyByWeightsThatCannotSaturate) {
  EXPECT_EQ(FactorsOf("SmallWeights", "haswell"), "uint8 int8");
  EXPECT_EQ(FactorsOf("FirstLayer", "haswell"), "uint8 int8");
}

TEST(NarrowFactorsTest, WeightsThatFewRowsReadStayNarrow) {
  EXPECT_EQ(FactorsOf("ByteWeights", "haswell"), "float32 int8");
  EXPECT_EQ(FactorsOf("HalfWeights", "haswell"), "float32 float16");
  EXPECT_EQ(FactorsOf("BFloat16", "haswell"), "float32 float32");
  EXPECT_EQ(FactorsOf("BFloat16", "znver4"), "bfloat16 bfloat16");
}

}  // namespace
}  // namespace frit::ir
