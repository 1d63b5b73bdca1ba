#include <set>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "runtime/device/cpu_device.h"
#include "runtime/ops/op_def.h"
#include "tests/support/codegen/recorded_cases.h"
#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/tensor_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

TEST(PrepareTest, ARandomOpAndItsPreparedVersionShareOneStream) {
  const char* const text = R"(
      shape = Const() {value: i32[1](5)}
      draw = RandomUniform(shape) {dtype: f32, seed: 1, seed2: 2}
      out = _Retval(draw))";
  GraphRunner plain(RegisterLoweredOps);
  const Tensor first = plain.Run(text).value()[0];
  const Tensor second = plain.Run(text).value()[0];
  ASSERT_FALSE(first.IsIdenticalTo(second));

  GraphRunner mixed(RegisterLoweredOps);
  Graph graph = ResolvedGraphFromText(text, mixed.registry());
  const Node& draw = *graph.FindNode("draw");
  EXPECT_TRUE(draw.def->refuse_compilation(draw));
  ASSERT_OK(PrepareForCompilation(graph, mixed.registry()));
  EXPECT_FALSE(draw.def->refuse_compilation(draw));
  ASSERT_OK_AND_ASSIGN(const auto prepared,
                       Executor::Create(std::move(graph), mixed.environment()));
  EXPECT_TRUE(mixed.Run(text).value()[0].IsIdenticalTo(first));
  EXPECT_TRUE(GraphRunner::Run(*prepared).value()[0].IsIdenticalTo(second));
}

TEST(PrepareTest, WithoutSeedsEachSessionHasItsOwnStream) {
  const auto draw = [] {
    return GraphRunner(RegisterLoweredOps)
        .Run(R"(
        shape = Const() {value: i32[1](8)}
        draw = RandomUniform(shape) {dtype: f32}
        out = _Retval(draw))")
        .value()[0];
  };
  EXPECT_FALSE(draw().IsIdenticalTo(draw()));
}

// The op that the case's node becomes when every input but its second is a constant.
std::string PreparedOp(const RecordedCase& recorded, const OpRegistry& registry) {
  Graph graph;
  Node* node = graph.AddNode("node", recorded.op, {}, recorded.attrs);
  for (const RecordedCase::Input& input : recorded.inputs) {
    const DType dtype = input.is_variable ? DType::kResource : input.dtype;
    const bool is_fed = input.is_variable || node->inputs.size() == 1;
    node->inputs.push_back(
        {is_fed ? graph.AddNode("fed", kArgOp, {}, {{"T", dtype}, {"index", int64_t{0}}})
                : graph.AddNode("fixed", "Const", {}, {{"dtype", dtype}, {"value", input.value}}),
         0});
  }
  EXPECT_OK(ResolveOps(graph, registry));
  EXPECT_OK(PrepareForCompilation(graph, registry));
  return node->op;
}

TEST(PrepareTest, SlicesThatTakeIndicesAtRunTimeAgreeWithTheRecordings) {
  CpuDevice device(1);
  ASSERT_OK_AND_ASSIGN(const std::unique_ptr<Backend> backend, CreateCpuBackend(device));
  RecordedCaseRunner runner;
  std::set<std::string> seen;
  for (RecordedCase& recorded :
       ReadRecordedCases(FRIT_SOURCE_DIR "/tests/codegen/ops/recorded/indexing.txt")) {
    const std::string op = PreparedOp(recorded, runner.registry());
    if (op == std::exchange(recorded.op, op)) continue;
    seen.insert(op);
    EXPECT_TRUE(AgreesWithRecording(runner.RunUncompiled(recorded), recorded));
    if (runner.CanCompile(recorded)) {
      EXPECT_TRUE(AgreesWithRecording(runner.RunCompiled(recorded, *backend), recorded));
    }
  }
  EXPECT_THAT(seen, testing::SizeIs(5));
}

}  // namespace
}  // namespace frit
