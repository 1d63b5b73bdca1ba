#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "runtime/ops/op_def.h"
#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/tensor_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::ElementsAre;

TEST(DerivedKernelTest, FollowsChangingShapesAndConstants) {
  GraphRunner runner(RegisterLoweredOps);
  ASSERT_OK_AND_ASSIGN(const auto executor, runner.Build(R"(
      x = _Arg() {T: f32}
      axis = _Arg() {T: i32}
      sum = Sum(x, axis)
      out = _Retval(sum))"));
  // More signatures than a kernel keeps, each of them twice.
  for (int round = 0; round < 24; ++round) {
    const int rows = 1 + round % 6;
    const int axis = round / 6 % 2;
    ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results,
                         GraphRunner::Run(*executor, {absl::StrCat("f32[", rows, ",7](1)"),
                                                      absl::StrCat("i32[](", axis, ")")}));
    EXPECT_THAT(results, ElementsAre(IsTensor(axis == 0 ? absl::StrCat("f32[7](", rows, ")")
                                                        : absl::StrCat("f32[", rows, "](7)"))));
  }
}

TEST(DerivedKernelTest, MovesHandles) {
  GraphRunner runner(RegisterLoweredOps);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, runner.Run(R"(
      v = VarHandleOp() {dtype: f32, shared_name: 'v'}
      w = VarHandleOp() {dtype: f32, shared_name: 'w'}
      both = Pack(v, w)
      index = Const() {value: i32[](1)}
      chosen = Gather(both, index)
      value = Const() {value: f32[](3)}
      write = AssignVariableOp(chosen, value)
      read = ReadVariableOp(w, ^write) {dtype: f32}
      out = _Retval(read))"));
  EXPECT_THAT(results, ElementsAre(IsTensor("f32[](3)")));
}

// What the shape function of the node `y` makes of `inputs`.
StaticValue Infer(absl::string_view text, const std::vector<StaticValue>& inputs) {
  GraphRunner runner(RegisterLoweredOps);
  const Graph graph = ResolvedGraphFromText(text, runner.registry());
  const Node& node = *graph.FindNode("y");
  StaticValue output = {node.output_types[0]};
  EXPECT_OK(node.def->infer_shapes(node, inputs, {&output, 1}));
  return output;
}

TEST(DerivedShapeFunctionTest, NeedsKnownShapesAndConstants) {
  const char* const graph = "x = _Arg() {T: f32}  axis = _Arg() {T: i32}  y = Sum(x, axis)";
  const StaticValue matrix = {DType::kFloat32, {Dims{2, 3}}};
  const auto axis = [](int32_t n) {
    return StaticValue{DType::kInt32, {Dims{}}, Tensor::Scalar(n)};
  };
  EXPECT_EQ(Infer(graph, {matrix, axis(0)}).shape.ToString(), "[3]");
  EXPECT_EQ(Infer(graph, {matrix, {DType::kInt32, {Dims{}}}}).shape, PartialShape());
  EXPECT_EQ(Infer(graph, {{DType::kFloat32, {Dims{-1, 3}}}, axis(0)}).shape, PartialShape());
  EXPECT_EQ(Infer(graph, {matrix, axis(2)}).shape, PartialShape());
}

TEST(DerivedShapeFunctionTest, FoldsSmallIntegersUnlessThatCouldFail) {
  EXPECT_THAT(
      Infer("x = _Arg() {T: f32}  y = Shape(x)", {{DType::kFloat32, {Dims{200, 3}}}}).constant,
      IsTensor("i32[2](200, 3)"));
  const StaticValue zero = {DType::kInt32, {Dims{}}, Tensor::Scalar(0)};
  EXPECT_FALSE(Infer("x = _Arg() {T: i32}  y = FloorDiv(x, x)", {zero, zero}).constant.valid());
}

}  // namespace
}  // namespace frit
