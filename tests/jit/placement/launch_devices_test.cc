#include "jit/placement/launch_devices.h"

#include <array>
#include <thread>

#include "runtime/gpu/exchange.h"
#include "tests/support/jit/gpu_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using enum Counter;

struct Traffic {
  int64_t uploaded_bytes, downloaded_bytes;
  bool operator==(const Traffic&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Traffic& traffic) {
    return out << traffic.uploaded_bytes << " bytes up, " << traffic.downloaded_bytes << " down";
  }
};

// Of the second call.
Traffic WarmTraffic(const std::function<void()>& step) {
  step();
  const GpuCounters before = SessionGpu().counters();
  step();
  const GpuCounters after = SessionGpu().counters();
  return {after.uploaded_bytes - before.uploaded_bytes,
          after.downloaded_bytes - before.downloaded_bytes};
}

NamedTensors X(absl::string_view value) { return {{"x", TensorFromText(value)}}; }

constexpr const char* kTraining = R"(
    x = Placeholder() {dtype: f32}
    v = VarHandleOp() {dtype: f32, shape: shape[100], shared_name: 'v'}
    rate = VarHandleOp() {dtype: f32, shape: shape[100], shared_name: 'rate'}
    r = ReadVariableOp(rate) {dtype: f32}
    step = Mul(x, r)
    update = AssignAddVariableOp(v, step) {dtype: f32}
    after = ReadVariableOp(v, ^update) {dtype: f32}
    axis = Const() {value: i32[](0)}
    total = Sum(after, axis)
    on_host = AssignSubVariableOp(v, x) {dtype: f32, _XlaCompile: false}
    pinned = AssignSubVariableOp(v, x) {dtype: f32} on '/device:CPU:0')";

TestSession Training(absl::string_view flags = "") {
  TestSession session = GpuSession(kTraining, flags);
  session.Assign("v", "f32[100](0)");
  session.Assign("rate", "f32[100](2)");
  return session;
}

TEST(GpuSessionTest, AWarmStepCopiesOnlyItsFeedsAndFetches) {
  TestSession session = Training();
  std::vector<double> total;
  EXPECT_EQ(WarmTraffic([&] { total = session.Fetch("total", X("f32[](1)")); }), (Traffic{4, 4}));
  EXPECT_THAT(total, ElementsAre(400));
  EXPECT_THAT(session.Read("v"), Each(4));
  EXPECT_EQ(session.count(kFallbackRuns), 0);
}

TEST(GpuSessionTest, VariablesFollowHostOpsPinnedClustersAndTheUser) {
  TestSession session = Training();
  const NamedTensors ones = X("f32[100](1)");
  EXPECT_THAT(session.Fetch("total", ones), ElementsAre(200));
  ASSERT_OK(session.Run(ones, {}, {"on_host"}));
  EXPECT_THAT(session.Fetch("total", ones), ElementsAre(300));
  const int64_t launches = SessionGpu().counters().kernel_launches;
  ASSERT_OK(session.Run(ones, {}, {"pinned"}));
  EXPECT_EQ(SessionGpu().counters().kernel_launches, launches);
  session.Assign("rate", "f32[100](5)");
  EXPECT_THAT(session.Fetch("total", ones), ElementsAre(700));
  EXPECT_EQ(session.count(kLaunches), 4);
}

TEST(GpuSessionTest, NoUpdateIsLostBetweenTheHostAndTheDevice) {
  TestSession session = Training();
  std::vector<std::jthread> threads;
  for (const char* target : {"update", "update", "on_host", "pinned"}) {
    threads.emplace_back([&session, target] {
      for (int i = 0; i < 50; ++i) ASSERT_OK(session.Run(X("f32[100](1)"), {}, {target}));
    });
  }
  threads.clear();
  EXPECT_THAT(session.Read("v"), Each(100));
}

TEST(GpuSessionTest, TheFallbackTakesAndGivesDeviceTensors) {
  TestSession session = Training("--compile=lazy --max_cluster_size=2");
  EXPECT_THAT(session.Fetch("total", X("f32[](1)")), ElementsAre(200));
  EXPECT_THAT(session.Fetch("total", X("f32[1](1)")), ElementsAre(400));
  EXPECT_GT(session.count(kFallbackRuns), 0);
}

TEST(GpuSessionTest, OnlyAHostOpsOperandsAndResultsCrossOver) {
  TestSession session = GpuSession(R"(
      x = Placeholder() {dtype: f32}
      shape = Placeholder() {dtype: i32}
      axis = Const() {value: i32[](0)}
      big = Mul(x, x)
      small = Sum(big, axis)
      host = Neg(small) {_XlaCompile: false}
      mixed = Mul(big, host)
      sum = AddV2(mixed, x)
      y = Reshape(sum, shape))");
  const NamedTensors feeds = {X("f32[10](1)")[0], {"shape", TensorFromText("i32[2](2, 5)")}};
  EXPECT_EQ(WarmTraffic([&] { EXPECT_THAT(session.Fetch("y", feeds), Each(-9)); }),
            (Traffic{40 + 4, 4 + 40}));
  EXPECT_EQ(session.count(kClusters), 2);
}

TEST(GpuSessionTest, FirstGenerationVariablesAreUploadedWhenTheyChange) {
  TestSession session = GpuSession(R"(
      x = Placeholder() {dtype: f32}
      w = VariableV2() {dtype: f32, shape: shape[10]}
      read = Identity(w)
      y = Mul(x, read))");
  for (const int weight : {2, 3}) {
    session.Assign("w", absl::StrCat("f32[10](", weight, ")"));
    EXPECT_EQ(WarmTraffic([&] { EXPECT_THAT(session.Fetch("y", X("f32[](1)")), Each(weight)); }),
              (Traffic{4, 40}));
  }
}

TEST(GpuSessionTest, ValuesStayOnTheDeviceThroughABranch) {
  TestSession session = GpuSession(R"(
      x = Placeholder() {dtype: f32}
      axis = Const() {value: i32[](0)}
      zero = Const() {value: f32[](0)}
      doubled = AddV2(x, x)
      sum = Sum(doubled, axis)
      positive = Greater(sum, zero)
      branch = Switch(doubled, positive)
      negated = Neg(branch:0)
      squared = Square(branch:1)
      y = Merge(negated, squared))");
  EXPECT_THAT(session.Fetch("y", X("f32[10](-1)")), Each(2));
  EXPECT_EQ(WarmTraffic([&] { EXPECT_THAT(session.Fetch("y", X("f32[10](1)")), Each(4)); }),
            (Traffic{40, 1 + 40}));
}

TEST(GpuSessionTest, BorrowedDeviceMemoryNeverCrossesToTheHost) {
  TestSession session = GpuSession("x = Placeholder() {dtype: f32}\n y = Neg(x)");
  ASSERT_OK_AND_ASSIGN(
      const Call* call,
      session->Prepare({.feeds = {"x"}, .fetches = {"y", "x"}, .takes_device_tensors = true}));
  ASSERT_OK_AND_ASSIGN(const Tensor memory,
                       TransferTo(SessionGpu(), TensorFromText("f32[5](0, 1, 2, 3, 4)")));
  for (const int skipped : {0, 1}) {  // The second is not aligned for the kernel's vectors.
    std::array<Tensor, 2> results;
    const auto run = [&] {
      const void* address = static_cast<const float*>(memory.data()) + skipped;
      ASSERT_OK_AND_ASSIGN(const Tensor x,
                           BorrowDeviceMemory(SessionGpu(), DType::kFloat32, {4}, address));
      ASSERT_OK(call->Run(std::array{&x}, results));
    };
    EXPECT_EQ(WarmTraffic(run), (Traffic{0, 0}));
    EXPECT_EQ(TransferToHost(results[0])->DoubleAt(3), -3 - skipped);
    EXPECT_NE(results[1].data(), memory.data());
  }
}

TEST(GpuSessionTest, ProductsUseTf32OnlyOnRequest) {
  constexpr const char* kGraph = "x = Placeholder() {dtype: f32}\n y = MatMul(x, x)";
  const NamedTensors x = X("f32[8,8](1.000244140625)");  // One more bit than TF32 rounds to.
  EXPECT_THAT(GpuSession(kGraph, "--tf32=on").Fetch("y", x), Each(8));
  EXPECT_THAT(GpuSession(kGraph).Fetch("y", x), Each(testing::DoubleNear(8.0039, 1e-4)));
}

TEST(GpuSessionTest, AFailedCheckGivesTheUncompiledError) {
  constexpr const char* kGraph = R"(
      x = Placeholder() {dtype: i32}
      table = Const() {value: f32[3](5, 6, 7)}
      axis = Const() {value: i32[](0)}
      y = GatherV2(table, x, axis))";
  TestSession session = GpuSession(kGraph);
  EXPECT_EQ(session.Run(X("i32[2](1, 9)"), {"y"}).status(),
            TestSession(kGraph, "--auto_jit=off").Run(X("i32[2](1, 9)"), {"y"}).status());
  EXPECT_THAT(session.Fetch("y", X("i32[2](1, 2)")), ElementsAre(6, 7));
}

}  // namespace
}  // namespace frit
