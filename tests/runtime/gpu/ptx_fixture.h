#pragma once

#include <cstdlib>
#include <numeric>
#include <vector>

#include "runtime/gpu/gpu_kernel.h"
#include "tests/support/runtime/test_gpu.h"
#include "tests/support/status_matchers.h"

namespace frit {

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { unsetenv(name_); }

 private:
  const char* name_;
};

// Runs fragments of PTX on an array of int32.
class PtxFixture : public testing::Test {
 protected:
  // In `body`, %id is the thread's index in its block, %slot the address of its element and %x that
  // element, which is stored back afterwards. %mine is the address of its word of `tile`.
  static std::string Kernel(absl::string_view body) {
    return absl::StrCat(R"(
      .version 7.8
      .target sm_80
      .address_size 64
      .visible .entry k(.param .u64 data) {
        .shared .align 16 .b8 tile[512];
        .reg .pred %p<4>;
        .reg .b32 %r<16>, %id, %x, %mine;
        .reg .b64 %rd<4>, %base, %slot;
        mov.u32 %id, %tid.x;
        ld.param.u64 %base, [data];
        mad.wide.u32 %slot, %id, 4, %base;
        mov.u32 %r0, tile;
        mad.lo.u32 %mine, %id, 4, %r0;
        ld.global.b32 %x, [%slot];
      )",
                        body, R"(
        st.global.b32 [%slot], %x;
        ret;
      })");
  }

  static std::vector<int32_t> Iota(int size, int first = 0) {
    std::vector<int32_t> values(size);
    std::iota(values.begin(), values.end(), first);
    return values;
  }

  absl::StatusOr<Tensor> Upload(const std::vector<int32_t>& values) {
    return TransferTo(*gpu_, Tensor::Of({std::ssize(values)}, values));
  }

  static absl::StatusOr<std::vector<int32_t>> Download(const Tensor& tensor) {
    FRIT_ASSIGN_OR_RETURN(const Tensor copy, TransferToHost(tensor));
    return std::vector(copy.elements<int32_t>().begin(), copy.elements<int32_t>().end());
  }

  // One block, with a thread for each element.
  static absl::Status Launch(GpuStream& stream, const GpuKernel& kernel, const Tensor& data) {
    const void* address = data.data();
    return stream.Launch(kernel, {.threads = {static_cast<uint32_t>(data.size()), 1, 1}},
                         std::as_bytes(std::span(&address, 1)));
  }

  absl::StatusOr<std::vector<int32_t>> Run(absl::string_view body,
                                           const std::vector<int32_t>& values) {
    FRIT_ASSIGN_OR_RETURN(const auto kernel, GpuKernel::Load(*gpu_, "k", Kernel(body)));
    FRIT_ASSIGN_OR_RETURN(const Tensor data, Upload(values));
    FRIT_RETURN_IF_ERROR(Launch(gpu_->stream(), *kernel, data));
    return Download(data);
  }

  std::unique_ptr<GpuDevice> gpu_;
};

// For tests that hold on any driver.
class GpuRuntimeTest : public PtxFixture {
 protected:
  void SetUp() override { ASSERT_OK_AND_ASSIGN(gpu_, OpenTestGpu()); }
};

class DriverDoubleTest : public PtxFixture {
 protected:
  void SetUp() override { Reopen(); }
  // Clears a fault, and reads the double's settings again.
  void Reopen() {
    gpu_.reset();
    ASSERT_OK_AND_ASSIGN(gpu_, GpuDevice::Open(0, DriverDoublePath()));
  }
};

#define EXPECT_OK_AND_EQ(result, ...)                \
  do {                                               \
    ASSERT_OK_AND_ASSIGN(const auto actual, result); \
    EXPECT_EQ(actual, __VA_ARGS__);                  \
  } while (false)

}  // namespace frit
