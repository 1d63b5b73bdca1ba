#include "tests/benchmarks/kernels/contest.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>
#include <random>
#include <span>
#include <thread>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "jit/session/variables.h"
#include "tests/benchmarks/kernels/ceilings.h"
#include "tests/support/jit/test_session.h"

namespace frit {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRounds = 5;
constexpr auto kBurst = std::chrono::milliseconds(20);
// Longer than the workers of either side spin after their last task.
constexpr auto kPause = std::chrono::milliseconds(8);
constexpr double kTolerance = 1e-5;
constexpr double kNever = std::numeric_limits<double>::infinity();

std::string WholeGraph(const Contest& contest) {
  std::string text;
  for (const ContestOperand& operand : contest.operands) {
    absl::SubstituteAndAppend(
        &text,
        operand.is_weight
            ? "$0_handle = VarHandleOp() {dtype: f32, shape: shape[$1], shared_name: '$0'}\n"
              "$0 = ReadVariableOp($0_handle) {dtype: f32}\n"
            : "$0 = Placeholder() {dtype: f32, shape: shape[$1]}\n",
        operand.name, absl::StrJoin(operand.value.shape(), ","));
  }
  return text + contest.graph;
}

// A contest's graph, compiled and warm.
class FritSide {
 public:
  explicit FritSide(const Contest& contest)
      : session_(WholeGraph(contest), "--compile=strict --min_cluster_size=1 --cache_dir=") {
    CallSpec spec{.fetches = {"y"}};
    for (const ContestOperand& operand : contest.operands) {
      if (operand.is_weight) {
        FRIT_CHECK(AssignVariable(*session_, operand.name + "_handle", operand.value).ok());
      } else {
        spec.feeds.push_back(operand.name);
        feeds_.push_back(&operand.value);
      }
    }
    call_ = *session_->Prepare(spec);
    Run();
    FRIT_CHECK(session_.count(Counter::kLaunches) == 1);
  }

  void Run() {
    outputs_[0] = Tensor();  // As a caller who is done with the last result would.
    FRIT_CHECK(call_->Run(feeds_, outputs_).ok());
  }
  const Tensor& result() const { return outputs_[0]; }

 private:
  TestSession session_;
  const Call* call_ = nullptr;
  std::vector<const Tensor*> feeds_;
  std::array<Tensor, 1> outputs_;
};

bool Agree(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size()) return false;
  double error = 0, norm = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    error += std::pow(double{actual[i]} - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return error <= kTolerance * kTolerance * norm;
}

// The median seconds of the runs that fit in one burst.
double TimeBurst(const std::function<void()>& run) {
  std::vector<double> seconds;
  const Clock::time_point end = Clock::now() + kBurst;
  for (Clock::time_point start = Clock::now(); seconds.empty() || start < end;
       start = Clock::now()) {
    run();
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::this_thread::sleep_for(kPause);
  const auto middle = seconds.begin() + std::ssize(seconds) / 2;
  std::ranges::nth_element(seconds, middle);
  return *middle;
}

// Each is from its own best round, since other work on the machine only ever slows things.
struct BestRounds {
  double frit = kNever;
  double onednn = kNever;
  double stream = kNever;
  double flop_rate = 0;
};

BestRounds TakeTurns(const Contest& contest, FritSide& frit, int64_t bytes_read) {
  BestRounds best;
  for (int round = 0; round < kRounds; ++round) {
    best.frit = std::min(best.frit, TimeBurst([&] { frit.Run(); }));
    if (contest.onednn) best.onednn = std::min(best.onednn, TimeBurst(contest.onednn->run));
    best.stream =
        std::min(best.stream, MeasureStreamSeconds(bytes_read, frit.result().byte_size()));
    best.flop_rate = std::max(best.flop_rate, MeasureFlopRate());
  }
  return best;
}

void Hold(const Contest& contest, benchmark::State& state) {
  FritSide frit(contest);
  if (contest.onednn) {
    contest.onednn->run();
    if (!Agree(frit.result().elements<float>(), contest.onednn->result())) {
      state.SkipWithError("Frit's result differs from oneDNN's");
      return;
    }
  }
  int64_t bytes_read = 0;
  for (const ContestOperand& operand : contest.operands) bytes_read += operand.value.byte_size();
  BestRounds best;
  for ([[maybe_unused]] auto _ : state) {
    best = TakeTurns(contest, frit, bytes_read);
    state.SetIterationTime(best.frit);
  }
  if (contest.flops > 0) {
    state.counters["GFLOP/s"] = contest.flops / best.frit / 1e9;
    state.counters["peak_GFLOP/s"] = best.flop_rate / 1e9;
  }
  state.counters["GB/s"] = (bytes_read + frit.result().byte_size()) / best.frit / 1e9;
  state.counters["of_ceiling"] = std::max(contest.flops / best.flop_rate, best.stream) / best.frit;
  if (contest.onednn) state.counters["vs_onednn"] = best.onednn / best.frit;
}

}  // namespace

void RegisterContest(const std::string& name, std::function<Contest()> make) {
  benchmark::RegisterBenchmark(
      name.c_str(), [make = std::move(make)](benchmark::State& state) { Hold(make(), state); })
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

Tensor UniformTensor(Shape shape, float low, float high) {
  Tensor tensor = *Tensor::Allocate(DType::kFloat32, std::move(shape));
  static std::mt19937 engine;
  std::uniform_real_distribution<float> uniform(low, high);
  for (float& element : tensor.mutable_elements<float>()) element = uniform(engine);
  return tensor;
}

}  // namespace frit
