#include "runtime/files/file_io.h"
#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/results_matcher.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

std::string Text(const std::string& text) { return "string[]('" + text + "')"; }

TEST(CheckpointOpsTest, SaverWritesShardsThenMergesThem) {
  const ScratchDirectory scratch;
  GraphRunner runner;
  const std::string entries = R"(prefix = _Arg() {T: string}
      names = Const() {value: string[2]('v', 's')}  slices = Const() {value: string[2]('2 -', '')} )";
  ASSERT_OK(runner.Run(entries + R"(
      stem = _Arg() {T: string}  zero = Const() {value: i32[](0)}  one = Const() {value: i32[](1)}
      v = Const() {value: f32[2](1, 2)}
      shard = ShardedFilename(stem, zero, one)
      save = SaveV2(shard, names, slices, v, names)
      merge = MergeV2Checkpoints(shard, prefix, ^save))",
                       {Text(scratch.Path("model")), Text(scratch.Path("staging/part"))}));
  EXPECT_FALSE(FileExists(scratch.Path("staging")));

  const auto restore = [&](const char* types) {
    return runner.Run(entries + "r = RestoreV2(prefix, names, slices) {dtypes: " + types +
                          "} a = _Retval(r) b = _Retval(r:1)",
                      {Text(scratch.Path("model"))});
  };
  EXPECT_THAT(restore("[f32, string]"), Gives("f32[2](1, 2)", "string[2]('v', 's')"));
  EXPECT_THAT(restore("[f64, string]"),
              FailsWith(absl::StatusCode::kInvalidArgument, "the graph expects float64"));
}

TEST(ReadFileTest, GivesTheContentsOrNamesTheFile) {
  const ScratchDirectory scratch;
  const char* graph = "path = _Arg() {T: string}  read = ReadFile(path)  r = _Retval(read)";
  EXPECT_THAT(GraphRunner().Run(graph, {Text(scratch.Write("a", "text"))}),
              Gives("string[]('text')"));
  EXPECT_THAT(GraphRunner().Run(graph, {Text(scratch.Path("absent"))}),
              FailsWith(absl::StatusCode::kNotFound, "absent"));
}

TEST(PrintTest, FirstVersionStopsAfterItsLimit) {
  GraphRunner runner;
  ASSERT_OK_AND_ASSIGN(const auto executor, runner.Build(R"(
      x = Const() {value: i32[2](1, 2)}  text = Const() {value: string[]('b')}
      p = Print(x, x) {message: 'a', first_n: 1}  q = PrintV2(text, ^p) {end: '.'}  r = _Retval(p))"));
  testing::internal::CaptureStderr();
  for (int i = 0; i < 2; ++i) EXPECT_THAT(GraphRunner::Run(*executor), Gives("i32[2](1, 2)"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "a[1 2]\nb.b.");
}

}  // namespace
}  // namespace frit
