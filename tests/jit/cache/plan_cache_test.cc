#include "jit/engine/cache/plan_cache.h"

#include <array>
#include <latch>
#include <thread>

#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using Kind = ArgumentSpec::Kind;
constexpr int64_t kPlanBytes = 100'000;

PlanEntry::Result FakePlan() {
  // Only its size matters here.
  return CompiledCluster{.byte_size = kPlanBytes};
}

// Completes the entry for a constant, and returns whether it was there already.
bool Use(PlanCache& cache, int32_t constant) {
  const Tensor value = Tensor::Scalar(constant);
  const std::array views = {ArgumentView{.kind = Kind::kConstant, .value = &value}};
  if (cache.Find(views)) return true;
  cache.Complete(**cache.Insert(views), FakePlan);
  return false;
}

bool SamePlan(const ArgumentView& a, const ArgumentView& b) {
  PlanBudget budget(INT64_MAX);
  PlanCache cache(budget);
  return *cache.Insert({&a, 1}) == cache.Find({&b, 1});
}

TEST(SignatureTest, TensorsCountByTypeAndShapeAndConstantsByValue) {
  const Tensor a = TensorFromText("i32[2](1, 2)");
  const Tensor b = TensorFromText("i32[2](1, 3)");
  const Tensor reshaped = a.Reshaped({2, 1});
  const Tensor floats = TensorFromText("f32[2](1, 2)");
  EXPECT_TRUE(SamePlan({.value = &a}, {.value = &b}));
  EXPECT_FALSE(SamePlan({.value = &a}, {.value = &reshaped}));
  EXPECT_FALSE(SamePlan({.value = &a}, {.value = &floats}));
  EXPECT_FALSE(SamePlan({.value = &a}, {.stable = true, .value = &a}));
  EXPECT_TRUE(
      SamePlan({.kind = Kind::kConstant, .value = &a}, {.kind = Kind::kConstant, .value = &a}));
  EXPECT_FALSE(
      SamePlan({.kind = Kind::kConstant, .value = &a}, {.kind = Kind::kConstant, .value = &b}));
}

TEST(SignatureTest, VariablesCountByAliasingAndInitialisation) {
  const Tensor scalar = Tensor::Scalar(1.0F);
  const Tensor nothing;
  const ArgumentView plain{.kind = Kind::kVariable, .value = &scalar, .declared = DType::kFloat32};
  ArgumentView alias = plain;
  alias.alias_of = 0;
  ArgumentView uninitialised = plain;
  uninitialised.value = &nothing;
  EXPECT_TRUE(SamePlan(uninitialised, uninitialised));
  EXPECT_FALSE(SamePlan(plain, alias));
  EXPECT_FALSE(SamePlan(plain, uninitialised));
}

TEST(SignatureTest, KeepsItsOwnCopyOfConstants) {
  Tensor value = Tensor::Scalar<int32_t>(1);
  const std::array views = {ArgumentView{.kind = Kind::kConstant, .value = &value}};
  ASSERT_OK_AND_ASSIGN(const Signature signature, MakeSignature(views));
  value.mutable_elements<int32_t>()[0] = 2;
  EXPECT_FALSE(Matches(signature, views));
}

TEST(PlanCacheTest, ThreadsThatMissTogetherCompileOnce) {
  PlanBudget budget(INT64_MAX);
  PlanCache cache(budget);
  std::atomic<int> compilations = 0;
  std::latch start(8);
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      const RefPtr<PlanEntry> entry = *cache.Insert({});
      cache.Complete(*entry, [&] {
        ++compilations;
        return FakePlan();
      });
      EXPECT_NE(entry->result(), nullptr);
    });
  }
  threads.clear();
  EXPECT_EQ(compilations, 1);
}

TEST(PlanCacheTest, TheLeastRecentlyUsedPlanOfAnyClusterGoes) {
  PlanBudget budget(5 * kPlanBytes / 2);
  PlanCache first(budget);
  PlanCache second(budget);
  Use(first, 1);
  Use(second, 2);
  Use(first, 1);
  Use(first, 3);
  EXPECT_TRUE(Use(first, 1));
  EXPECT_TRUE(Use(first, 3));
  EXPECT_FALSE(Use(second, 2));
}

// Adds a tiny plan that holds these weights, of kPlanBytes each.
void UseWeights(PlanBudget& budget, PlanCache& cache, int32_t constant,
                const std::vector<std::shared_ptr<int>>& values) {
  const Tensor value = Tensor::Scalar(constant);
  const std::array views = {ArgumentView{.kind = Kind::kConstant, .value = &value}};
  const auto weights = std::make_shared<HeldWeights>();
  cache.Complete(**cache.Insert(views), [&] { return CompiledCluster{.weights = weights}; });
  for (const std::shared_ptr<int>& held : values) {
    weights->Add(held, kPlanBytes);
    budget.NoteWeights(kPlanBytes);
  }
}

TEST(PlanCacheTest, SharedWeightsCountOnceAndPlansGoOnlyIfThatFreesSome) {
  PlanBudget budget(3 * kPlanBytes / 2);
  PlanCache cache(budget);
  PlanCache other_cluster(budget);
  const std::array weights = {std::make_shared<int>(), std::make_shared<int>(),
                              std::make_shared<int>()};
  UseWeights(budget, cache, 1, {weights[0]});
  UseWeights(budget, cache, 2, {weights[0]});
  UseWeights(budget, other_cluster, 1, {weights[1]});
  EXPECT_TRUE(Use(cache, 1) && Use(cache, 2));
  UseWeights(budget, other_cluster, 2, {weights[2]});
  EXPECT_FALSE(Use(other_cluster, 1));
}

TEST(PlanCacheTest, KeepsTheNewestPlanWhateverItsSize) {
  PlanBudget budget(0);
  PlanCache cache(budget);
  Use(cache, 1);
  EXPECT_TRUE(Use(cache, 1));
}

TEST(PlanCacheTest, BoundsTheEntriesOfOneClusterAndReturnsItsBytes) {
  // With room for one such cache and not two, the second keeps as many only if the first has gone.
  PlanBudget budget(3 * PlanCache::kMaxEntries * kPlanBytes / 2);
  for (int round = 0; round < 2; ++round) {
    PlanCache cache(budget);
    for (size_t i = 0; i <= PlanCache::kMaxEntries; ++i) Use(cache, static_cast<int32_t>(i));
    EXPECT_TRUE(Use(cache, PlanCache::kMaxEntries / 16));
    EXPECT_FALSE(Use(cache, 0));
  }
}

}  // namespace
}  // namespace frit
