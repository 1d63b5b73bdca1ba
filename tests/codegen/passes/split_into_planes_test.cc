#include "codegen/backends/cpu/passes/split_into_planes.h"

#include <array>
#include <cstdint>

#include "codegen/backends/cpu/passes/flatten_pixel_rows.h"
#include "codegen/ir/builder.h"
#include "codegen/passes/simplify.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/fuzz_options.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

bool SplitAndSimplify(Function& function) {
  const bool changed = SplitIntoPlanes(function);
  Simplify(function);
  return changed;
}

TEST(SplitIntoPlanesTest, PlanesAreNeverInterleavedInsideAStretch) {
  EXPECT_THAT(R"(
    func(%u: f32[4099,1], %v: f32[4099,1], %mean: f32[2]) {
      %points = concat %u, %v axis=1
      %means = broadcast %mean axes=[1] : f32[4099,2]
      %offsets = sub %points, %means
      %squares = mul %offsets, %offsets
      %y = reduce %squares axes=[1]
      return %y
    })",
              testing::AllOf(LosesOpcode(SplitAndSimplify, Opcode::kConcat),
                             LosesOpcode(SplitAndSimplify, Opcode::kReduce)));
}

TEST(SplitIntoPlanesTest, FlatWorkAndLongAxesStay) {
  EXPECT_THAT(R"(
    func(%x: f32[4099,3], %mean: f32[3], %u: f32[4099,4], %v: f32[4099,4]) {
      %means = broadcast %mean axes=[1] : f32[4099,3]
      %centred = sub %x, %means
      %a = tanh %centred
      %wide = concat %u, %v axis=1
      %b = exp %wide
      return %a, %b
    })",
              IsKeptBy(SplitIntoPlanes));
}

TEST(FlattenPixelRowsTest, NormalisedAndPaddedImageIsRowsOfNumbers) {
  EXPECT_THAT(R"(
    func(%x: f32[9,13,3], %mean: f32[3], %fill: f32[]) {
      %means = broadcast %mean axes=[2] : f32[9,13,3]
      %centred = sub %x, %means
      %y = pad %centred, %fill low=[1,2,0] high=[0,1,0]
      return %y
    })",
              RewritesTo(FlattenPixelRows, R"(
    func(%x: f32[9,13,3], %mean: f32[3], %fill: f32[]) {
      %pixels = broadcast %mean axes=[1] : f32[13,3]
      %row = copy %pixels
      %means = broadcast %row axes=[1,2] : f32[9,13,3]
      %centred = sub %x, %means
      %rows = reshape %centred : f32[9,39]
      %padded = pad %rows, %fill low=[1,6] high=[0,3]
      %y = reshape %padded : f32[10,16,3]
      return %y
    })"));
}

TEST(FlattenPixelRowsTest, TransposedImagesAndPaddedChannelsStay) {
  EXPECT_THAT(R"(
    func(%planes: f32[3,9,13], %x: f32[9,13,3], %mean: f32[3], %fill: f32[]) {
      %image = transpose %planes axes=[1,2,0]
      %means = broadcast %mean axes=[2] : f32[9,13,3]
      %centred = sub %image, %means
      %a = pad %centred, %fill low=[1,1,0] high=[1,1,0]
      %b = pad %x, %fill low=[0,0,0] high=[0,0,1]
      return %a, %b
    })",
              IsKeptBy(FlattenPixelRows));
}

// One step on an image [2, h, w, c] whose last axis stays short.
Value RandomImageStep(Value x, Random& random) {
  const auto fresh = [&](const Shape& shape) {
    return Parameter(x.function(), {x.dtype(), shape});
  };
  const int64_t planes = x.dim(3);
  switch (random.Between(0, 11)) {
    case 0: return x * fresh({planes}) + fresh({x.dim(2), 1});
    case 1: return x - ReduceMax(x, random.OneIn(2) ? Dims{3} : Dims{1, 3}, kKeepDims);
    case 2: return x + ReduceSum(x, {1, 2}, kKeepDims);
    case 3: return Reverse(x, {2, 3});
    case 4: return Concat(std::array{SliceAxis(x, 3, 1, planes - 1), -SliceAxis(x, 3, 0, 1)}, 3);
    case 5: return Concat(std::array{x, SliceAxis(x, 1, 1, 2, 3)}, 1);
    case 6: return Pad(x, 3, {0, 1, 0, 0}, {0, 0, 2, planes < 4 ? random.Between(0, 1) : 0});
    case 7: return Gather(x, fresh({x.dim(2)}), 2);
    case 8: return ReduceWindow(Opcode::kMin, x, {.sizes = {1, 2, 2, 1}});
    case 9: {
      const int64_t groups = random.OneIn(2) ? planes : (planes == 4 ? 2 : 1);
      const int64_t outputs = groups == 1 ? random.Between(2, 4) : groups * (4 / groups);
      if (groups == planes && random.OneIn(3))
        return Conv(x, fresh({6, 5, 1, outputs}), {{.low = {3, 2}, .high = {2, 2}}, groups});
      return Conv(x, fresh({2, 3, planes / groups, outputs}), {{.low = {1, 1}}, groups});
    }
    case 10: return Dot(x, fresh({planes, 3}), {0, 1, 2, 4}, {4, 3}, 4);
    default: return Transpose(Reshape(x, {2, x.dim(2), x.dim(1), planes}), {0, 2, 1, 3});
  }
}

TEST(SplitIntoPlanesTest, RandomImagePipelinesAgreeExactlyOnIntegers) {
  const FuzzOptions options(60);
  int64_t split = 0;
  for (int64_t seed = options.first_seed; seed < options.end_seed; ++seed) {
    Random random(seed);
    Function function;
    Value x = Parameter(function, {DType::kInt32, {2, 53, 51, random.Between(2, 4)}});
    for (int step = 0; step < 7; ++step) x = RandomImageStep(x, random);
    function.AddResult(x.get());
    ASSERT_EQ(
        FindDisagreement(function, RandomArguments(function, seed), AfterPass(SplitAndSimplify)),
        "")
        << "seed " << seed;
    split += SplitIntoPlanes(function) ? 1 : 0;
  }
  EXPECT_GE(split, (options.end_seed - options.first_seed) / 2);
}

}  // namespace
}  // namespace frit::ir
