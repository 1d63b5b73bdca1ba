#include "codegen/from_tensorflow/lowering/lower_graph.h"

#include <cmath>

#include "codegen/evaluator/evaluator.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "codegen/ir/verifier.h"
#include "runtime/host_ops/host_ops.h"
#include "runtime/ops/op_registry.h"
#include "tests/support/runtime/tensor_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::ElementsAre;
using Kind = ArgumentSpec::Kind;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

ArgumentSpec Floats(const Shape& shape, Kind kind = Kind::kTensor) {
  return {.kind = kind, .type = {DType::kFloat32, shape}, .variable_name = "weights"};
}

class LowerGraphTest : public testing::Test {
 protected:
  LowerGraphTest() {
    RegisterHostOps(registry_);
    RegisterLoweredOps(registry_);
  }

  absl::StatusOr<Lowered> Lower(absl::string_view text,
                                const std::vector<ArgumentSpec>& arguments) {
    FRIT_ASSIGN_OR_RETURN(Lowered lowered,
                          LowerGraph(ResolvedGraphFromText(text, registry_), arguments));
    FRIT_RETURN_IF_ERROR(ir::Verify(lowered.module.function));
    return lowered;
  }

  static absl::StatusOr<std::vector<Tensor>> Run(const Lowered& lowered,
                                                 const std::vector<std::string>& texts) {
    std::vector<Tensor> arguments(texts.size());
    std::ranges::transform(texts, arguments.begin(),
                           [](const std::string& text) { return TensorFromText(text); });
    return ir::Evaluate(lowered.module.function, arguments);
  }

  OpRegistry registry_;
};

TEST_F(LowerGraphTest, ShapeArithmeticFoldsIntoConstantOperands) {
  const ArgumentSpec axis = {.kind = Kind::kConstant, .constant = TensorFromText("i32[1](0)")};
  ASSERT_OK_AND_ASSIGN(const Lowered lowered, Lower(R"(
      axis = _Arg() {T: i32}
      x = _Arg() {T: f32}
      shape = Shape(x)
      reversed = ReverseV2(shape, axis)
      y = Reshape(x, reversed)
      out = _Retval(y))",
                                                    {axis, Floats({2, 3})}));
  EXPECT_THAT(lowered.boundary.parameter_arguments, ElementsAre(1));
  EXPECT_EQ(lowered.module.function.results()[0]->type.ToString(), "f32[3,2]");
}

TEST_F(LowerGraphTest, OnlyNodesThatRepeatAnotherExactlyAreSkipped) {
  ASSERT_OK_AND_ASSIGN(const Lowered lowered, Lower(R"(
      x = _Arg() {T: f32}
      zero = Const() {value: f32[](0)}
      zero_again = Const() {value: f32[](0)}
      minus_zero = Const() {value: f32[](-0.0)}
      a = RealDiv(x, zero)
      b = RealDiv(x, zero_again)
      c = RealDiv(x, minus_zero)
      d = LeakyRelu(x) {alpha: 0.5}
      e = LeakyRelu(x) {alpha: 0.25}
      out_a = _Retval(a)
      out_b = _Retval(b)
      out_c = _Retval(c)
      out_d = _Retval(d)
      out_e = _Retval(e))",
                                                    {Floats({})}));
  EXPECT_EQ(lowered.module.function.results()[0], lowered.module.function.results()[1]);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, Run(lowered, {"f32[](-4)"}));
  std::vector<float> values(results.size());
  std::ranges::transform(results, values.begin(),
                         [](const Tensor& result) { return result.elements<float>()[0]; });
  EXPECT_THAT(values, ElementsAre(-INFINITY, -INFINITY, INFINITY, -2, -1));
}

TEST_F(LowerGraphTest, AConstantOperandThatIsDataIsAnError) {
  EXPECT_THAT(
      Lower(R"(
      x = _Arg() {T: f32}
      shape = _Arg() {T: i32}
      y = Reshape(x, shape))",
            {Floats({6}), {.type = {DType::kInt32, {2}}}}),
      FailsWith(absl::StatusCode::kFailedPrecondition, "'y' (Reshape): shape must be known"));
}

TEST_F(LowerGraphTest, ErrorsAndChecksNameTheirNode) {
  const char* const graph = R"(
      x = _Arg() {T: f32}
      y = _Arg() {T: f32}
      sum = AddV2(x, y)
      unused = CheckNumerics(sum) {message: 'in {braces}'})";
  EXPECT_THAT(Lower(graph, {Floats({2}), Floats({3})}),
              FailsWith(kInvalid, "node 'sum' (AddV2): Incompatible shapes: [2] vs. [3]"));
  ASSERT_OK_AND_ASSIGN(const Lowered lowered, Lower(graph, {Floats({2}), Floats({})}));
  EXPECT_THAT(Run(lowered, {"f32[2](1, nan)", "f32[](1)"}),
              FailsWith(kInvalid, "node 'unused' (CheckNumerics): in {braces}"));
}

TEST_F(LowerGraphTest, AssertShowsConstantTextAndRunTimeValues) {
  ASSERT_OK_AND_ASSIGN(const Lowered lowered, Lower(R"(
      x = _Arg() {T: f32}
      no = Const() {value: bool[](false)}
      text = Const() {value: string[]('x {was}')}
      check = Assert(no, text, x) {summarize: 2})",
                                                    {Floats({3})}));
  EXPECT_THAT(Run(lowered, {"f32[3](1, 2.5, 3)"}),
              FailsWith(kInvalid, "assertion failed: [x {was}] [1 2.5...]"));
}

constexpr const char* kWriteOneReadOther = R"(
    v = _Arg() {T: resource}
    w = _Arg() {T: resource}
    one = Const() {value: f32[](1)}
    write = AssignVariableOp(v, one)
    same = Identity(w)
    read = ReadVariableOp(same, ^write) {dtype: f32}
    out = _Retval(read))";

TEST_F(LowerGraphTest, AnAliasSeesTheWrite) {
  ArgumentSpec alias = Floats({}, Kind::kVariable);
  ASSERT_OK_AND_ASSIGN(const Lowered distinct, Lower(kWriteOneReadOther, {alias, alias}));
  EXPECT_THAT(Run(distinct, {"f32[](5)", "f32[](7)"}).value(),
              ElementsAre(IsTensor("f32[](7)"), IsTensor("f32[](1)")));

  alias.alias_of = 0;
  ASSERT_OK_AND_ASSIGN(const Lowered aliased,
                       Lower(kWriteOneReadOther, {Floats({}, Kind::kVariable), alias}));
  EXPECT_THAT(aliased.boundary.parameter_arguments, ElementsAre(0));
  EXPECT_THAT(aliased.boundary.updated_arguments, ElementsAre(0));
  EXPECT_THAT(Run(aliased, {"f32[](5)"}).value(),
              ElementsAre(IsTensor("f32[](1)"), IsTensor("f32[](1)")));
}

TEST_F(LowerGraphTest, AnUninitializedVariableCanBeWrittenButNotRead) {
  ArgumentSpec unset = Floats({}, Kind::kVariable);
  unset.initialized = false;
  ASSERT_OK_AND_ASSIGN(const Lowered lowered,
                       Lower(kWriteOneReadOther, {unset, Floats({}, Kind::kVariable)}));
  EXPECT_THAT(lowered.boundary.parameter_arguments, ElementsAre(1));
  EXPECT_THAT(Lower(kWriteOneReadOther, {unset, unset}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "'weights'"));
}

}  // namespace
}  // namespace frit
