#include <string>

#include "absl/strings/str_replace.h"
#include "codegen/backends/gpu/gpu_backend.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "jit/cache_tools/request.h"
#include "jit/engine/entries/program_source.h"
#include "jit/session/builtin_ops.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/jit/gpu_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::HasSubstr;

// It has weights to pack, a small constant, and a check.
constexpr const char* kLayer = R"(
    x = Placeholder() {dtype: f32}
    weights = Const() {value: f32[40,24](WEIGHTS)}
    product = MatMul(x, weights)
    scale = Const() {value: f32[](2)}
    scaled = Mul(product, scale)
    checked = CheckNumerics(scaled) {message: 'bad'}
    y = Tanh(checked))";

std::string Layer(const char* last_weight = "0.5") {
  std::string weights;
  for (int i = 1; i < 40 * 24; ++i) absl::StrAppend(&weights, (i % 7) * 0.01, ", ");
  return absl::StrReplaceAll(kLayer, {{"WEIGHTS", weights + last_weight}});
}

class CodeCacheTest : public testing::Test {
 protected:
  // Each run is like a new process, as nothing stays in memory.
  std::vector<double> Run(const std::string& graph, const std::string& flags = "", int rows = 5,
                          const SessionOptions& options = {}) {
    TestSession session(
        graph, absl::StrCat("--memory_cache_max_bytes=0 --cache_dir=", scratch_.root(), " ", flags),
        options);
    std::vector<double> y =
        session.Fetch("y", {{"x", TensorFromText(absl::StrCat("f32[", rows, ",40](0.25)"))}});
    compiled_ = session.count(Counter::kKernelsCompiled);
    planned_ = session.count(Counter::kPlans) - session.count(Counter::kPlansFromDisk);
    return y;
  }

  std::string Ask(const char* command) const {
    return RunCacheRequest({.command = command, .flags = {.cache = {scratch_.root()}}, .limit = 1})
        ->text;
  }

  ScratchDirectory scratch_;
  int64_t compiled_ = 0;
  int64_t planned_ = 0;
};

TEST_F(CodeCacheTest, NamesAndThreadsCauseNoMiss) {
  const std::vector<double> first = Run(Layer(), "--threads=1");
  EXPECT_GT(compiled_, 0);
  const std::string renamed = absl::StrReplaceAll(Layer(), {{"product", "p"}, {"weights", "w"}});
  EXPECT_EQ(Run(renamed, "--threads=3 --model_name=other"), first);
  EXPECT_EQ(compiled_ + planned_, 0);
}

TEST_F(CodeCacheTest, OtherWeightsShareCodeAndGiveTheirOwnAnswer) {
  const std::vector<double> first = Run(Layer());
  const std::vector<double> second = Run(Layer("-3"));
  EXPECT_EQ(compiled_, 0);
  EXPECT_NE(second, first);
  EXPECT_EQ(second, Run(Layer("-3"), "--cache_dir="));
}

TEST_F(CodeCacheTest, WhyNamesWhatDiffered) {
  Run(Layer());
  EXPECT_THAT(Ask("why"), HasSubstr("Nothing earlier"));
  Run(Layer(), "", 9);
  EXPECT_THAT(Ask("why"), HasSubstr("shape: argument 0 was f32[5,40], and is f32[9,40]\n"));
  Run(Layer(), "--winograd=off");
  EXPECT_THAT(Ask("why"), HasSubstr("flag: --winograd was on, and is off\n"));
  Run(absl::StrReplaceAll(Layer(), {{"f32[](2)", "f32[](3)"}}));
  EXPECT_THAT(Ask("why"), HasSubstr("constant: node 'scale' (Const) was"));
  Run(Layer("1"));
  EXPECT_THAT(Ask("why"), HasSubstr("constant: "));
  Run(Layer(), "--arch=neoverse-v1");
  EXPECT_THAT(Ask("why"), HasSubstr(", and is neoverse-v1\n"));
  EXPECT_THAT(Ask("stats"), HasSubstr("\n6  "));
}

TEST_F(CodeCacheTest, CodeCompiledForAGpuElsewhereServesIt) {
  const std::string arch = (*CreateGpuBackend(SessionGpu()))->target().processor;
  Run(Layer(), "--device=gpu --arch=" + arch);
  EXPECT_GT(compiled_, 0);
  const std::vector<double> y = Run(Layer(), "", 5, GpuSessionOptions());
  EXPECT_EQ(compiled_ + planned_, 0);
  EXPECT_EQ(y, Run(Layer(), "--cache_dir=", 5, GpuSessionOptions()));
}

TEST(ProgramSourceTest, AStoredPlanTakesItsNamesFromTheGraphThatFindsIt) {
  const auto lower = [](const char* name) {
    const Graph body = ResolvedGraphFromText(
        absl::StrCat("x = _Arg() {T: f32}\n", name,
                     " = CheckNumerics(x) {message: 'm'}\nr = _Retval(", name, ")"),
        BuiltinOps());
    const ArgumentSpec x{.type = {DType::kFloat32, {3}}};
    return std::move(LowerGraph(body, {&x, 1})->module);
  };
  ConstantDigests digests;
  ir::Module theirs = lower("theirs");
  const ProgramSource writer(theirs, {}, digests);
  const ProgramSource reader(lower("ours"), {}, digests);
  const Target target{.triple = "x86_64-unknown-linux-gnu"};
  ASSERT_EQ(writer.KeyFor(target), reader.KeyFor(target));
  const Program found = *reader.Decode(writer.Encode(*Compile(std::move(theirs), target)));
  const Program fresh = *Compile(lower("ours"), target);
  EXPECT_THAT(PlanText(found, MainPlan(found)), HasSubstr("node 'ours'"));
  EXPECT_EQ(PlanText(found, MainPlan(found)), PlanText(fresh, MainPlan(fresh)));
  const uint32_t check = MainPlan(fresh).checks.at(0).number;
  EXPECT_EQ(found.Outcome(MainPlan(found), check), fresh.Outcome(MainPlan(fresh), check));
}

}  // namespace
}  // namespace frit
