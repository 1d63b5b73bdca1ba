#include "tests/benchmarks/kernels/ceilings.h"

#include <benchmark/benchmark.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <thread>
#include <vector>

#include "runtime/base/check.h"

namespace frit {
namespace {

// Enough independent sums to hide the latency of every multiply-add unit, in sixteen registers.
constexpr int kChains = 12;

struct alignas(64) CacheLine {
  std::array<float, 16> values;
};

using Lanes4 = float __attribute__((vector_size(16)));
using Lanes8 = float __attribute__((vector_size(32)));
using Lanes16 = float __attribute__((vector_size(64)));

// The loops, for vectors of one width. Each is inlined into a caller that may use that width.
template <typename Vector>
struct Probes {
  static constexpr int kLanes = sizeof(Vector) / sizeof(float);

  [[gnu::always_inline]] static float MultiplyAdd(float factor, int64_t turns) {
    Vector sums[kChains];
    for (int i = 0; i < kChains; ++i) sums[i] = Vector{} + factor * static_cast<float>(i);
    for (int64_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    float total = 0;
    for (const Vector& sum : sums) total += sum[0];
    return total;
  }

  // Copies as much as both spans allow, then reads or fills the rest of the longer one.
  [[gnu::always_inline]] static float Stream(std::span<const CacheLine> source,
                                             std::span<CacheLine> destination) {
    constexpr size_t kPerLine = sizeof(CacheLine) / sizeof(Vector);
    constexpr size_t kSums = 8;
    const auto* from = reinterpret_cast<const Vector*>(source.data());
    auto* to = reinterpret_cast<Vector*>(destination.data());
    const size_t reads = source.size() * kPerLine, writes = destination.size() * kPerLine;
    const size_t copies = std::min(reads, writes);
#pragma GCC unroll 4
    for (size_t i = 0; i < copies; ++i) to[i] = from[i] + 1;
#pragma GCC unroll 4
    for (size_t i = copies; i < writes; ++i) to[i] = Vector{} + 1;
    Vector sums[kSums] = {};
    // One stream of reads keeps too few lines in flight to saturate memory.
    const size_t stream = (reads - copies) / kSums * 2;
    for (size_t i = copies; i < copies + stream; i += 2) {
#pragma GCC unroll 8
      for (size_t j = 0; j < kSums; ++j) sums[j] += from[i + j / 2 * stream + j % 2];
    }
    for (size_t j = 1; j < kSums; ++j) sums[0] += sums[j];
    float total = 0;
    for (int lane = 0; lane < kLanes; ++lane) total += sums[0][lane];
    return total;
  }
};

struct WidestProbes {
  int lanes;
  float (*multiply_add)(float, int64_t);
  float (*stream)(std::span<const CacheLine>, std::span<CacheLine>);
};

#if defined(__x86_64__)
template <auto kProbe, typename... Arguments>
[[gnu::target("avx512f")]] float WithAvx512(Arguments... arguments) {
  return kProbe(arguments...);
}

template <auto kProbe, typename... Arguments>
[[gnu::target("avx2,fma")]] float WithAvx2(Arguments... arguments) {
  return kProbe(arguments...);
}
#endif

WidestProbes ChooseProbes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) {
    return {16, WithAvx512<Probes<Lanes16>::MultiplyAdd>, WithAvx512<Probes<Lanes16>::Stream>};
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {8, WithAvx2<Probes<Lanes8>::MultiplyAdd>, WithAvx2<Probes<Lanes8>::Stream>};
  }
#endif
  return {4, Probes<Lanes4>::MultiplyAdd, Probes<Lanes4>::Stream};
}

std::vector<int> UsableCpus() {
  cpu_set_t usable;
  FRIT_CHECK(sched_getaffinity(0, sizeof(usable), &usable) == 0);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &usable)) cpus.push_back(cpu);
  }
  return cpus;
}

// A thread on each CPU calls `prepare`, and then runs what that returns twice, in step with the
// others. Returns the seconds that the slowest needed the second time.
double TimeOnEachCpu(const std::vector<int>& cpus,
                     const std::function<std::function<void()>()>& prepare) {
  std::barrier together(std::ssize(cpus));
  std::vector<double> seconds(cpus.size());
  std::vector<std::jthread> threads;
  threads.reserve(cpus.size());
  for (size_t i = 0; i < cpus.size(); ++i) {
    threads.emplace_back([&, i] {
      cpu_set_t own;
      CPU_ZERO(&own);
      CPU_SET(cpus[i], &own);
      sched_setaffinity(0, sizeof(own), &own);
      const std::function<void()> work = prepare();
      work();
      together.arrive_and_wait();
      const auto start = std::chrono::steady_clock::now();
      work();
      seconds[i] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    });
  }
  threads.clear();
  return std::ranges::max(seconds);
}

}  // namespace

double MeasureFlopRate() {
  constexpr int64_t kTurns = 1'000'000;
  const WidestProbes probes = ChooseProbes();
  const std::vector<int> cpus = UsableCpus();
  const double seconds = TimeOnEachCpu(cpus, [&] {
    return [&] {
      float factor = 0.5F;
      benchmark::DoNotOptimize(factor);
      benchmark::DoNotOptimize(probes.multiply_add(factor, kTurns));
    };
  });
  return 2.0 * probes.lanes * kChains * kTurns * std::ssize(cpus) / seconds;
}

double MeasureStreamSeconds(int64_t bytes_read, int64_t bytes_written) {
  constexpr int64_t kLeastBytes = 128 << 20;
  const int64_t passes = 1 + kLeastBytes / (bytes_read + bytes_written);
  const WidestProbes probes = ChooseProbes();
  const std::vector<int> cpus = UsableCpus();
  const size_t reads = bytes_read / sizeof(CacheLine) / cpus.size();
  const size_t writes = bytes_written / sizeof(CacheLine) / cpus.size();
  const double seconds = TimeOnEachCpu(cpus, [&] {
    return [&, lines = std::vector<CacheLine>(reads + writes)]() mutable {
      const std::span<CacheLine> all = lines;
      for (int64_t pass = 0; pass < passes; ++pass) {
        benchmark::DoNotOptimize(probes.stream(all.first(reads), all.last(writes)));
      }
    };
  });
  return seconds / passes;
}

}  // namespace frit
