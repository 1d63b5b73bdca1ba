#include "codegen/passes/expand_conv_gradients.h"
#include "codegen/ir/builder.h"
#include "codegen/ir/text.h"
#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

// Integers, so that the comparison is exact.
Function Gradients(const Shape& input, const Shape& filter, const ConvAttrs& conv) {
  Function f;
  const Value x = Parameter(f, {DType::kInt32, input});
  const Value w = Parameter(f, {DType::kInt32, filter});
  const Value dy = Parameter(f, Conv(x, w, conv).type());
  f.AddResult(ConvInputGrad(dy, w, input, conv).get());
  f.AddResult(ConvFilterGrad(x, dy, filter, conv).get());
  return f;
}

TEST(ExpandConvGradientsTest, EveryKindOfWindowKeepsItsGradients) {
  for (const int64_t size : {1, 2, 3, 4, 17}) {
    for (const int64_t stride : {1, 2, 3, 9}) {
      for (const int64_t dilation : {1, 2}) {
        for (const int64_t groups : {1, 2, 4}) {
          const Window window{.strides = {stride, 2},
                              .dilations = {dilation, 1},
                              .low = {size / 2 + groups % 2, 0},
                              .high = {size, 1}};
          const std::string text =
              Print(Gradients({2, 11, 5, 4}, {size, 2, 4 / groups, 8}, {window, groups}));
          ASSERT_THAT(text, LosesOpcode(ExpandConvGradients, Opcode::kConvInputGrad));
        }
      }
    }
  }
}

TEST(ExpandConvGradientsTest, ADepthwiseFilterGradientIsRightInEveryBandOfChannels) {
  for (const int64_t channels : {3, 24, 48, 96, 128}) {
    for (const int64_t multiplier : {1, 2}) {
      const Window window{.strides = {1, 2}, .low = {1, 0}, .high = {1, 1}};
      const std::string text =
          Print(Gradients({3, 12, channels < 4 ? 40 : 8, channels},
                          {3, 2, 1, channels * multiplier}, {window, channels}));
      ASSERT_THAT(text, LosesOpcode(ExpandConvGradients, Opcode::kConvFilterGrad));
    }
  }
}

TEST(ExpandConvGradientsTest, AFilterThatSpansAnAxisMultipliesNoPadding) {
  for (const int64_t taps : {40, 38, 29}) {
    for (const int64_t groups : {1, 2}) {
      Function f =
          Gradients({2, 40, 6, 4}, {taps, 1, 4 / groups, 6}, {{.strides = {1, 1}}, groups});
      ASSERT_THAT(Print(f), LosesOpcode(ExpandConvGradients, Opcode::kConvInputGrad));
      ExpandConvGradients(f);
      for (const Instruction* op : f.instructions()) {
        if (op->opcode != Opcode::kConv) continue;
        EXPECT_EQ(op->type.size() / op->type.shape.back() * op->operand(1).type.size(),
                  2 * (41 - taps) * 6 * taps * 4 / groups * 6);
      }
    }
  }
}

TEST(ExpandConvGradientsTest, AStridedGradientMultipliesNoMoreThanTheForwardPass) {
  Function f = Gradients({1, 16, 16, 4}, {3, 3, 4, 8}, {{.strides = {2, 2}, .high = {1, 1}}});
  ASSERT_TRUE(ExpandConvGradients(f));
  int64_t products = 0;
  for (const Instruction* op : f.instructions()) {
    EXPECT_NE(op->opcode, Opcode::kConvFilterGrad);
    if (op->opcode != Opcode::kConv) continue;
    products += op->type.size() / op->type.shape.back() * op->operand(1).type.size();
  }
  EXPECT_EQ(products, 8 * 8 * 3 * 3 * 4 * 8);
}

}  // namespace
}  // namespace frit::ir
