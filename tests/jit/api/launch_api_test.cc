#include <gmock/gmock.h>

#include <array>
#include <string>

#include "frit/launch.h"

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A protobuf field of under 128 bytes.
std::string Field(int number, const std::string& bytes) {
  return std::string{static_cast<char>((number << 3) | 2), static_cast<char>(bytes.size())} + bytes;
}

std::string TypeAttr(const std::string& name, FritDType dtype) {
  return Field(5, Field(1, name) + Field(2, {6 << 3, static_cast<char>(dtype)}));
}

std::string NodeDef(const std::string& name, const std::string& op, const std::string& rest) {
  return Field(1, Field(1, name) + Field(2, op) + rest);
}

std::string Message(FritError* error) {
  std::string message = frit_error_message(error);
  frit_error_free(error);
  return message;
}

// y = x * x; v += y.
class LaunchApiTest : public testing::Test {
 protected:
  void SetUp() override {
    const std::array defaults = {"--auto_jit=off", "--compile=async"};
    const std::array flags = {"--auto_jit=on", "--compile=strict", "--cache_dir="};
    const FritEngineOptions options{sizeof(options), defaults.data(), defaults.size(), flags.data(),
                                    flags.size()};
    ASSERT_EQ(Message(frit_engine_create(&options, &engine_)), "");
    const std::string floats = TypeAttr("dtype", FRIT_FLOAT32);
    const std::string bytes =
        NodeDef("x", "Placeholder", floats) +
        NodeDef("v", "Placeholder", TypeAttr("dtype", FRIT_RESOURCE)) +
        NodeDef("y", "Square", Field(3, "x") + TypeAttr("T", FRIT_FLOAT32)) +
        NodeDef("add", "AssignAddVariableOp", Field(3, "v") + Field(3, "y") + floats);
    const std::array fetches = {"y", "add"};
    const FritRewriteOptions rewrite{sizeof(rewrite), fetches.data(), fetches.size()};
    ASSERT_EQ(Message(frit_engine_rewrite(engine_, bytes.data(), bytes.size(), &rewrite, &graph_)),
              "");
    ASSERT_EQ(frit_graph_launch_count(graph_), 1U);
    const void* node = nullptr;
    size_t size = 0;
    ASSERT_EQ(Message(frit_graph_launch(graph_, 0, &node, &size)), "");
    ASSERT_EQ(Message(frit_launch_create(engine_, node, size, &launch_)), "");
  }

  void TearDown() override {
    frit_engine_free(engine_);
    frit_launch_free(launch_);
    frit_graph_free(graph_);
    frit_tensor_free(output_);
  }

  std::string RunLaunch() {
    const FritLaunchRun run{sizeof(run), inputs_.data(), inputs_.size(), &output_, 1};
    return Message(frit_launch_run(launch_, &run, &ran_));
  }

  FritEngine* engine_ = nullptr;
  FritGraph* graph_ = nullptr;
  FritLaunch* launch_ = nullptr;
  FritTensor* output_ = nullptr;
  int32_t ran_ = 0;
  int64_t extent_ = 3;
  std::array<float, 3> x_ = {1, 2, 3};
  std::array<float, 3> v_ = {10, 20, 30};
  std::array<FritBuffer, 2> inputs_ = {
      {{sizeof(FritBuffer), FRIT_FLOAT32, 1, &extent_, x_.data()},
       {sizeof(FritBuffer), FRIT_FLOAT32, 1, &extent_, v_.data()}}};
};

TEST_F(LaunchApiTest, DescribesItsInputs) {
  ASSERT_EQ(frit_launch_input_count(launch_), 3U);
  FritLaunchInputInfo info = FRIT_INIT(FritLaunchInputInfo);
  ASSERT_EQ(Message(frit_launch_input(launch_, 1, &info)), "");
  EXPECT_EQ(info.kind, FRIT_INPUT_VARIABLE);
  EXPECT_TRUE(info.written);
  EXPECT_STREQ(info.user, "add");
  ASSERT_EQ(Message(frit_launch_input(launch_, 2, &info)), "");
  EXPECT_EQ(info.kind, FRIT_INPUT_GUARD);
  EXPECT_EQ(info.variable, 1U);
  EXPECT_THAT(Message(frit_launch_input(launch_, 3, &info)), HasSubstr("no input 3"));
}

TEST_F(LaunchApiTest, RunsOnTheCallersMemory) {
  ASSERT_EQ(RunLaunch(), "");
  ASSERT_TRUE(ran_);
  EXPECT_THAT(v_, ElementsAre(11, 24, 39));
  EXPECT_EQ(static_cast<const float*>(frit_tensor_data(output_))[2], 9);
}

TEST_F(LaunchApiTest, DeclinesShapesThatDoNotFitAndGivesAGraphToSayWhy) {
  const int64_t two = 2;
  inputs_[0].shape = &two;
  ASSERT_EQ(RunLaunch(), "");
  EXPECT_FALSE(ran_);
  EXPECT_THAT(v_, ElementsAre(10, 20, 30));

  FritGraph* fallback = nullptr;
  ASSERT_EQ(Message(frit_launch_fallback(launch_, inputs_.data(), inputs_.size(), &fallback)), "");
  EXPECT_THAT(
      std::string(static_cast<const char*>(frit_graph_data(fallback)), frit_graph_size(fallback)),
      HasSubstr("frit/final_1"));
  frit_graph_free(fallback);
}

TEST_F(LaunchApiTest, SaysWhatIsWrongWithItsArguments) {
  inputs_[1].dtype = FRIT_INT32;
  EXPECT_THAT(RunLaunch(), HasSubstr("the variable of node 'add' must be float32, but is int32"));
  inputs_[1].data = nullptr;
  EXPECT_THAT(RunLaunch(), HasSubstr("input 1: its data is NULL"));
  extent_ = -1;
  EXPECT_THAT(RunLaunch(), HasSubstr("input 0: no tensor can have the shape [-1]"));

  FritGraph* graph = nullptr;
  FritLaunch* launch = nullptr;
  EXPECT_THAT(Message(frit_engine_rewrite(engine_, "\xff", 1, nullptr, &graph)),
              HasSubstr("not a GraphDef"));
  EXPECT_THAT(Message(frit_launch_create(engine_, "\xff", 1, &launch)), HasSubstr("not a NodeDef"));
}

}  // namespace
