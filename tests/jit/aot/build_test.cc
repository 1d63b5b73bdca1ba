#include "jit/aot/build.h"

#include <filesystem>
#include <string>

#include "jit/session/variables.h"
#include "runtime/files/file_io.h"
#include "tests/jit/aot/loaded_program.h"
#include "tests/jit/aot/toolchain.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit::aot {
namespace {

using ::testing::HasSubstr;

constexpr const char* kStrictly =
    " -std=c++20 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -pthread ";

constexpr absl::string_view kSmallCnn = R"(
  image = Placeholder() {dtype: f32}
  first = VarHandleOp() {dtype: f32, shared_name: 'first', shape: shape[3,3,3,16]}
  second = VarHandleOp() {dtype: f32, shared_name: 'second', shape: shape[3,3,16,1]}
  dense = VarHandleOp() {dtype: f32, shared_name: 'dense', shape: shape[16,10]}
  w1 = ReadVariableOp(first) {dtype: f32}
  w2 = ReadVariableOp(second) {dtype: f32}
  w3 = ReadVariableOp(dense) {dtype: f32}
  conv = Conv2D(image, w1) {strides: [1, 1, 1, 1], padding: 'SAME'}
  relu = Relu(conv)
  pool = MaxPool(relu) {ksize: [1, 2, 2, 1], strides: [1, 2, 2, 1], padding: 'VALID'}
  depthwise = DepthwiseConv2dNative(pool, w2) {strides: [1, 1, 1, 1], padding: 'SAME'}
  tanh = Tanh(depthwise)
  axes = Const() {value: i32[2](1, 2)}
  mean = Mean(tanh, axes)
  logits = MatMul(mean, w3)
  classes = Softmax(logits))";

class BuildTest : public testing::Test {
 protected:
  absl::StatusOr<std::string> Build(TestSession& session, const NamedTensors& feeds, CallSpec spec,
                                    const std::string& name, const std::string& class_name = "") {
    FRIT_ASSIGN_OR_RETURN(const auto prepared, PrepareWith(session, feeds, std::move(spec)));
    return BuildAheadOfTime(*session, *prepared.first, prepared.second,
                            {scratch_.root(), name, class_name});
  }

  absl::Status BuildCnn(const std::string& flags, uint64_t seed = 1) {
    TestSession session(kSmallCnn, flags);
    Random random(seed);
    for (const auto& [name, dtype, shape] : ListVariables(session->model().graph)) {
      FRIT_RETURN_IF_ERROR(
          AssignVariable(*session, name, ir::RandomTensor({dtype, *shape.dims}, random)));
    }
    const Tensor image = ir::RandomTensor({DType::kFloat32, {2, 29, 31, 3}}, random);
    return Build(session, {{"image", image}}, {.fetches = {"logits", "classes"}}, "cnn").status();
  }

  std::string Shell(const std::string& command, int status = 0) {
    const ShellOutcome outcome = RunInShell(scratch_.root(), command);
    EXPECT_EQ(outcome.status, status) << command << "\n" << outcome.output;
    return outcome.output;
  }

  ScratchDirectory scratch_;
};

TEST_F(BuildTest, ACnnForAArch64GivesTheRightAnswer) {
  const Toolchain tools("aarch64");
  if (!tools.Missing().empty()) GTEST_SKIP() << tools.Missing();
  ASSERT_OK(BuildCnn("--arch=aarch64"));
  Shell(tools.compiler + kStrictly + "cnn_test.cc libcnn.a -o test");
  EXPECT_THAT(
      Shell((tools.is_native ? "" : tools.emulator) + " ./test --threads=3 --tolerance=1e-5"),
      HasSubstr("passed"));
}

TEST_F(BuildTest, TheTestCanFailAndAnOlderProcessorGetsAnError) {
  const Toolchain tools("x86_64");
  if (!tools.is_native || !IsInstalled(tools.emulator))
    GTEST_SKIP() << "needs x86-64 and qemu-user";
  ASSERT_OK(BuildCnn("--arch=x86-64-v3"));
  Shell(tools.compiler + kStrictly + "cnn_test.cc libcnn.a -o test");
  EXPECT_THAT(Shell(tools.emulator + " -cpu Nehalem ./test", 1),
              HasSubstr("compiled for a processor with avx, which this one lacks"));
  EXPECT_THAT(Shell(tools.emulator + " -cpu max ./test --tolerance=1e-12", 1),
              HasSubstr("too large"));
  EXPECT_THAT(Shell("./test --threads=none", 2), HasSubstr("expected --threads=N"));

  ASSERT_OK(BuildCnn("--arch=alderlake"));
  Shell(tools.compiler + kStrictly + "cnn_test.cc libcnn.a -o test");
  EXPECT_THAT(Shell(tools.emulator + " -cpu Haswell ./test", 1), HasSubstr("with avxvnni, which"));
}

TEST_F(BuildTest, IsRepeatableAndAHeaderNamesOnlyItsOwnLibrary) {
  const auto read = [&](const char* name) { return *ReadFile(scratch_.Path(name)); };
  ASSERT_OK(BuildCnn("--threads=1"));
  const std::string library = read("libcnn.a");
  const std::string header = read("cnn.hpp");
  ASSERT_OK(BuildCnn("--threads=3"));
  EXPECT_TRUE(read("libcnn.a") == library);
  EXPECT_EQ(read("cnn.hpp"), header);
  ASSERT_OK(BuildCnn("", /*seed=*/2));
  EXPECT_NE(read("cnn.hpp"), header);
}

// Two models in one file, with every type and awkward names, counting the allocations of warm runs.
TEST_F(BuildTest, AnyNamesAndTypesCompileAndAWarmRunAllocatesNothing) {
  const NamedTensors feeds = {{"class", TensorFromText("f32[2](1, 2)")},
                              {"a/b", TensorFromText("bool[](1)")},
                              {"a_b", TensorFromText("f16[1](1)")},
                              {"errno", TensorFromText("bf16[1](1)")},
                              {"9", TensorFromText("c64[1](0)")},
                              {"Arguments", TensorFromText("u8[0]()")},
                              {"*/\\\n#error", TensorFromText("f64[1](1)")},
                              {"@NAME@ $0\\", TensorFromText("i64[1](1)")}};
  Model model;
  CallSpec spec;
  for (const auto& [name, value] : feeds) {
    model.graph.AddNode(name, "Placeholder", {}, {{"dtype", value.dtype()}});
    spec.fetches.push_back(name);
  }
  TestSession odd(std::move(model));
  ASSERT_OK(Build(odd, feeds, spec, "odd-names", "outer::inner::Odd"));
  TestSession counter(R"(
    count = VarHandleOp() {dtype: f32, shared_name: 'count', shape: shape[2]}
    x = Placeholder() {dtype: f32}
    add = AssignAddVariableOp(count, x) {dtype: f32})");
  counter.Assign("count", "f32[2](0)");
  ASSERT_OK(Build(counter, {{"x", feeds[0].second}}, {.targets = {"add"}}, "counter"));

  scratch_.Write("both.cc", R"(
    #include <cerrno>
    #include <cstdio>
    #include <cstdlib>
    #include <frit/frit.hpp>
    #include "counter.hpp"
    #include "odd-names.hpp"

    static int allocations = 0;
    void* operator new(size_t bytes) { return ++allocations, std::malloc(bytes); }
    void operator delete(void* memory) noexcept { std::free(memory); }
    void operator delete(void* memory, size_t) noexcept { std::free(memory); }

    int main() {
      using Odd = outer::inner::Odd;
      static_assert(Odd::ResultShapes::class_.shape[0] == 2 && Odd::ArgumentShapes::a_b_2.size == 1);
      std::puts(Odd().Run({}, {}).message);
      Counter counter;
      const float x[] = {1, 2};
      for (int step = 0; step < 10; ++step) {
        if (step == 2) allocations = 0;
        if (!counter.Run({.x = x}, {}).ok()) return 1;
      }
      const Counter moved = std::move(counter);
      std::printf("%g after %d allocations\n", moved.Get(Counter::Variables::count)[1], allocations);
    })");
  const std::string compile = Toolchain().compiler + kStrictly;
  EXPECT_EQ(Shell(compile + "-I'" FRIT_SOURCE_DIR
                            "/jit/api/include' both.cc -L. -lcounter -lodd-names && ./a.out"),
            "the argument 'class' must have 8 bytes, but has 0\n20 after 0 allocations\n");
  EXPECT_THAT(
      Shell(compile + "-fno-exceptions -fno-rtti odd-names_test.cc libodd-names.a && ./a.out"),
      HasSubstr("passed"));
  EXPECT_THAT(Shell(compile + "counter_benchmark.cc libcounter.a && ./a.out --seconds=0.01"),
              HasSubstr("\"median_ms\""));
}

TEST_F(BuildTest, ARefusalWritesNothing) {
  TestSession session("x = Placeholder() {dtype: f32}\ny = Unique(x)\nz = Neg(x)");
  const NamedTensors x = {{"x", TensorFromText("f32[2](1)")}};
  EXPECT_THAT(Build(session, x, {.fetches = {"y"}}, "y"),
              FailsWith(absl::StatusCode::kUnimplemented, "node 'y' (Unique)"));
  EXPECT_THAT(Build(session, x, {.fetches = {"z"}}, "z", "not a class"),
              FailsWith(absl::StatusCode::kInvalidArgument, "not a class"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch_.root()));
}

}  // namespace
}  // namespace frit::aot
