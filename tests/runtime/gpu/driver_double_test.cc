// Shows that the double catches planted faults, and that it runs collective instructions as a GPU
// should: the GpuRuntimeTest cases are meant for hardware too.

#include <bit>
#include <cmath>
#include <set>

#include "tests/runtime/gpu/ptx_fixture.h"

namespace frit {
namespace {

MATCHER_P(Faults, text, "") {
  return testing::ExplainMatchResult(FailsWith(absl::StatusCode::kInternal, text), arg,
                                     result_listener);
}

template <typename Function>
std::vector<int32_t> Tabulate(int size, Function function) {
  std::vector<int32_t> values(size);
  for (int i = 0; i < size; ++i) values[i] = function(i);
  return values;
}

// Each thread takes the value of the thread whose index differs in the bits of `flip`.
std::string Exchange(int flip, const char* barrier) {
  return absl::StrCat("st.shared.b32 [%mine], %x;", barrier, "xor.b32 %r1, %mine, ", 4 * flip,
                      "; ld.shared.b32 %x, [%r1];");
}

TEST_F(DriverDoubleTest, CatchesAStoreOutOfBounds) {
  EXPECT_THAT(
      Run("st.global.b32 [%slot+4], %x;", Iota(7)),
      Faults("thread 6, line 16, st.global.b32: out of bounds: 4 bytes at offset 28 of 28"));
  EXPECT_THAT(gpu_->Allocate(1), Faults("out of bounds"));
  Reopen();
  EXPECT_THAT(Run("st.global.b32 [%slot+-4], %x;", Iota(7)), Faults("out of bounds"));
  Reopen();
  EXPECT_THAT(Run("st.shared.b32 [%mine+500], %x;", Iota(7)), Faults("shared memory"));
  Reopen();
  EXPECT_THAT(Run("ld.global.v2.b32 {%r1, %r2}, [%slot];", Iota(7)), Faults("misaligned"));
}

TEST_F(DriverDoubleTest, CatchesAUseAfterFree) {
  ASSERT_OK_AND_ASSIGN(RefPtr<Buffer> buffer, gpu_->Allocate(8));
  void* stale = buffer->data();
  buffer = {};
  ASSERT_OK(gpu_->stream().Fill(stale, 0, 8));
  EXPECT_THAT(gpu_->stream().Synchronize(), Faults("has been freed"));
}

TEST_F(DriverDoubleTest, CatchesAMissingBarrierInEveryOrder) {
  for (int seed = 0; seed < 4; ++seed) {
    const ScopedVariable setting("FRIT_DOUBLE_SEED", std::to_string(seed));
    for (const std::string& body :
         {Exchange(32, ""), Exchange(1, ""), Exchange(32, "bar.warp.sync -1;"),
          // The buffer is refilled while others may still be reading it.
          Exchange(32, "bar.sync 0;") + Exchange(32, "bar.sync 0;")}) {
      Reopen();
      EXPECT_THAT(Run(body, Iota(64)), Faults("race on shared memory")) << body;
    }
  }
}

TEST_F(DriverDoubleTest, CatchesABarrierThatSomeThreadsAvoid) {
  EXPECT_THAT(
      Run("setp.lt.u32 %p1, %id, 5; @%p1 bra other; bar.sync 0; other: bar.sync 0;", Iota(32)),
      Faults("deadlock"));
}

TEST_F(DriverDoubleTest, ApproximationsErrAsFarAsTheManualAllows) {
  std::vector<int32_t> arguments;
  for (int i = 1; i <= 128; ++i)
    arguments.push_back(std::bit_cast<int32_t>(static_cast<float>(i) / 129));
  ASSERT_OK_AND_ASSIGN(const auto powers, Run("ex2.approx.ftz.f32 %x, %x;", arguments));
  std::set<int32_t> errors;
  for (size_t i = 0; i < powers.size(); ++i) {
    const double exact = std::exp2(double{std::bit_cast<float>(arguments[i])});
    errors.insert(powers[i] - std::bit_cast<int32_t>(static_cast<float>(exact)));
  }
  EXPECT_EQ(errors, std::set({-2, 2}));
}

TEST_F(DriverDoubleTest, CatchesAMissingStreamWait) {
  ASSERT_OK_AND_ASSIGN(const auto kernel,
                       GpuKernel::Load(*gpu_, "k", Kernel("add.s32 %x, %x, 1;")));
  ASSERT_OK_AND_ASSIGN(const auto side, gpu_->CreateStream());
  for (const bool waits : {true, false}) {
    ASSERT_OK_AND_ASSIGN(const Tensor data, Upload(Iota(4)));
    ASSERT_OK(gpu_->stream().Synchronize());
    ASSERT_OK(Launch(*side, *kernel, data));
    if (waits) ASSERT_OK(gpu_->stream().TakeOverFrom(side->handle()));
    EXPECT_OK_AND_EQ(Download(data), Iota(4, waits ? 1 : 0));
    ASSERT_OK(side->Synchronize());
  }
  ASSERT_OK_AND_ASSIGN(const Tensor fresh, Upload(Iota(5)));
  ASSERT_OK(Launch(*side, *kernel, fresh));
  EXPECT_THAT(side->Synchronize(), Faults("before its stream reached its allocation"));
}

TEST_F(DriverDoubleTest, TheSeedChoosesTheOrderOfWarps) {
  std::set<std::vector<int32_t>> outcomes;
  for (const int seed : {0, 1, 2, 0, 1, 2}) {
    const ScopedVariable setting("FRIT_DOUBLE_SEED", std::to_string(seed));
    Reopen();
    ASSERT_OK_AND_ASSIGN(const auto tickets, Run("atom.shared.add.u32 %x, [tile], 1;", Iota(256)));
    outcomes.insert(tickets);
  }
  EXPECT_EQ(outcomes.size(), 3);
}

TEST_F(DriverDoubleTest, RefusesWhatItDoesNotKnow) {
  EXPECT_THAT(Run("sad.u32 %x, %x, %x, %x;", Iota(1)), Faults("sad.u32: unknown instruction"));
  EXPECT_THAT(Run("add.rz.f32 %x, %x, %x;", Iota(1)), Faults("unknown modifier .rz"));
  EXPECT_THAT(Run("mov.u32 %x, %clock;", Iota(1)), Faults("unknown name %clock"));
}

TEST_F(DriverDoubleTest, AsyncCopyArrivesOnlyWhenAwaited) {
  const std::string copy = "cp.async.ca.shared.global [%mine], [%slot], 4; cp.async.commit_group;";
  const std::string load = "ld.shared.b32 %x, [%mine];";
  EXPECT_OK_AND_EQ(Run(copy + "cp.async.wait_group 1;" + load, Iota(2)), std::vector({-1, -1}));
  EXPECT_OK_AND_EQ(Run(copy + "cp.async.wait_group 0;" + load, Iota(2)), Iota(2));
}

TEST_F(GpuRuntimeTest, BarriersOrderSharedMemory) {
  EXPECT_OK_AND_EQ(Run(Exchange(32, "bar.sync 0;"), Iota(64)),
                   Tabulate(64, [](int i) { return i ^ 32; }));
  EXPECT_OK_AND_EQ(Run(Exchange(1, "bar.warp.sync -1;"), Iota(64)),
                   Tabulate(64, [](int i) { return i ^ 1; }));
  EXPECT_OK_AND_EQ(Run("setp.lt.u32 %p1, %id, 40; bar.red.popc.u32 %x, 0, %p1;", Iota(64)),
                   std::vector(64, 40));
}

TEST_F(GpuRuntimeTest, ShufflesStayInTheirSegments) {
  EXPECT_OK_AND_EQ(Run("shfl.sync.bfly.b32 %x, %x, 5, 31, -1;", Iota(64)),
                   Tabulate(64, [](int i) { return i ^ 5; }));
  EXPECT_OK_AND_EQ(Run("shfl.sync.down.b32 %x, %x, 3, 0x181f, -1;", Iota(32)),
                   Tabulate(32, [](int i) { return i % 8 < 5 ? i + 3 : i; }));
  EXPECT_OK_AND_EQ(
      Run("shfl.sync.up.b32 %x|%p1, %x, 3, 0x1800, -1; @!%p1 mov.b32 %x, -1;", Iota(32)),
      Tabulate(32, [](int i) { return i % 8 >= 3 ? i - 3 : -1; }));
  EXPECT_OK_AND_EQ(Run("shfl.sync.idx.b32 %x, %x, 2, 0x1c1f, -1;", Iota(32)),
                   Tabulate(32, [](int i) { return i / 4 * 4 + 2; }));
}

TEST_F(GpuRuntimeTest, DivergedLanesMeetAtAVote) {
  // Each lane loops as often as its index, in a block that lies after the vote.
  EXPECT_OK_AND_EQ(Run(R"(
      mov.b32 %r1, 0;
      setp.ne.u32 %p1, %id, 0;
      @%p1 bra count;
    meet:
      setp.gt.u32 %p2, %r1, 7;
      vote.sync.ballot.b32 %x, %p2, -1;
      bra done;
    count:
      add.u32 %r1, %r1, 1;
      setp.lt.u32 %p1, %r1, %id;
      @%p1 bra count;
      bra meet;
    done:)",
                       Iota(32)),
                   std::vector(32, ~0xff));
}

TEST_F(GpuRuntimeTest, TensorCoresMultiplyLoadedMatrices) {
  // A is 16 by 16 halves in rows, and B is its left half.
  const auto element = [](int row, int column) {
    return (3 * row + 5 * column + row * column) % 7 - 3;
  };
  const auto half = [&](int i) {
    return Float16(static_cast<float>(element(i / 16, i % 16))).bits;
  };
  const std::vector<int32_t> packed =
      Tabulate(128, [&](int i) { return half(2 * i) | half(2 * i + 1) << 16; });
  const auto product = [&](int thread) {
    const int row = thread / 64 * 8 + thread % 32 / 4;
    const int column = thread % 4 * 2 + thread / 32 % 2;
    int sum = 1;
    for (int k = 0; k < 16; ++k) sum += element(row, k) * element(k, column);
    return sum;
  };
  // Each of the four warps reports one register of the result.
  EXPECT_OK_AND_EQ(Run(R"(
      st.shared.b32 [%mine], %x;
      bar.sync 0;
      and.b32 %r1, %id, 15;
      and.b32 %r2, %id, 16;
      mad.lo.u32 %r1, %r1, 32, %r0;
      add.u32 %r2, %r2, %r1;
      ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r2];
      ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r8, %r9}, [%r1];
      mov.f32 %r3, 0f3F800000;
      mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r10, %r11, %r12, %r13},
          {%r4, %r5, %r6, %r7}, {%r8, %r9}, {%r3, %r3, %r3, %r3};
      setp.ge.u32 %p1, %id, 32;
      @%p1 mov.b32 %r10, %r11;
      setp.ge.u32 %p1, %id, 64;
      @%p1 mov.b32 %r10, %r12;
      setp.ge.u32 %p1, %id, 96;
      @%p1 mov.b32 %r10, %r13;
      cvt.rzi.s32.f32 %x, %r10;)",
                       packed),
                   Tabulate(128, product));
}

}  // namespace
}  // namespace frit
