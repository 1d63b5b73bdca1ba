#include "runtime/resources/variable.h"

#include <array>
#include <thread>

#include "runtime/resources/fifo_queue.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using Access = VariableTransaction::Access;

RefPtr<Variable> Counter() {
  auto variable = MakeRef<Variable>("v", DType::kInt64);
  EXPECT_OK(variable->Assign(Tensor::Scalar<int64_t>(0)));
  return variable;
}

TEST(VariableTest, ChecksStateAndType) {
  const auto variable = MakeRef<Variable>("v", DType::kInt64);
  EXPECT_THAT(variable->Read(), FailsWith(StatusCode::kFailedPrecondition, "'v' is uninitialized"));
  EXPECT_THAT(variable->Assign(Tensor::Scalar(1.0F)),
              FailsWith(StatusCode::kInvalidArgument, "int64"));
}

TEST(VariableTest, HandlesAreTypeChecked) {
  ResourceManager manager;
  EXPECT_EQ(manager.Slot("", "v"), manager.Slot("localhost", "v"));
  ASSERT_OK(manager.Slot("", "v")->GetOrCreate<Variable>(Counter));
  EXPECT_THAT(ResourceFromHandle<FifoQueue>(Tensor::Scalar(manager.Slot("", "v"))),
              FailsWith(StatusCode::kInvalidArgument, "is a variable, but is used as a queue"));
}

TEST(VariableTransactionTest, AValueIsExclusiveOnlyWhileNobodyHoldsIt) {
  const RefPtr<Variable> variable = Counter();
  const std::array accesses{Access{variable.get(), false}, Access{variable.get(), true}};
  Tensor held = *variable->Read();
  const VariableTransaction transaction(accesses);
  EXPECT_EQ(transaction.first_alias(1), 0);
  EXPECT_FALSE(transaction.value(0).IsExclusive());
  held = Tensor();
  EXPECT_TRUE(transaction.value(1).IsExclusive());
}

TEST(VariableTransactionTest, ReleasesWhatItOnlyReads) {
  const RefPtr<Variable> variable = Counter();
  const VariableTransaction transaction(std::array{Access{variable.get(), false}});
  ASSERT_OK(variable->Assign(Tensor::Scalar<int64_t>(5)));
  EXPECT_EQ(transaction.value(0).IntegerAt(0), 0);
}

TEST(VariableTransactionTest, OppositeOrdersNeitherDeadlockNorLoseUpdates) {
  const RefPtr<Variable> a = Counter();
  const RefPtr<Variable> b = Counter();
  const auto increment_both = [](Variable* first, Variable* second) {
    for (int step = 0; step < 2000; ++step) {
      VariableTransaction transaction(std::array{Access{first, true}, Access{second, true}});
      for (const int i : {0, 1}) {
        EXPECT_OK(transaction.Assign(i, Tensor::Scalar(transaction.value(i).IntegerAt(0) + 1)));
      }
    }
  };
  std::thread other(increment_both, a.get(), b.get());
  increment_both(b.get(), a.get());
  other.join();
  EXPECT_EQ(a->Read()->IntegerAt(0), 4000);
  EXPECT_EQ(b->Read()->IntegerAt(0), 4000);
}

}  // namespace
}  // namespace frit
