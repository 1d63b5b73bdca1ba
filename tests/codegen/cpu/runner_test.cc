#include "runtime/program/runner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

namespace frit::cpu {
namespace {

constexpr int64_t kItems = 257;
constexpr int64_t kWaves = 41;

// Each item counts on from one at the far end, so a wave that starts early or runs twice shows.
void CountOn(void* const* buffers, const int64_t* parameters, int64_t begin, int64_t end,
             uint32_t* error_word, const Lookahead* /*lookahead*/) {
  for (int64_t i = begin; i < end; ++i) {
    static_cast<int64_t*>(buffers[1])[i] +=
        static_cast<const int64_t*>(buffers[0])[kItems - 1 - i] + 1;
    if (i == parameters[0]) std::atomic_ref(*error_word).store(7);
  }
}

void OnNewThreads(void* /*pool*/, int64_t count, void (*task)(void*, int64_t), void* context) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int64_t i = 0; i < count; ++i) threads.emplace_back(task, context, i);
  for (std::thread& thread : threads) thread.join();
}

void OneAfterAnother(void* /*pool*/, int64_t count, void (*task)(void*, int64_t), void* context) {
  for (int64_t i = 0; i < count; ++i) task(context, i);
}

// Waves with one share, a few and many. Each has a row of the table to itself.
std::vector<Wave> Chain(int64_t failing_wave) {
  std::vector<Wave> waves;
  waves.reserve(kWaves);
  for (int64_t wave = 0; wave < kWaves; ++wave) {
    constexpr int64_t kRowBytes = kItems * sizeof(int64_t);
    waves.push_back({{.buffers = {{0, wave * kRowBytes}, {0, (wave + 1) * kRowBytes}},
                      .parameters = {wave == failing_wave ? 100 : -1},
                      .work = {kItems, std::array<int64_t, 3>{900, 20000, 9000000}[wave % 3]}}});
  }
  return waves;
}

TEST(RunnerTest, AnyTeamDoesEachItemOnceAndStopsAfterAFailure) {
  const std::array<KernelFunction, 1> kernels = {CountOn};
  for (const int threads : {1, 2, 7, 64}) {
    for (const auto hook : {OnNewThreads, OneAfterAnother}) {
      for (const int64_t failing_wave : {kWaves, int64_t{20}}) {
        const std::vector<Wave> waves = Chain(failing_wave);
        std::vector<int64_t> table((kWaves + 1) * kItems);
        void* const slot = table.data();
        EXPECT_EQ(Runner(waves, kernels, threads).Run(&slot, {hook, nullptr}),
                  failing_wave < kWaves ? 7 : kNoFailedCheck);
        for (int64_t row = 0; row <= kWaves; ++row) {
          ASSERT_EQ(std::ranges::count(std::span(table).subspan(row * kItems, kItems),
                                       row <= failing_wave + 1 ? row : 0),
                    kItems)
              << threads << " threads, row " << row;
        }
      }
    }
  }
}

// Notes for each item how far into the second buffer it is told to fetch, or -1.
void NoteLookahead(void* const* buffers, const int64_t* /*parameters*/, int64_t begin, int64_t end,
                   uint32_t* /*error_word*/, const Lookahead* lookahead) {
  for (int64_t i = begin; i < end; ++i) {
    static_cast<int64_t*>(buffers[0])[i] =
        i < lookahead->first_item ? -1
                                  : lookahead->address - static_cast<char*>(buffers[1]) +
                                        ((i - lookahead->first_item) * lookahead->bytes_per_item);
  }
}

TEST(RunnerTest, AThreadsLastBlockOfWeightsLooksAheadToItsNext) {
  // Four blocks of two items each. The second step's weights start at byte 1000.
  const Work work{.items = 8,
                  .cycles = 800000,
                  .weights = {.buffer = 1, .count = 4, .items = 2, .bytes = 100, .batch_items = 8}};
  const std::vector<Wave> waves = {{{.buffers = {{0, 0}, {1, 0}}, .work = work}},
                                   {{.buffers = {{0, 64}, {1, 1000}}, .work = work}}};
  const std::array<KernelFunction, 1> kernels = {NoteLookahead};
  std::vector<int64_t> notes(16);
  std::vector<char> weights(2000);
  const std::array<void*, 2> slots = {notes.data(), weights.data()};
  Runner(waves, kernels, 2).Run(slots.data(), {OnNewThreads, nullptr});
  std::vector<int64_t> expected = {-1, -1, 1000, 1050, -1, -1, 1200, 1250};
  expected.resize(notes.size(), -1);
  EXPECT_EQ(notes, expected);
}

}  // namespace
}  // namespace frit::cpu
