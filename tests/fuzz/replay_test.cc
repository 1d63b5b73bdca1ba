// Without libFuzzer: each target on its past findings, some of its seeds, and damaged copies of
// them.

#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/targets.h"

namespace frit {
namespace {

constexpr size_t kMaxSeeds = 12;
constexpr int kDamagedCopies = 8;

std::string Damaged(std::string bytes, std::mt19937& random) {
  const size_t at = random() % bytes.size();
  if (random() % 8 == 0) return bytes.substr(0, at);
  bytes[at] = static_cast<char>(bytes[at] ^ (1 << (random() % 8)));
  return bytes;
}

class FuzzTargetTest : public testing::TestWithParam<FuzzTarget> {
 protected:
  static bool Accepts(const std::string& bytes) {
    const absl::Status status = RunFuzzTarget(GetParam(), bytes);
    EXPECT_FALSE(absl::IsInternal(status)) << status;
    EXPECT_TRUE(status.ok() || !status.message().empty());
    return status.ok();
  }
};

TEST_P(FuzzTargetTest, GivesAResultOrAnError) {
  for (const std::string& finding : PastFindings(GetParam())) Accepts(finding);
  const std::vector<std::string> seeds = GetParam().seeds();
  std::mt19937 random(seeds.size());
  int accepted = 0;
  for (size_t i = 0; i < seeds.size(); i += 1 + (seeds.size() / kMaxSeeds)) {
    accepted += Accepts(seeds[i]) ? 1 : 0;
    for (int copy = 0; copy < kDamagedCopies; ++copy) {
      const auto mutate = GetParam().mutate;
      Accepts(mutate != nullptr ? mutate(seeds[i], random()) : Damaged(seeds[i], random));
    }
  }
  EXPECT_GT(accepted, 0) << "the seeds no longer get past the reader";
}

INSTANTIATE_TEST_SUITE_P(, FuzzTargetTest, testing::ValuesIn(FuzzTargets()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit
