#include "codegen/backends/gpu/sorts.h"

#include <algorithm>

#include "codegen/passes/expand_sorts.h"
#include "tests/codegen/gpu/gpu_fixture.h"

namespace frit::ir {
namespace {

using enum DType;

Function TopK(const Type& type, int64_t k) {
  return FunctionOf({type}, [&](const Values& x) {
    const Value positions = Largest(x[0], k);
    return Values{Gather(x[0], positions, 1, 1), positions};
  });
}

TEST(GpuSortsTest, TopKOfAVocabularyTakesThreeLaunches) {
  EXPECT_LE(LaunchCount(ProgramFor(TopK({kFloat32, {8, 50000}}, 50))), 3);
}

// The arguments have many ties, and some NaN, infinities and zeros of both signs.
TEST_F(GpuTest, TopKAgreesWithTheEvaluator) {
  const std::vector<std::pair<Type, int64_t>> cases = {
      {{kFloat32, {2, 9001}}, 50}, {{kFloat16, {1, 20000}}, 1000}, {{kInt8, {37, 11}}, 3},
      {{kUInt32, {3, 700}}, 700},  {{kBFloat16, {5, 64}}, 2},      {{kFloat64, {2, 900}}, 20},
      {{kFloat32, {3, 300}}, 1},   {{kInt32, {1, 1500}}, 1100}};
  for (const auto& [type, k] : cases) {
    const Function function = TopK(type, k);
    EXPECT_TRUE(Agrees(function, RandomArguments(function, 1, Extremes::kYes))) << type.ToString();
  }
}

TEST_F(GpuTest, SortsOfAnyLengthAreStable) {
  for (const Type& type : std::vector<Type>{{kFloat32, {700, 2, 1}},
                                            {kBool, {3, 33, 5}},
                                            {kFloat16, {2, 1024, 1}},
                                            {kUInt64, {1, 300, 2}},
                                            {kInt32, {2, 4097, 1}},
                                            {kFloat32, {1, 9001, 1}}}) {
    const Function function =
        FunctionOf({type}, [](const Values& x) { return Values{ArgSort(x[0], 1)}; });
    EXPECT_TRUE(Agrees(function, RandomArguments(function, 1, Extremes::kYes))) << type.ToString();
  }
}

TEST_F(GpuTest, SortingByDigitsOrdersKeysAndThenPositions) {
  constexpr int64_t kCount = 4500;
  for (const int64_t bound : {2047, 2048, 70000}) {
    Random random(bound);
    std::vector<int64_t> keys;
    std::vector<uint64_t> expected;
    for (uint64_t position = 0; position < kCount; ++position) {
      keys.push_back(random.OneIn(3) ? random.Among({int64_t{UINT32_MAX}, bound - 1})
                                     : random.Between(0, bound - 1));
      expected.push_back((static_cast<uint64_t>(keys.back()) << 32) | position);
    }
    std::ranges::sort(expected);
    Function function = FunctionOf({{kUInt32, {1, kCount}}}, [&](const Values& x) {
      return Values{gpu::SortByDigits(WithPositions(x[0]), bound)};
    });
    ASSERT_OK_AND_ASSIGN(const auto executable, BuildExecutable({std::move(function)}, *backend_));
    ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> sorted,
                         Run(*executable, {Tensor::FromIntegers(kUInt32, {1, kCount}, keys)}));
    EXPECT_TRUE(std::ranges::equal(sorted[0].elements<uint64_t>(), expected)) << bound;
  }
}

TEST_F(GpuTest, ASortsKernelAlsoStoresAndChecksWhatItReads) {
  const Function function = BuildFunction({{5, 100}, {5, 1}}, [](const Values& x) {
    const Value scale = x[1] + 3;
    const Value keys = x[0] * scale;
    Check(Lt(keys, 100), absl::StatusCode::kOutOfRange, "a key is too large");
    return Values{ArgSort(keys, 1), keys, scale};
  });
  EXPECT_TRUE(Agrees(function, RandomArguments(function)));
}

}  // namespace
}  // namespace frit::ir
