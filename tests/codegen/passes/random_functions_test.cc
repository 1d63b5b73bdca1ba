#include <gmock/gmock.h>

#include <set>

#include "codegen/backends/cpu/passes/fold_scales.h"
#include "codegen/ir/rewrite.h"
#include "codegen/ir/text.h"
#include "codegen/passes/canonicalize_reductions.h"
#include "codegen/passes/contract_fma.h"
#include "codegen/passes/expand_conv_gradients.h"
#include "codegen/passes/expand_sorts.h"
#include "codegen/passes/merge_sibling_products.h"
#include "codegen/passes/merge_summed_products.h"
#include "codegen/passes/remove_unread_elements.h"
#include "codegen/passes/simplify.h"
#include "codegen/passes/split_reductions.h"
#include "codegen/passes/widen.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/codegen/random_function.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

// Thrown, so that the function is shrunk like any other that fails.
void Promise(bool holds, const char* what) {
  if (!holds) throw TypeError(what);
}

void SimplifyAndInspect(Function& function) {
  Simplify(function);
  for (const Instruction* op : function.instructions()) {
    Promise(op->type.size() > 0 || op->opcode <= Opcode::kConstant, "an empty value is computed");
    for (const Instruction* operand : op->operands)
      Promise(operand->type.size() > 0, "an operand is empty");
  }
  Promise(!Simplify(function), "a second Simplify finds more");
}

void RunAllPasses(Function& function) {
  Simplify(function);
  RemoveUnreadElements(function);
  Simplify(function);
  FoldScales(function);
  MergeSummedProducts(function);
  StackShortProducts(function);
  JoinNarrowProducts(function);
  WidenHalfReductions(function);
  WidenFactors(function);
  ExpandConvGradients(function);
  ExpandSorts(function);
  Simplify(function);
  CanonicalizeReductions(function);
  // Small enough that the random functions meet it.
  SplitReductions(function, {.large_slab = 32, .least_block_elements = 8, .most_blocks = 12});
  Simplify(function);
  ContractFma(function);
  for (const Instruction* op : function.instructions()) {
    Promise(op->opcode != Opcode::kConvInputGrad && op->opcode != Opcode::kConvFilterGrad,
            "a gradient is left");
    if (op->opcode != Opcode::kReduce) continue;
    const Dims& axes = op->attrs<ReduceAttrs>().axes;
    Promise(axes.back() - axes.front() + 1 == std::ssize(axes), "a reduce has a gap in its axes");
    Promise(AccumulatorType(op->type.dtype) == op->type.dtype, "a reduce is 16 bits wide");
  }
}

TEST(RandomFunctionsTest, SimplifyKeepsResultsAndItsPromises) {
  ExpectAgreementOnRandomFunctions(300, AfterPass(SimplifyAndInspect));
}

TEST(RandomFunctionsTest, AllPassesInOrderKeepResults) {
  ExpectAgreementOnRandomFunctions(300, AfterPass(RunAllPasses));
}

TEST(RandomFunctionsTest, CoverEveryOpcodeAndElementType) {
  std::set<Opcode> opcodes;
  std::set<DType> dtypes;
  for (int seed = 0; seed < 1500; ++seed) {
    const Function function = RandomFunction(seed);
    for (const Instruction* op : function.instructions()) {
      opcodes.insert(op->opcode);
      dtypes.insert(op->type.dtype);
    }
  }
  // Only a back end makes these.
  opcodes.insert(
      {Opcode::kTileTransform, Opcode::kWinogradConv, Opcode::kSortByByte, Opcode::kSortRows});
  EXPECT_EQ(opcodes.size(), static_cast<size_t>(Opcode::kCheck) + 1);
  EXPECT_EQ(dtypes.size(), static_cast<size_t>(DType::kFloat64) + 1);
}

TEST(RandomFunctionsTest, ComparisonFindsASmallErrorAndShrinksToIt) {
  const Function function = *Parse(R"(
    func(%x: f32[9,33]) {
      %e = exp %x
      %s = reduce %e combine=add axes=[1]
      %t = tanh %x
      return %t, %s
    })");
  const Runner faulty = AfterPass([](Function& f) {
    Rewrite(f, [](Function&, const Instruction& old, std::span<const Value> operands) {
      return old.opcode == Opcode::kExp ? Exp(operands[0]) * 1.0001 : Value();
    });
  });
  EXPECT_THAT(
      ShrinkDisagreement(function, RandomArguments(function), faulty),
      testing::EndsWith("func(%0: f32[9,33]) {\n  %1 = exp %0 : f32[9,33]\n  return %1\n}\n"));
}

}  // namespace
}  // namespace frit::ir
