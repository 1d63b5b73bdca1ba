#include "codegen/passes/remove_unread_elements.h"

#include <cstdint>
#include <vector>

#include "codegen/ir/rewrite.h"
#include "codegen/passes/simplify.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/fuzz_options.h"
#include "tests/support/codegen/ir_matchers.h"
#include "tests/support/codegen/random_function.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

bool NarrowAndSimplify(Function& function) {
  const bool changed = RemoveUnreadElements(function);
  Simplify(function);
  return changed;
}

TEST(RemoveUnreadElementsTest, StridedReaderStridesAResidualBlock) {
  EXPECT_THAT(R"(
    func(%x: f32[1,8,10,3], %a: f32[3,3,3,3], %b: f32[1,1,3,5]) {
      %c = conv %x, %a low=[1,1] high=[1,1]
      %sum = add %c, %x
      %y = conv %sum, %b strides=[2,2]
      return %y
    })",
              RewritesTo(NarrowAndSimplify, R"(
    func(%x: f32[1,8,10,3], %a: f32[3,3,3,3], %b: f32[1,1,3,5]) {
      %c = conv %x, %a strides=[2,2] low=[1,1]
      %part = slice %x starts=[0,0,0,0] strides=[1,2,2,1] : f32[1,4,5,3]
      %sum = add %c, %part
      %y = conv %sum, %b
      return %y
    })"));
}

TEST(RemoveUnreadElementsTest, LastTokenAlonePassesThroughReshapesAndAProduct) {
  EXPECT_THAT(R"(
    func(%x: f32[15,7], %w: f32[7,9]) {
      %rows = dot %x, %w lhs=[0,2] rhs=[2,1] : f32[15,9]
      %tokens = reshape %rows : f32[3,5,9]
      %sums = reduce %tokens axes=[2]
      %y = slice %sums starts=[0,4] strides=[1,1] : f32[3,1]
      return %y
    })",
              RewritesTo(NarrowAndSimplify, R"(
    func(%x: f32[15,7], %w: f32[7,9]) {
      %last = slice %x starts=[4,0] strides=[5,1] : f32[3,7]
      %rows = dot %last, %w lhs=[0,2] rhs=[2,1] : f32[3,9]
      %tokens = reshape %rows : f32[3,1,9]
      %y = reduce %tokens axes=[2]
      return %y
    })"));
}

TEST(RemoveUnreadElementsTest, PartCoversEveryReader) {
  EXPECT_THAT(R"(
    func(%x: f32[20]) {
      %e = exp %x
      %a = slice %e starts=[9] strides=[-4] : f32[2]
      %b = slice %e starts=[11] strides=[1] : f32[1]
      return %a, %b
    })",
              RewritesTo(NarrowAndSimplify, R"(
    func(%x: f32[20]) {
      %part = slice %x starts=[5] strides=[2] : f32[4]
      %e = exp %part
      %a = slice %e starts=[2] strides=[-2] : f32[2]
      %b = slice %e starts=[3] strides=[1] : f32[1]
      return %a, %b
    })"));
}

TEST(RemoveUnreadElementsTest, CheckedValueStaysWhole) {
  EXPECT_THAT(R"(
    func(%x: f32[20]) {
      %e = log %x
      %is_number = eq %e, %e
      check %is_number code=INVALID_ARGUMENT message="NaN"
      %y = slice %e starts=[3] strides=[1] : f32[2]
      return %y
    })",
              IsKeptBy(RemoveUnreadElements));
}

TEST(RemoveUnreadElementsTest, StableValuesSmallSavingsAndScannedAxesStayWhole) {
  EXPECT_THAT(R"(
    func(%w: f32[20] stable, %x: f32[20]) {
      %table = exp %w
      %a = slice %table starts=[0] strides=[1] : f32[2]
      %e = exp %x
      %b = slice %e starts=[1] strides=[1] : f32[18]
      %sums = scan %x axes=[0]
      %c = slice %sums starts=[7] strides=[1] : f32[2]
      return %a, %b, %c
    })",
              IsKeptBy(RemoveUnreadElements));
}

Value RandomSlice(Value x, Random& random) {
  if (x.size() == 0) return x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (random.OneIn(3)) continue;
    const int64_t stride = random.Between(1, 3);
    const int64_t start = random.Between(0, random.OneIn(2) ? Extent(0) : x.dim(axis) - 1);
    const int64_t most = CeilDiv(x.dim(axis) - start, stride);
    x = SliceAxis(x, axis, start, random.OneIn(2) ? most : random.Between(1, most), stride);
    if (random.OneIn(8)) x = Reverse(x, {axis});
  }
  return x;
}

// Returns whether the pass found anything.
bool ExpectSlicesOfResultsToAgree(const Function& whole, uint64_t seed) {
  Random random(seed);
  Function function;
  std::vector<Value> values;
  values.reserve(whole.size());
  for (const Instruction* op : whole.instructions()) {
    std::vector<Value> operands;
    operands.reserve(op->operands.size());
    for (const Instruction* operand : op->operands) operands.push_back(values[operand->id]);
    values.push_back(CloneWith(function, *op, operands));
  }
  for (const Instruction* result : whole.results()) {
    function.AddResult(RandomSlice(values[result->id], random).get());
    if (random.OneIn(4)) function.AddResult(RandomSlice(values[result->id], random).get());
  }
  const std::vector<Tensor> arguments = RandomArguments(function, seed);
  const Runner narrowed = AfterPass(RemoveUnreadElements);
  if (!FindDisagreement(function, arguments, narrowed).empty()) {
    ADD_FAILURE() << "seed " << seed << ": " << ShrinkDisagreement(function, arguments, narrowed);
    return false;
  }
  return RemoveUnreadElements(function);
}

TEST(RemoveUnreadElementsTest, SlicesOfRandomFunctionsAgree) {
  const FuzzOptions options(300);
  int64_t narrowed = 0;
  for (int64_t seed = options.first_seed; seed < options.end_seed && !HasFailure(); ++seed) {
    narrowed += ExpectSlicesOfResultsToAgree(RandomFunction(seed), seed) ? 1 : 0;
  }
  EXPECT_GE(narrowed, (options.end_seed - options.first_seed) / 4);
}

// Integers, so that the results must be equal.
Function RandomChainOfWindows(Random& random) {
  Function function;
  Value x = Parameter(function, {DType::kInt32, {2, random.Between(24, 60), 2}});
  for (int layer = 0; layer < 3 && x.dim(1) >= 7; ++layer) {
    const int64_t size = random.Between(1, 3);
    const int64_t stride = random.Between(1, 3);
    const int64_t dilation = random.Between(1, 3);
    const int64_t low = random.Between(0, 4);
    const int64_t high = random.Between(0, 4);
    switch (random.Between(0, 3)) {
      case 0:
        x = Conv(x, Parameter(function, {DType::kInt32, {size, 2, 2}}),
                 {{{size}, {stride}, {dilation}, {low}, {high}}});
        break;
      case 1:
        x = ReduceWindow(
            Opcode::kAdd, x,
            {{1, size, 1}, {1, stride, 1}, {1, dilation, 1}, {0, low, 0}, {0, high, 0}});
        break;
      case 2: x = Pad(x, 7, {0, low, 0}, {0, high, 0}); break;
      default: x = Reshape(-Reshape(x, {x.size() / 2, 2}), x.shape());
    }
    if (random.OneIn(4)) function.AddResult(x.get());
  }
  function.AddResult(x.get());
  return function;
}

TEST(RemoveUnreadElementsTest, SlicesOfChainsOfWindowsAgree) {
  const FuzzOptions options(2000);
  for (int64_t seed = options.first_seed; seed < options.end_seed && !HasFailure(); ++seed) {
    Random random(seed);
    ExpectSlicesOfResultsToAgree(RandomChainOfWindows(random), seed);
  }
}

}  // namespace
}  // namespace frit::ir
