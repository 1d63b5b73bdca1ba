// What a warm launch costs beyond its kernel: compare the Launch benchmarks with Kernel.

#include <benchmark/benchmark.h>

#include <array>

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

}  // namespace
}  // namespace frit
