#include "codegen/fusion/fusion.h"

#include <gtest/gtest.h>

#include <array>
#include <set>
#include <string>

#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/executable/backend.h"
#include "codegen/kernel/stages.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

std::vector<Kernel> Kernels(Function function) {
  return KernelsOfSteps(*Compile({std::move(function)}, *NamedCpuTarget("haswell")));
}

size_t KernelCount(const std::vector<Shape>& shapes,
                   const std::function<Values(const Values&)>& body,
                   size_t first_stable = SIZE_MAX) {
  return Kernels(BuildFunction(shapes, body, first_stable)).size();
}

TEST(FusionTest, ElementwiseChainIsOneLoopWhateverItsRank) {
  const auto kernels = Kernels(BuildFunction(
      {{3, 5, 7}, {3, 5, 7}}, [](const Values& x) { return Values{Tanh(x[0] * x[1] + 1)}; }));
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(kernels[0].outer_loops.size(), 1);
}

TEST(FusionTest, ResultsThatShareWorkShareAKernel) {
  EXPECT_EQ(KernelCount({{37}},
                        [](const Values& x) {
                          const Value shared = Exp(x[0]);
                          return Values{shared + 1, shared * x[0], Log(shared + 2)};
                        }),
            1);
}

TEST(FusionTest, MovementFusesIntoItsReader) {
  EXPECT_EQ(KernelCount({{9, 5}, {5, 7}},
                        [](const Values& x) {
                          const Value padded = Pad(Transpose(SliceAxis(x[0], 0, 1, 4, 2), {1, 0}),
                                                   0.5, {0, 1}, {0, 2});
                          const Value picks = Convert(SliceAxis(x[1], 0, 0, 1), DType::kInt32);
                          const Value joined = Concat(std::array{padded, x[1]}, 0);
                          return Values{Exp(joined) + Gather(Reshape(x[0], {45}), picks, 0)};
                        }),
            1);
}

TEST(FusionTest, SoftmaxIsThreeSweepsThatComputeEachExponentialOnce) {
  const auto kernels =
      Kernels(BuildFunction({{5, 37}}, [](const Values& x) { return Values{Softmax(x[0])}; }));
  ASSERT_EQ(kernels.size(), 1);
  const Stages stages(kernels[0], /*save_above=*/4, /*max_saved=*/4);
  EXPECT_EQ(stages.sweeps.size(), 3);
  ASSERT_EQ(stages.saved.size(), 1);
  EXPECT_EQ(kernels[0][stages.saved[0]].opcode, Opcode::kExp);
}

TEST(FusionTest, NormalisationFusesWithWhatSurroundsIt) {
  EXPECT_EQ(KernelCount({{5, 37}, {37}},
                        [](const Values& x) {
                          const Value hidden = Erf(x[0] + x[1]);
                          return Values{Normalize(hidden) * x[1], hidden};
                        }),
            1);
}

TEST(FusionTest, PairwiseTermsNeverReachMemory) {
  EXPECT_EQ(
      KernelCount({{41, 3}},
                  [](const Values& x) {
                    const Value offset = Reshape(x[0], {1, 41, 3}) - Reshape(x[0], {41, 1, 3});
                    const Value closeness = Rsqrt(ReduceSum(offset * offset, {2}, kKeepDims) + 0.1);
                    return Values{ReduceSum(offset * closeness, {1}), ReduceSum(closeness, {1})};
                  }),
      1);
}

TEST(FusionTest, ConvolutionTakesItsEpilogue) {
  // The second kernel only checks the prepared flag of the folded scale.
  EXPECT_EQ(KernelCount(
                {{1, 9, 7, 16}, {1, 9, 7, 21}, {3, 3, 16, 21}, {21}},
                [](const Values& x) {
                  return Values{Max(SameConv(x[0], x[2]) * Rsqrt(x[3]) + x[1], 0.0)};
                },
                /*first_stable=*/2),
            2);
}

TEST(FusionTest, AttentionNeedsNoTransposeButThePackingOfItsKeys) {
  EXPECT_EQ(KernelCount({{37, 96}, {37, 96}, {37, 96}},
                        [](const Values& x) { return Values{Attention(x[0], x[1], x[2], 3)}; }),
            4);
}

TEST(FusionTest, CostlyValueIsNotRecomputedForEachRow) {
  EXPECT_EQ(KernelCount({{45, 37}, {37}}, [](const Values& x) { return Values{x[0] * Exp(x[1])}; }),
            2);
}

TEST(FusionTest, NorIsOneThatEachRowOfAnImageWouldComputeAsAScalar) {
  EXPECT_EQ(KernelCount({{16, 96, 96}, {16, 1, 1}, {96, 1}},
                        [](const Values& x) { return Values{x[0] * Exp(x[1]) + x[2]}; }),
            2);
}

TEST(FusionTest, CostlyPiecesGoStraightToTheirInterleavedPlaces) {
  const auto kernels = Kernels(BuildFunction({{70000, 1}}, [](const Values& x) {
    const Value shared = Exp(Tanh(x[0]));
    return Values{ReduceMax(Reshape(Concat(Values{Sin(shared), Cos(shared)}, 1), {4000, 35}), {1})};
  }));
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(kernels[0].buffers.size(), 2);
}

TEST(FusionTest, ReductionsAlongDifferentAxesStayApart) {
  EXPECT_EQ(KernelCount({{45, 37}},
                        [](const Values& x) {
                          return Values{ReduceSum(x[0] - ReduceMax(x[0], {0}, kKeepDims), {1})};
                        }),
            2);
}

TEST(FusionTest, ProductReadsItsOperandFromMemory) {
  EXPECT_EQ(KernelCount(
                {{45, 37}, {37, 21}},
                [](const Values& x) { return Values{MatMul(Tanh(x[0]), x[1])}; }, 1),
            2);
}

TEST(FusionTest, MergeThatWouldCloseACycleIsRefused) {
  EXPECT_EQ(KernelCount(
                {{45, 37}, {37, 37}},
                [](const Values& x) {
                  const Value hidden = Tanh(x[0]);
                  return Values{Normalize(hidden + MatMul(hidden, x[1]))};
                },
                1),
            3);
}

TEST(FusionTest, GroupsOfOneStructureKeepTheirOwnBuffersAndConstants) {
  const Function function = BuildFunction({{5, 37}, {5, 37}, {5, 37}}, [](const Values& x) {
    const Value two = FullLike(x[0], 2);
    return Values{Tanh(x[0]) * two, Tanh(x[1]) * two, Tanh(x[2]) * 3, Tanh(x[1]) * x[1]};
  });
  const std::vector<FusedKernel> kernels = *Fuse(function);
  ASSERT_EQ(kernels.size(), 4);
  std::set<std::string> texts;
  for (const FusedKernel& fused : kernels) {
    using Buffers = std::vector<const Instruction*>;
    EXPECT_EQ(fused.buffers, (Buffers{fused.members[0]->operands[0], fused.members[1]}));
    texts.insert(KernelText(fused.kernel));
  }
  EXPECT_EQ(texts.size(), 3);
}

}  // namespace
}  // namespace frit::ir
