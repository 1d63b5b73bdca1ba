#include "jit/session/session.h"

#include <filesystem>

#include "jit/session/variables.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using enum Counter;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

constexpr const char* kAffine = R"(
    in = Placeholder() {dtype: f32, shape: shape[?,2]}
    scale = Placeholder() {dtype: f32, shape: shape[]}
    start = Placeholder() {dtype: f32, shape: shape[]}
    v = VarHandleOp() {dtype: f32, shape: shape[], shared_name: 'v'}
    init = AssignVariableOp(v, start) {dtype: f32}
    read = ReadVariableOp(v) {dtype: f32}
    scaled = Mul(in, scale)
    out = AddV2(scaled, read))";

// y = x * factor + v, where the factor is 10 unless it is fed, and v starts at 5.
Model AffineModel() {
  Model model = ModelFromText(kAffine);
  model.signatures[kDefaultSignature] = {
      .inputs = {{"x", {"in:0", DType::kFloat32, {Dims{-1, 2}}}},
                 {"factor", {"scale:0", DType::kFloat32, {Dims{}}, Tensor::Scalar(10.0F)}}},
      .outputs = {{"y", {"out:0", DType::kFloat32}}}};
  model.setup = {{"starting", {{"start", Tensor::Scalar(5.0F)}}, "init"}};
  return model;
}

Tensor Row() { return TensorFromText("f32[1,2](1, 2)"); }

TEST(SessionTest, SetUpRunsUncompiledAndUncounted) {
  TestSession session(AffineModel());
  EXPECT_THAT(session.Read("v"), ElementsAre(5));
  for (int i = 0; i < kCounterCount; ++i) EXPECT_EQ(session.count(Counter(i)), 0);
}

TEST(SessionTest, TakesKeysTensorNamesAndDefaults) {
  TestSession session(AffineModel());
  EXPECT_THAT(session.Fetch("y", {{"x", Row()}}), ElementsAre(15, 25));
  EXPECT_THAT(session.Fetch("y", {{"x", Row()}, {"scale", Tensor::Scalar(2.0F)}}),
              ElementsAre(7, 9));
  EXPECT_THAT(session.Fetch("scaled:0", {{"in:0", Row()}}), ElementsAre(10, 20));
  EXPECT_THAT(session.Fetch("out", {{"scaled", Row()}}), ElementsAre(6, 7));
}

TEST(SessionTest, PreparesEachSpecOnce) {
  TestSession session(AffineModel());
  ASSERT_OK_AND_ASSIGN(const Call* call, session->Prepare({.feeds = {"x"}}));
  EXPECT_THAT(call->output_names(), ElementsAre("y"));
  EXPECT_EQ(*session->Prepare({.feeds = {"x"}}), call);
  EXPECT_EQ(session.count(kClusters), 1);
}

TEST(SessionTest, WrongFeedsSayWhatWasExpected) {
  TestSession session(AffineModel());
  EXPECT_THAT(session.Run({{"x", TensorFromText("f32[1,3](0)")}}, {}),
              FailsWith(kInvalid, "the input 'x' must be float32[?,2], but is float32[1,3]"));
  EXPECT_THAT(session.Run({{"x", TensorFromText("f64[1,2](0)")}}, {}),
              FailsWith(kInvalid, "but is float64[1,2]"));
  EXPECT_THAT(session.Run({{"factr", Row()}}, {}),
              AllOf(FailsWith(kInvalid, "'x' (float32[?,2])"),
                    FailsWith(kInvalid, "did you mean 'factor'")));
  EXPECT_THAT(session.Run({}, {}), FailsWith(kInvalid, "was not given 'x' (float32[?,2])"));
  EXPECT_FALSE(session.Run({{"x", Row()}, {"in", Row()}}, {}).ok());
  EXPECT_THAT(session->Prepare({.signature = "train"}).status().ToString(),
              testing::HasSubstr(kDefaultSignature));
}

TEST(SessionTest, ListsAllUnsupportedOpsThatAFetchNeeds) {
  TestSession session(Model{GraphFromText(R"(
      c = Const() {value: f32[](1)}
      a = Alpha(c)
      b = Beta(a)
      unneeded = Gamma(c))")});
  const std::string error = session.Run({}, {"b"}).status().ToString();
  EXPECT_THAT(error, AllOf(testing::HasSubstr("Alpha"), testing::HasSubstr("Beta"),
                           testing::Not(testing::HasSubstr("Gamma"))));
  EXPECT_THAT(session.Fetch("c"), ElementsAre(1));
}

TEST(SessionTest, VariablesAreCheckedByNameTypeAndShape) {
  TestSession session(kAffine);
  EXPECT_THAT(ReadVariable(*session, "v"), FailsWith(absl::StatusCode::kFailedPrecondition, "'v'"));
  EXPECT_THAT(ReadVariable(*session, "in"), FailsWith(absl::StatusCode::kNotFound, "'in'"));
  EXPECT_THAT(AssignVariable(*session, "v", Row()), FailsWith(kInvalid, "must be float32[]"));
}

TEST(SessionTest, SavesAndRestoresAGraphsVariablesOfBothKinds) {
  constexpr const char* kGraph = R"(
      old = VariableV2() {dtype: i32, shape: shape[2]}
      new = VarHandleOp() {dtype: f32, shape: shape[], shared_name: 'new'}
      doubled = AddV2(old, old))";
  const ScratchDirectory scratch;
  TestSession first(kGraph);
  first.Assign("old", "i32[2](1, 2)");
  EXPECT_THAT(SaveVariables(*first, scratch.Path("saved")),
              FailsWith(absl::StatusCode::kFailedPrecondition, "'new'"));
  first.Assign("new", "f32[](3)");
  ASSERT_OK(SaveVariables(*first, scratch.Path("saved")));

  TestSession second(kGraph);
  ASSERT_OK(RestoreVariables(*second, scratch.Path("saved")));
  EXPECT_THAT(second.Fetch("doubled"), ElementsAre(2, 4));
  EXPECT_THAT(second.Read("new"), ElementsAre(3));
}

TEST(SessionTest, DumpsEveryStage) {
  const ScratchDirectory scratch;
  TestSession(AffineModel(), "--dump_dir=" + scratch.Path("dump")).Fetch("y", {{"x", Row()}});
  std::vector<std::string> extensions;
  for (const auto& file : std::filesystem::recursive_directory_iterator(scratch.root())) {
    extensions.push_back(file.path().extension());
  }
  for (const char* extension : {".pbtxt", ".ir", ".ll", ".s"}) {
    EXPECT_THAT(extensions, Contains(extension));
  }
}

}  // namespace
}  // namespace frit
