#include "runtime/gpu/gpu_device.h"

#include <dlfcn.h>

#include <atomic>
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

TEST_F(DriverDoubleTest, TheDriversCubinLoadsWithoutItsCompiler) {
  ASSERT_OK_AND_ASSIGN(const std::string cubin, CompileToCubin(*gpu_, Kernel(kIncrement)));
  const int64_t compilations = DoubleTally("compilations");
  EXPECT_OK(GpuKernel::Load(*gpu_, "k", Kernel(kIncrement), cubin));
  EXPECT_EQ(DoubleTally("compilations"), compilations);
}

// One wave after another, each a block with a thread for each element.
std::vector<GpuGraph::Node> Repeatedly(const GpuKernel& kernel, const Tensor& data, int waves) {
  const void* address = data.data();
  const auto bytes = std::as_bytes(std::span(&address, 1));
  std::vector<GpuGraph::Node> nodes(waves);
  for (int wave = 0; wave < waves; ++wave) {
    nodes[wave] = {kernel.handle(),
                   wave,
                   {.threads = {static_cast<uint32_t>(data.size()), 1, 1}},
                   {bytes.begin(), bytes.end()}};
  }
  return nodes;
}

TEST_F(GpuRuntimeTest, GraphIsReplayedUpdatedAndRebuilt) {
  ASSERT_OK_AND_ASSIGN(const auto kernel, GpuKernel::Load(*gpu_, "k", Kernel(kIncrement)));
  ASSERT_OK_AND_ASSIGN(const Tensor first, Upload(Iota(3)));
  ASSERT_OK_AND_ASSIGN(const Tensor second, Upload(Iota(5)));
  GpuGraph graph(gpu_->connection());
  EXPECT_THAT(gpu_->stream().Replay(graph),
              FailsWith(StatusCode::kFailedPrecondition, "no kernels"));
  ASSERT_OK(graph.Set(Repeatedly(*kernel, first, 2)));
  ASSERT_OK(gpu_->stream().Replay(graph));
  ASSERT_OK(gpu_->stream().Replay(graph));
  const int64_t built = DoubleTally("graphs_built");
  ASSERT_OK(graph.Set(Repeatedly(*kernel, second, 2)));
  EXPECT_EQ(DoubleTally("graphs_built"), built);
  ASSERT_OK(gpu_->stream().Replay(graph));
  ASSERT_OK(graph.Set(Repeatedly(*kernel, second, 5)));
  ASSERT_OK(gpu_->stream().Replay(graph));
  EXPECT_OK_AND_EQ(Download(first), Iota(3, 4));
  EXPECT_OK_AND_EQ(Download(second), Iota(5, 7));
  EXPECT_EQ(gpu_->counters().kernel_launches, 11);
}

TEST_F(GpuRuntimeTest, GraphsSurviveAnotherThreadThatSynchronisesTheContext) {
  ASSERT_OK_AND_ASSIGN(const auto kernel, GpuKernel::Load(*gpu_, "k", Kernel(kIncrement)));
  ASSERT_OK_AND_ASSIGN(const Tensor data, Upload(Iota(3)));
  const auto synchronize = reinterpret_cast<cuda::Result (*)()>(
      dlsym(gpu_->connection().driver.library, "cuCtxSynchronize"));
  std::atomic<int> waits = 0;
  const std::jthread other([&](const std::stop_token& stop) {
    const cuda::ScopedContext context(gpu_->connection());
    for (; !stop.stop_requested(); ++waits) {
      EXPECT_EQ(synchronize(), cuda::Result::kSuccess);
      std::this_thread::yield();
    }
  });
  int launches = 0;
  for (int turn = 0; turn < 20 || waits < 20; ++turn, launches += 4) {
    GpuGraph graph(gpu_->connection());
    ASSERT_OK(graph.Set(Repeatedly(*kernel, data, 4)));
    ASSERT_OK(gpu_->stream().Replay(graph));
  }
  EXPECT_OK_AND_EQ(Download(data), Iota(3, launches));
}

// The double runs nothing that the host does not wait for, and a long upload waits for itself.
TEST_F(DriverDoubleTest, ALargeUploadDoesNotWaitForEarlierKernels) {
  ASSERT_OK_AND_ASSIGN(const auto kernel, GpuKernel::Load(*gpu_, "k", Kernel(kIncrement)));
  ASSERT_OK_AND_ASSIGN(const Tensor data, Upload(Iota(3)));
  ASSERT_OK(Launch(gpu_->stream(), *kernel, data));
  const int64_t instructions = DoubleTally("instructions");
  ASSERT_OK_AND_ASSIGN(const Tensor zeros, Tensor::Zeros(DType::kUInt8, {40 << 20}));
  ASSERT_OK(TransferTo(*gpu_, zeros));
  EXPECT_EQ(DoubleTally("instructions"), instructions);
  EXPECT_OK_AND_EQ(Download(data), Iota(3, 1));
}

TEST_F(GpuRuntimeTest, ALargeDownloadKeepsItsPlaceInTheStream) {
  const std::vector<int32_t> values = Iota(100'000);
  ASSERT_OK_AND_ASSIGN(Tensor data, Upload(values));
  ASSERT_OK_AND_ASSIGN(const Tensor host, Tensor::Zeros(data.dtype(), data.shape()));
  ASSERT_OK(gpu_->stream().Copy(data.buffer(), host.buffer(), data.byte_size()));
  ASSERT_OK(gpu_->stream().Fill(data.mutable_data(), 0, data.byte_size()));
  ASSERT_OK(gpu_->stream().Synchronize());
  EXPECT_TRUE(host.IsIdenticalTo(Tensor::Of(data.shape(), values)));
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
