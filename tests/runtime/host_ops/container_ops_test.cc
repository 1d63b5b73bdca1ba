#include <thread>

#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/results_matcher.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;

constexpr absl::string_view kConstants = R"(
  zero = Const() {value: i32[](0)}
  one = Const() {value: i32[](1)}
  three = Const() {value: i32[](3)}
  any = Const() {value: i32[](-1)}
  row = Const() {value: f32[2](7, 8)}
  rows = Const() {value: f32[3,2](1, 2, 3, 4, 5, 6)}
  order = Const() {value: i32[3](2, 0, 1)}
  lengths = Const() {value: i64[2](1, 2)}
)";

// Fetches `y`.
auto Fetch(absl::string_view containers, absl::string_view nodes) {
  return GraphRunner().Run(absl::StrCat(kConstants, containers, nodes, "\n r = _Retval(y)"));
}

auto Invalid(const char* text) { return FailsWith(StatusCode::kInvalidArgument, text); }

constexpr absl::string_view kLists = R"(
  full = TensorListFromTensor(rows, any)
  unset = TensorListReserve(any, three) {element_dtype: f32}
)";

TEST(TensorListTest, AnUpdateLeavesOtherUsersTheirList) {
  EXPECT_THAT(Fetch(kLists, R"(
    changed = TensorListSetItem(full, one, row)
    old = TensorListStack(full, any, ^changed) {element_dtype: f32}
    r0 = _Retval(old)
    y = TensorListStack(changed, any) {element_dtype: f32})"),
              Gives("f32[3,2](1, 2, 3, 4, 5, 6)", "f32[3,2](1, 2, 7, 8, 5, 6)"));
}

TEST(TensorListTest, UnsetElementsAreZerosOnceTheirShapeIsKnown) {
  EXPECT_THAT(Fetch(kLists,
                    "l = TensorListSetItem(unset, one, row)\n"
                    "y = TensorListStack(l, any) {element_dtype: f32}"),
              Gives("f32[3,2](0, 0, 7, 8, 0, 0)"));
  EXPECT_THAT(Fetch(kLists, "y = TensorListGetItem(unset, one, any) {element_dtype: f32}"),
              Invalid("no element is set"));
}

TEST(TensorListTest, Rearranges) {
  EXPECT_THAT(Fetch(kLists, "y = TensorListGather(full, order, any) {element_dtype: f32}"),
              Gives("f32[3,2](5, 6, 1, 2, 3, 4)"));
  EXPECT_THAT(Fetch(kLists,
                    "l = TensorListScatterV2(rows, order, any, any)\n"
                    "y = TensorListStack(l, any) {element_dtype: f32}"),
              Gives("f32[3,2](3, 4, 5, 6, 1, 2)"));
  EXPECT_THAT(Fetch(kLists,
                    "l = TensorListSplit(rows, any, lengths)\n"
                    "y = TensorListConcat(l) {element_dtype: f32}\n n = _Retval(y:1)"),
              Gives("i64[2](1, 2)", "f32[3,2](1, 2, 3, 4, 5, 6)"));
  EXPECT_THAT(Fetch(kLists,
                    "l = TensorListPushBack(full, row)\n"
                    "p = TensorListPopBack(l, any) {element_dtype: f32}\n"
                    "r0 = _Retval(p:1)\n y = TensorListLength(p)"),
              Gives("f32[2](7, 8)", "i32[](3)"));
}

TEST(TensorListTest, RejectsMisuse) {
  EXPECT_THAT(Fetch(kLists, "y = TensorListSetItem(full, three, row)"), Invalid("no element 3"));
  EXPECT_THAT(Fetch(kLists, "y = TensorListStack(full, any) {element_dtype: i32}"),
              Invalid("holds float32"));
  EXPECT_THAT(Fetch(kLists,
                    "l = TensorListSetItem(full, one, rows)\n"
                    "y = TensorListStack(l, any) {element_dtype: f32}"),
              Invalid("do not agree"));
  EXPECT_THAT(Fetch(kLists, "o = OptionalNone()\n y = TensorListLength(o)"),
              Invalid("tensor list"));
}

constexpr absl::string_view kArray = R"(
  array = TensorArrayV3(three) {dtype: f32}
  filled = TensorArrayScatterV3(array, order, rows, array:1)
)";

TEST(TensorArrayTest, EachElementIsWrittenAndReadOnce) {
  EXPECT_THAT(Fetch(kArray, "y = TensorArrayConcatV3(array, filled) {dtype: f32}"),
              Gives("f32[6](3, 4, 5, 6, 1, 2)"));
  EXPECT_THAT(Fetch(kArray, "y = TensorArrayWriteV3(array, one, row, filled)"),
              Invalid("already been written"));
  EXPECT_THAT(Fetch(kArray,
                    "x = TensorArrayReadV3(array, one, filled) {dtype: f32}\n"
                    "y = TensorArrayReadV3(array, one, filled, ^x) {dtype: f32}"),
              Invalid("clear_after_read"));
}

TEST(TensorArrayTest, AGradientAddsItsWrites) {
  EXPECT_THAT(Fetch(kArray, R"(
    g = TensorArrayGradV3(array, filled) {source: 'gradients'}
    same = TensorArrayGradV3(array, filled) {source: 'gradients'}
    first = TensorArrayWriteV3(g, zero, row, g:1)
    second = TensorArrayWriteV3(same, zero, row, first)
    y = TensorArrayGatherV3(g, order, second) {dtype: f32})"),
              Gives("f32[3,2](0, 0, 14, 16, 0, 0)"));
}

TEST(StackTest, GivesTheLastValueFirst) {
  const char* stack = "s = StackV2(any) {elem_type: i32}\n";
  EXPECT_THAT(Fetch(stack,
                    "a = StackPushV2(s, one)\n b = StackPushV2(s, three, ^a)\n"
                    "y = StackPopV2(s, ^b) {elem_type: i32}"),
              Gives("i32[](3)"));
  EXPECT_THAT(Fetch(stack, "y = StackPopV2(s) {elem_type: i32}"), Invalid("empty stack"));
}

constexpr absl::string_view kQueue =
    "q = FIFOQueueV2() {component_types: [f32], shapes: [shape[2]], capacity: 1}\n";
constexpr absl::string_view kDequeue = "y = QueueDequeueV2(q) {component_types: [f32]}\n";

TEST(QueueTest, OneRunCanFeedItselfOnOneThread) {
  EXPECT_THAT(GraphRunner(GraphRunner::AddScalarOps, 1).Run(absl::StrCat(kConstants, kQueue, R"(
    y = QueueDequeueManyV2(q, three) {component_types: [f32]}
    put = QueueEnqueueManyV2(q, rows)
    r = _Retval(y))")),
              Gives("f32[3,2](1, 2, 3, 4, 5, 6)"));
}

TEST(QueueTest, IsSharedBetweenRuns) {
  GraphRunner runner;
  const std::jthread producer([&] {
    EXPECT_OK(runner.Run(absl::StrCat(kConstants, kQueue, "put = QueueEnqueueV2(q, row)\n",
                                      "close = QueueCloseV2(q, ^put)")));
  });
  const std::string consumer = absl::StrCat(kQueue, kDequeue, "r = _Retval(y)");
  EXPECT_THAT(runner.Run(consumer), Gives("f32[2](7, 8)"));
  EXPECT_THAT(runner.Run(consumer), FailsWith(StatusCode::kOutOfRange, "is closed"));
}

TEST(QueueTest, AWaitEndsWithItsRun) {
  const Cancellation deadline(Cancellation::Clock::now() + std::chrono::milliseconds(5));
  const RunContext context{&deadline};
  EXPECT_THAT(GraphRunner().Run(absl::StrCat(kQueue, kDequeue), {}, &context),
              FailsWith(StatusCode::kDeadlineExceeded, "deadline"));
  EXPECT_THAT(Fetch(absl::StrCat(kQueue, kDequeue), "bad = QueueEnqueueV2(q, rows)"),
              Invalid("must be float32[2]"));
}

}  // namespace
}  // namespace frit
