#include "runtime/gpu/gpu_device.h"

#include <thread>

#include "runtime/gpu/gpu_graph.h"
#include "tests/runtime/gpu/ptx_fixture.h"

namespace frit {
namespace {

using absl::StatusCode;

constexpr const char* kIncrement = "add.s32 %x, %x, 1;";

TEST(GpuOpeningTest, EachFailureNamesItsCause) {
  EXPECT_THAT(GpuDevice::Open(0, "/absent/libcuda.so.1"),
              FailsWith(StatusCode::kUnavailable, "no CUDA driver"));
  EXPECT_THAT(GpuDevice::Open(0, "libm.so.6"),
              FailsWith(StatusCode::kUnavailable, "lacks cuDriverGetVersion"));
  EXPECT_THAT(GpuDevice::Open(3, DriverDoublePath()),
              FailsWith(StatusCode::kInvalidArgument, "no GPU:3: the driver sees 1 GPU"));
  {
    const ScopedVariable version("FRIT_DOUBLE_VERSION", "11080");
    EXPECT_THAT(GpuDevice::Open(0, DriverDoublePath()),
                FailsWith(StatusCode::kUnavailable, "supports CUDA 11.8, and Frit needs 12.0"));
  }
  const ScopedVariable hidden("FRIT_DOUBLE_HIDE_DEVICE", "1");
  EXPECT_THAT(GpuDevice::Open(0, DriverDoublePath()),
              FailsWith(StatusCode::kUnavailable, "no usable GPU"));
}

TEST_F(GpuRuntimeTest, TensorsOfAnySizeMakeTheRoundTrip) {
  // The largest is more than may be staged at once.
  for (const int size : {0, 1, 262145, 9000001}) {
    const std::vector<int32_t> values = Iota(size);
    ASSERT_OK_AND_ASSIGN(const Tensor data, Upload(values));
    EXPECT_TRUE(data.IsExclusive());
    ASSERT_OK_AND_ASSIGN(const Tensor back, TransferToHost(data));
    EXPECT_TRUE(back.IsExclusive());
    EXPECT_TRUE(back.IsIdenticalTo(Tensor::Of({size}, values))) << size;
  }
  EXPECT_EQ(gpu_->counters().uploads, 3);
  EXPECT_EQ(gpu_->counters().downloaded_bytes, 4 * (1 + 262145 + 9000001));
}

TEST_F(GpuRuntimeTest, UploadReadsItsSourceAtOnce) {
  Tensor source = Tensor::Of({4}, Iota(4));
  ASSERT_OK_AND_ASSIGN(const Tensor data, TransferTo(*gpu_, source));
  source.mutable_elements<int32_t>()[0] = 99;
  EXPECT_OK_AND_EQ(Download(data), Iota(4));
}

TEST_F(GpuRuntimeTest, UploadSeesAnEarlierDownloadIntoItsSource) {
  ASSERT_OK_AND_ASSIGN(const Tensor first, Upload(Iota(4, 10)));
  const Tensor relay = Tensor::Of({4}, Iota(4));
  ASSERT_OK(gpu_->stream().Copy(first.buffer(), relay.buffer(), 16));
  ASSERT_OK_AND_ASSIGN(const Tensor second, TransferTo(*gpu_, relay));
  EXPECT_OK_AND_EQ(Download(second), Iota(4, 10));
}

TEST_F(GpuRuntimeTest, ADownloadOutlivesItsSource) {
  ASSERT_OK_AND_ASSIGN(Tensor data, Upload(Iota(2)));
  ASSERT_OK(gpu_->stream().Fill(data.mutable_data(), 1, 4));
  const Tensor host = Tensor::Of({2}, Iota(2, 7));
  ASSERT_OK(gpu_->stream().Copy(data.buffer(), host.buffer(), 8));
  data = {};
  ASSERT_OK(gpu_->stream().Synchronize());
  EXPECT_EQ(host.ToDims(), Dims({0x01010101, 1}));
}

TEST_F(GpuRuntimeTest, CopyBeyondABufferIsRefused) {
  ASSERT_OK_AND_ASSIGN(const Tensor data, Upload(Iota(2)));
  EXPECT_THAT(gpu_->stream().Copy(data.buffer(), Tensor::Scalar(1).buffer(), 8),
              FailsWith(StatusCode::kInvalidArgument, "cannot copy 8 bytes"));
}

TEST_F(GpuRuntimeTest, OutOfMemoryLeavesTheDeviceAndItsDataUsable) {
  ASSERT_OK_AND_ASSIGN(const Tensor data, Upload(Iota(5)));
  EXPECT_THAT(gpu_->Allocate(int64_t{1} << 42),
              FailsWith(StatusCode::kResourceExhausted, "GPU:0 is out of memory"));
  EXPECT_OK_AND_EQ(Download(data), Iota(5));
  EXPECT_OK_AND_EQ(Run(kIncrement, Iota(5)), Iota(5, 1));
}

TEST_F(DriverDoubleTest, AllocationWaitsForQueuedFrees) {
  const ScopedVariable capacity("FRIT_DOUBLE_MEMORY", "1000");
  Reopen();
  for (int i = 0; i < 3; ++i) EXPECT_OK(gpu_->Allocate(600));
}

TEST_F(GpuRuntimeTest, UnusableCubinFallsBackToPtx) {
  EXPECT_OK(GpuKernel::Load(*gpu_, "k", Kernel(""), "\177ELF" + std::string(256, '\0')));
  EXPECT_THAT(GpuKernel::Load(*gpu_, "absent", Kernel("")),
              FailsWith(StatusCode::kInternal, "cannot load the kernel absent"));
}

TEST_F(GpuRuntimeTest, GraphIsReplayedUpdatedAndRebuilt) {
  ASSERT_OK_AND_ASSIGN(const auto kernel, GpuKernel::Load(*gpu_, "k", Kernel(kIncrement)));
  ASSERT_OK_AND_ASSIGN(const Tensor first, Upload(Iota(3)));
  ASSERT_OK_AND_ASSIGN(const Tensor second, Upload(Iota(5)));
  GpuGraph graph(*gpu_);
  const auto capture = [&](const Tensor& data, int launches) {
    return graph.Capture([&](GpuQueue& queue) {
      for (int i = 0; i < launches; ++i) FRIT_RETURN_IF_ERROR(Launch(queue, *kernel, data));
      return absl::OkStatus();
    });
  };
  ASSERT_OK(capture(first, 2));
  ASSERT_OK(gpu_->stream().Replay(graph));
  ASSERT_OK(gpu_->stream().Replay(graph));
  const cuda::GraphExec original = graph.handle();
  ASSERT_OK(capture(second, 2));
  EXPECT_EQ(graph.handle(), original);
  ASSERT_OK(gpu_->stream().Replay(graph));
  ASSERT_OK(capture(second, 5));
  ASSERT_OK(gpu_->stream().Replay(graph));
  EXPECT_OK_AND_EQ(Download(first), Iota(3, 4));
  EXPECT_OK_AND_EQ(Download(second), Iota(5, 7));
  EXPECT_EQ(gpu_->counters().kernel_launches, 11);

  EXPECT_THAT(graph.Capture([](GpuQueue&) { return NotFound("planted"); }),
              FailsWith(StatusCode::kNotFound, "planted"));
  EXPECT_THAT(gpu_->stream().Replay(graph),
              FailsWith(StatusCode::kFailedPrecondition, "no recording"));
  EXPECT_OK(capture(first, 1));
}

TEST_F(GpuRuntimeTest, ThreadsShareTheMainStream) {
  std::vector<std::jthread> threads(4);
  for (int i = 0; i < 4; ++i) {
    threads[i] = std::jthread([this, i] {
      for (int run = 0; run < 50; ++run) {
        EXPECT_OK_AND_EQ(Run(kIncrement, Iota(40, i * run)), Iota(40, i * run + 1));
      }
    });
  }
}

}  // namespace
}  // namespace frit
