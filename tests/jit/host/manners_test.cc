// What a host process may rely on.

#include <gmock/gmock.h>

#include <cfenv>
#include <cfloat>
#include <csignal>
#include <fstream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/support/jit/test_session.h"

namespace frit {
namespace {

using testing::Each;

constexpr const char* kQuotient = "x = Placeholder() {dtype: f32}  y = Reciprocal(x)";

TEST(MannersTest, FloatModeNeitherLeaksInNorOut) {
  const NamedTensors feeds = {
      {"x", Tensor::FromDoubles(DType::kFloat32, {1 << 18}, std::vector(1 << 18, 3.0))}};
  const absl::Cleanup restore = [] { std::fesetround(FE_TONEAREST); };
  for (const char* flags : {"--threads=1", "--threads=2", "--auto_jit=off", "--compile=async"}) {
    std::fesetround(FE_TOWARDZERO);
    EXPECT_THAT(TestSession(kQuotient, flags).Fetch("y", feeds), Each(0x1.555556p-2)) << flags;
    volatile float three = 3;
    volatile float least = FLT_MIN;
    EXPECT_EQ(1 / three, 0x1.555554p-2F) << flags;
    EXPECT_GT(least / 2, 0) << flags;
  }
}

TEST(MannersTest, InstallsNoSignalHandler) {
  TestSession(kQuotient).Fetch("y", {{"x", Tensor::Scalar(1.0F)}});
  // Sanitizers have their own, for faults.
  for (const int signal :
       {SIGINT, SIGTERM, SIGPIPE, SIGHUP, SIGCHLD, SIGUSR1, SIGUSR2, SIGILL, SIGABRT}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << signal;
  }
}

int MappingsOfGeneratedCode() {
  int count = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    count +=
        absl::StrContains(line, " r-xp ") && line.find_first_of("/[") == std::string::npos ? 1 : 0;
  }
  return count;
}

TEST(MannersTest, EvictedCodeIsUnmapped) {
  const auto run = [](const char* op) {
    TestSession session(absl::StrCat("x = Placeholder() {dtype: f32}  y = ", op, "(x)"),
                        "--memory_cache_max_bytes=0");
    session.Fetch("y", {{"x", Tensor::Scalar(1.0F)}});
    EXPECT_GT(MappingsOfGeneratedCode(), 0);
  };
  for (const char* op : {"Exp", "Sin", "Tanh"}) run(op);
  EXPECT_EQ(MappingsOfGeneratedCode(), 0);
}

TEST(MannersTest, ButNotWhileItRuns) {
  TestSession session(kQuotient, "--memory_cache_max_bytes=0 --threads=1");
  // Each size evicts the others' plans and code, while their threads are in them.
  const auto work = [&](int64_t size) {
    const NamedTensors feeds = {
        {"x", Tensor::FromDoubles(DType::kFloat32, {size}, std::vector(size, 4.0))}};
    for (int run = 0; run < 10; ++run)
      EXPECT_EQ(session.Fetch("y", feeds), std::vector(size, 0.25));
  };
  std::vector<std::jthread> threads;
  for (const int64_t size : {1, 3, 1 << 17, (1 << 17) + 1}) threads.emplace_back(work, size);
}

}  // namespace
}  // namespace frit
