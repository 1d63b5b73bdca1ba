#pragma once

#include "runtime/gpu/gpu_device.h"

// Sharing device memory with other libraries, as DLPack does.
namespace frit {

// The driver's own name for the stream that a library uses unless it chooses another.
inline constexpr uintptr_t kLegacyStream = 1;

// Kernels take it for granted of every buffer.
inline bool IsAlignedForVectors(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % 16 == 0;
}

// A borrowed tensor over memory that is ready in the order of the device's stream, and stays until
// that stream has finished with it. Memory that kernels cannot read in vectors is copied.
absl::StatusOr<Tensor> BorrowDeviceMemory(GpuDevice& gpu, DType dtype, Shape shape,
                                          const void* address);

// A tensor of another device of the same GPU, as `gpu` may read it. Neither waits for the other on
// the host, and nothing is copied.
absl::StatusOr<Tensor> ShareAcrossStreams(const Tensor& tensor, GpuDevice& gpu);

// Makes a tensor on a GPU one whose memory `consumer` may read and write from now on, by copying it
// if anything else shares it. A null `consumer` waits for nothing. From then on it counts as
// borrowed. Its memory is not reused before the legacy stream has finished with it, if that is a
// consumer; other streams may be gone by then, so their users must hold the tensor.
absl::Status HandOver(Tensor& tensor, cuda::Stream consumer);

}  // namespace frit
