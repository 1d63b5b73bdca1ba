#include <string>

#include "absl/strings/str_replace.h"
#include "codegen/backends/gpu/gpu_backend.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "jit/cache_tools/request.h"
#include "jit/engine/engine.h"
#include "jit/engine/entries/program_source.h"
#include "jit/launch/body_source.h"
#include "jit/session/builtin_ops.h"
#include "runtime/functions/function_library.h"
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

Graph BodyWith(const std::string& nodes) {
  return ResolvedGraphFromText(absl::StrCat("x = _Arg() {T: f32}\n", nodes), BuiltinOps());
}

const Target kSomeTarget{.triple = "x86_64-unknown-linux-gnu"};

TEST(ProgramSourceTest, AStoredPlanTakesItsNamesFromTheGraphThatFindsIt) {
  const auto checking = [](const char* name) {
    return BodyWith(
        absl::StrCat(name, " = CheckNumerics(x) {message: 'm'}\nr = _Retval(", name, ")"));
  };
  const Signature signature = {{.type = {DType::kFloat32, {3}}}};
  const auto compile = [&](const Graph& body) {
    return *Compile(std::move(LowerGraph(body, signature)->module), kSomeTarget);
  };
  ConstantDigests digests;
  const ProgramSource writer(SourceOf(checking("theirs")), signature, {}, digests);
  const ProgramSource reader(SourceOf(checking("ours")), signature, {}, digests);
  ASSERT_EQ(writer.KeyFor(kSomeTarget), reader.KeyFor(kSomeTarget));
  const Program found = reader.Decode(writer.Encode({compile(checking("theirs"))}))->program;
  const Program fresh = compile(checking("ours"));
  EXPECT_THAT(PlanText(found, MainPlan(found)), HasSubstr("node 'ours'"));
  EXPECT_EQ(PlanText(found, MainPlan(found)), PlanText(fresh, MainPlan(fresh)));
  const uint32_t check = MainPlan(fresh).checks.at(0).number;
  EXPECT_EQ(found.Outcome(MainPlan(found), check), fresh.Outcome(MainPlan(fresh), check));
}

// A call of `outer`, which calls `inner`, whose one node is `op` with the attribute `alpha`.
Graph CallOf(const std::string& outer, const std::string& inner, const char* op, float alpha) {
  const auto library = std::make_shared<FunctionLibrary>();
  library->Add({.name = outer, .nodes = {{.name = "call", .op = inner}}});
  library->Add({.name = inner, .nodes = {{.name = "y", .op = op, .attrs = {{"alpha", alpha}}}}});
  Graph body;
  body.library = library;
  body.AddNode("choice", "Case", {}, {{"branches", std::vector<FunctionRef>{{outer}}}});
  return body;
}

TEST(ProgramSourceTest, TheKeyCoversAllThatLoweringReads) {
  ConstantDigests digests;
  std::set<std::string> keys;
  const auto is_new = [&](const Graph& body, const Signature& signature = {}) {
    return keys.insert(ProgramSource(SourceOf(body), signature, {}, digests).KeyFor(kSomeTarget))
        .second;
  };
  for (const char* nodes :
       {"y = Neg(x)", "y = Abs(x)", "y = Neg(x)\nz = Sub(x, y)", "y = Neg(x)\nz = Sub(y, x)",
        "y = Neg(x)\nz = Sub(y, x, ^y)", "y = LeakyRelu(x) {alpha: 0.5}",
        "y = LeakyRelu(x) {alpha: 0.25}", "y = Const() {value: f32[2](0)}",
        "y = Const() {value: f32[1,2](0)}", "y = Const() {value: f32[2](0, 1)}",
        "y = Const() {value: i32[2](0)}"}) {
    EXPECT_TRUE(is_new(BodyWith(nodes))) << nodes;
  }
  EXPECT_TRUE(is_new(CallOf("f_1", "g_2", "LeakyRelu", 0.5F)));
  EXPECT_FALSE(is_new(CallOf("f_8", "g_9", "LeakyRelu", 0.5F)));
  EXPECT_TRUE(is_new(CallOf("f_1", "g_2", "LeakyRelu", 0.25F)));
  EXPECT_TRUE(is_new(CallOf("f_1", "g_2", "Relu", 0.5F)));

  using Kind = ArgumentSpec::Kind;
  const ir::Type type{DType::kInt32, {}};
  for (const ArgumentSpec& spec :
       Signature{{.type = type},
                 {.type = {DType::kInt32, {1}}},
                 {.type = type, .stable = true},
                 {.kind = Kind::kVariable, .type = type},
                 {.kind = Kind::kVariable, .type = type, .initialized = false},
                 {.kind = Kind::kVariable, .type = type, .alias_of = 0},
                 {.kind = Kind::kConstant, .type = type, .constant = TensorFromText("i32[](1)")},
                 {.kind = Kind::kConstant, .type = type, .constant = TensorFromText("i32[](2)")}}) {
    EXPECT_TRUE(is_new(Graph(), {spec})) << SignatureToString({spec});
  }
  const Limits tight{.tensor_bytes = 100};
  const ScopedLimits limits(tight);
  EXPECT_TRUE(is_new(BodyWith("y = Neg(x)")));
}

TEST(CompilerTest, AHitOnDiskLowersNothing) {
  const Graph body = BodyWith("y = Tanh(x)\nr = _Retval(y)");
  int lowerings = 0;
  const FrontEnd front_end{.lower =
                               [&](const Signature& signature) {
                                 ++lowerings;
                                 return LowerGraph(body, signature);
                               },
                           .source = [&] { return SourceOf(body); }};
  const ScratchDirectory scratch;
  const Signature signature = {{.type = {DType::kFloat32, {3}}}};
  for (int process = 0; process < 2; ++process) {
    const std::shared_ptr<Engine> engine = *Engine::Create({.cache = {scratch.root()}});
    Families families;
    EXPECT_TRUE(
        (*engine->compiler())->Compile({front_end, families, signature, true}, nullptr).ok());
  }
  EXPECT_EQ(lowerings, 1);
}

}  // namespace
}  // namespace frit
