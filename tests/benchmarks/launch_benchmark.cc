// What a warm launch costs beyond its kernel: compare the Launch benchmarks with Kernel.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "jit/session/builtin_ops.h"
#include "runtime/program/float_mode.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {
namespace {

constexpr const char* kInput = "f32[8](3)";

// The compiled function alone, with the allocation of its result.
void Kernel(benchmark::State& state) {
  const Graph body = ResolvedGraphFromText(R"(
      x = _Arg() {T: f32}
      square = Mul(x, x)
      y = AddV2(square, x)
      result = _Retval(y))",
                                           BuiltinOps());
  const Tensor x = TensorFromText(kInput);
  CpuDevice host;
  const std::unique_ptr<Backend> backend = *CreateCpuBackend(host);
  const std::array specs = {ArgumentSpec{.type = {x.dtype(), x.shape()}}};
  const std::unique_ptr<Executable> executable =
      *BuildExecutable(std::move(LowerGraph(body, specs)->module), *backend);
  const ScopedFloatMode float_mode;
  for ([[maybe_unused]] auto _ : state) {
    std::array<Tensor, 1> y;
    FRIT_CHECK(executable->Run(std::array{&x}, y).ok());
  }
}
BENCHMARK(Kernel);

void Repeat(benchmark::State& state, TestSession& session, const CallSpec& spec) {
  const Call* call = *session->Prepare(spec);
  const Tensor x = TensorFromText(kInput);
  std::vector<Tensor> outputs(spec.fetches.size());
  FRIT_CHECK(call->Run(std::array{&x}, outputs).ok());
  for ([[maybe_unused]] auto _ : state) FRIT_CHECK(call->Run(std::array{&x}, outputs).ok());
  FRIT_CHECK(session.count(Counter::kPlans) == 1 && session.count(Counter::kFallbackRuns) == 0);
}

// A whole run of a session: checking the feed, the executor, the plan cache and the kernel.
void Launch(benchmark::State& state) {
  static TestSession session(R"(
      x = Placeholder() {dtype: f32}
      square = Mul(x, x)
      y = AddV2(square, x))");
  Repeat(state, session, {.feeds = {"x"}, .fetches = {"y"}});
}
BENCHMARK(Launch)->ThreadRange(1, 2);

// The same, with a variable to lock and write back.
void LaunchThatUpdatesAVariable(benchmark::State& state) {
  TestSession session(R"(
      x = Placeholder() {dtype: f32}
      v = VarHandleOp() {dtype: f32, shape: shape[8], shared_name: 'v'}
      square = Mul(x, x)
      add = AssignAddVariableOp(v, square) {dtype: f32})");
  session.Assign("v", kInput);
  Repeat(state, session, {.feeds = {"x"}, .targets = {"add"}});
}
BENCHMARK(LaunchThatUpdatesAVariable);

// A cluster of 20 nodes, on batches that all hold about as much. Either its plans of 64 shapes stay
// cached, or each of 4,096 has been dropped by the time that it comes again.
void LaunchOnShapes(benchmark::State& state, int shapes) {
  TestSession session(R"(
      x = Placeholder() {dtype: f32}
      ids = Placeholder() {dtype: i32}
      last = Const() {value: i32[](-1)}
      first = Const() {value: i32[](0)}
      mean = Mean(x, last) {keep_dims: true}
      centred = Sub(x, mean)
      square = Square(centred)
      variance = Mean(square, last) {keep_dims: true}
      shifted = Softplus(variance)
      scale = Rsqrt(shifted)
      normal = Mul(centred, scale)
      gate = Sigmoid(normal)
      gated = Mul(gate, normal)
      sum = AddV2(gated, x)
      picked = GatherV2(sum, ids, first)
      bent = Tanh(picked)
      largest = Max(bent, last) {keep_dims: true}
      lowered = Sub(bent, largest)
      raised = Exp(lowered)
      total = Sum(raised, last) {keep_dims: true}
      logarithm = Log(total)
      score = Sub(lowered, logarithm)
      negated = Neg(score)
      y = Sum(negated, last))");
  const Call* call = *session->Prepare({.feeds = {"x", "ids"}, .fetches = {"y"}});
  std::vector<std::array<Tensor, 2>> batches;
  for (int i = 0; i < shapes; ++i) {
    const int rows = 20 + (i % 64);
    const int picks = 100 + (shapes > 64 ? i / 64 : i);
    batches.push_back({TensorFromText(absl::StrCat("f32[", rows, ",16](1)")),
                       TensorFromText(absl::StrCat("i32[", picks, "](3)"))});
  }
  std::array<Tensor, 1> y;
  const auto run = [&](const std::array<Tensor, 2>& batch) {
    FRIT_CHECK(call->Run(std::array{batch.data(), &batch[1]}, y).ok());
  };
  std::ranges::for_each(batches, run);
  const int64_t plans = session.count(Counter::kPlans);
  size_t next = 0;
  for ([[maybe_unused]] auto _ : state) run(batches[next++ % batches.size()]);
  FRIT_CHECK(session.count(Counter::kFallbackRuns) == 0);
  FRIT_CHECK(session.count(Counter::kPlans) - plans == (shapes > 64 ? state.iterations() : 0));
}
BENCHMARK_CAPTURE(LaunchOnShapes, known, 64);
BENCHMARK_CAPTURE(LaunchOnShapes, new, 4096);

}  // namespace
}  // namespace frit
