#include <gmock/gmock.h>

#include "codegen/ir/trace.h"
#include "tests/support/codegen/random.h"

namespace frit {
namespace {

// Traces `program` at one input, and gives what that says of another: nothing if it is no member.
std::optional<int64_t> Replay(absl::FunctionRef<Extent(Extent)> program, int64_t sample,
                              int64_t other) {
  Trace trace(std::array{sample}, {1});
  const Extent result = program(trace.inputs()[0]);
  std::vector<int64_t> values;
  if (!std::move(trace).Finish().Evaluate(std::array{other}, values)) return std::nullopt;
  return result.In(values);
}

TEST(ExtentTest, ArithmeticNeedsNoGuard) {
  const auto program = [](Extent n) { return Least(RoundUp(n * 6, 4) / 2, 100) + (n % 5); };
  EXPECT_EQ(Replay(program, 7, 9), 32);
  EXPECT_EQ(Replay(program, 7, 0), 0);
  EXPECT_EQ(Replay(program, 7, 1001), 101);
}

TEST(ExtentTest, ADecisionAdmitsOnlyWhatWouldDecideAlike) {
  const auto program = [](Extent n) { return n > 10 && n != 16 ? n - 10 : n; };
  EXPECT_EQ(Replay(program, 12, 11), 1);
  EXPECT_EQ(Replay(program, 12, 17), 7);
  EXPECT_EQ(Replay(program, 12, 10), std::nullopt);
  EXPECT_EQ(Replay(program, 12, 16), std::nullopt);
}

TEST(ExtentTest, APlainIntegerPinsIt) {
  const auto program = [](Extent n) { return Extent(std::abs((n / 4).value())); };
  EXPECT_EQ(Replay(program, 8, 11), 2);
  EXPECT_EQ(Replay(program, 8, 12), std::nullopt);
}

TEST(ExtentTest, NoMemberOverflows) {
  EXPECT_EQ(Replay([](Extent n) { return n * 8 / 8; }, 3, INT64_MAX / 2), std::nullopt);
}

TEST(ExtentTest, PlaceholdersAreFilledAndOtherTextStays) {
  EXPECT_EQ(FillPlaceholders("[" + Placeholder(1) +
                                 "] \xff"
                                 "9\xff \xff",
                             std::array<int64_t, 2>{0, -7}),
            "[-7] \xff"
            "9\xff \xff");
}

Extent RandomProgram(uint64_t seed, std::span<const Extent> inputs) {
  Random random(seed);
  std::vector<Extent> values = {inputs[0], inputs[1], inputs[0], 0, 1, 2, 4, 12, -3};
  for (int step = 0; step < 8; ++step) {
    const Extent a = values[random.Between(0, std::ssize(values) - 1)];
    const Extent b = values[random.Between(0, std::ssize(values) - 1)];
    const std::array<std::function<Extent()>, 10> choices = {
        [&] { return a + b; },
        [&] { return a - b; },
        [&] { return Clamped(a, -999, 999) * Clamped(b, -999, 999); },
        [&] { return a * 4; },
        [&] { return a / b; },
        [&] { return a % b; },
        [&] { return Greatest(a, b); },
        [&] { return a < b ? a : b + 1; },
        [&] { return a == b ? b * 2 : a; },
        [&] { return Estimate(a) * 0.5 < Estimate(b) ? a : -a; }};
    values.push_back(choices[random.Between(0, choices.size() - 1)]());
  }
  return std::accumulate(values.begin(), values.end(), Extent());
}

TEST(ExtentTest, EveryMemberGetsWhatPlainIntegersGive) {
  int members = 0;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    Random random(~seed);
    const auto pick = [&] { return std::array{random.Between(-2, 13), random.Between(0, 13)}; };
    Trace trace(pick(), {1, 1});
    const Extent traced = RandomProgram(seed, trace.inputs());
    const Formulas formulas = std::move(trace).Finish();
    for (int trial = 0; trial < 20; ++trial) {
      const auto other = pick();
      std::vector<int64_t> values;
      if (!formulas.Evaluate(other, values)) continue;
      ++members;
      ASSERT_EQ(traced.In(values),
                RandomProgram(seed, std::array<Extent, 2>{other[0], other[1]}).value())
          << "seed " << seed;
    }
  }
  EXPECT_GT(members, 10'000);
}

}  // namespace
}  // namespace frit
