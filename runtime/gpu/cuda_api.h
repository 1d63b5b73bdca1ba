#pragma once

#include <cstddef>
#include <cstdint>

// The part of the CUDA driver's binary interface that Frit uses, as of CUDA 12.0. It is declared
// here so that Frit builds without the toolkit.
namespace frit::cuda {

enum class Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
};

using Address = uint64_t;
using Context = struct OpaqueContext*;
using Event = struct OpaqueEvent*;
using Function = struct OpaqueFunction*;
using Graph = struct OpaqueGraph*;
using GraphExec = struct OpaqueGraphExec*;
using GraphNode = struct OpaqueGraphNode*;
using Linker = struct OpaqueLinker*;
using MemoryPool = struct OpaqueMemoryPool*;
using Module = struct OpaqueModule*;
using Stream = struct OpaqueStream*;

enum class DeviceAttribute : int {
  kMultiprocessorCount = 16,
  kL2CacheSize = 38,
  kComputeCapabilityMajor = 75,
  kComputeCapabilityMinor = 76,
  kMaxSharedMemoryPerBlockOptIn = 97,
  kMemoryPoolsSupported = 115,
};

enum class JitOption : int { kErrorLogBuffer = 5, kErrorLogBufferSize = 6 };

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr int kPoolReleaseThreshold = 4;
inline constexpr int kFunctionMaxDynamicSharedBytes = 8;
inline constexpr int kInputIsPtx = 1;
// Keys in cuLaunchKernel's `extra` list, which ends with zero.
inline constexpr uintptr_t kLaunchParameterBuffer = 1;
inline constexpr uintptr_t kLaunchParameterSize = 2;

struct MemoryPoolProperties {
  int allocation_type = 1;  // Resident.
  int handle_types = 0;
  int location_type = 1;  // On a device.
  int location_id = 0;
  void* security_attributes = nullptr;
  unsigned char reserved[64] = {};
};

struct KernelNodeParameters {
  Function function = nullptr;
  unsigned blocks[3] = {};
  unsigned threads[3] = {};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
  void* unused[2] = {};  // Another way to name the function.
};

// X(name, the exported symbol's version suffix, parameters). Each returns a Result.
#define FRIT_CUDA_FUNCTIONS(X)                                                                    \
  X(cuDriverGetVersion, , (int* version))                                                         \
  X(cuGetErrorName, , (Result error, const char** name))                                          \
  X(cuGetErrorString, , (Result error, const char** text))                                        \
  X(cuInit, , (unsigned flags))                                                                   \
  X(cuDeviceGetCount, , (int* count))                                                             \
  X(cuDeviceGet, , (int* device, int ordinal))                                                    \
  X(cuDeviceGetName, , (char* name, int size, int device))                                        \
  X(cuDeviceGetAttribute, , (int* value, DeviceAttribute attribute, int device))                  \
  X(cuDevicePrimaryCtxRetain, , (Context * context, int device))                                  \
  X(cuDevicePrimaryCtxRelease, _v2, (int device))                                                 \
  X(cuCtxPushCurrent, _v2, (Context context))                                                     \
  X(cuCtxPopCurrent, _v2, (Context * context))                                                    \
  X(cuCtxGetDevice, , (int* device))                                                              \
  X(cuCtxSynchronize, , ())                                                                       \
  X(cuStreamGetCtx, , (Stream stream, Context * context))                                         \
  X(cuMemGetInfo, _v2, (size_t* free, size_t* total))                                             \
  X(cuMemPoolCreate, , (MemoryPool * pool, const MemoryPoolProperties* properties))               \
  X(cuMemPoolDestroy, , (MemoryPool pool))                                                        \
  X(cuMemPoolSetAttribute, , (MemoryPool pool, int attribute, void* value))                       \
  X(cuMemPoolTrimTo, , (MemoryPool pool, size_t bytes_to_keep))                                   \
  X(cuMemAllocFromPoolAsync, , (Address * address, size_t bytes, MemoryPool pool, Stream stream)) \
  X(cuMemFreeAsync, , (Address address, Stream stream))                                           \
  X(cuMemHostAlloc, , (void** data, size_t bytes, unsigned flags))                                \
  X(cuMemFreeHost, , (void* data))                                                                \
  X(cuMemcpyHtoDAsync, _v2, (Address to, const void* from, size_t bytes, Stream stream))          \
  X(cuMemcpyDtoHAsync, _v2, (void* to, Address from, size_t bytes, Stream stream))                \
  X(cuMemcpyDtoDAsync, _v2, (Address to, Address from, size_t bytes, Stream stream))              \
  X(cuMemsetD8Async, , (Address to, unsigned char value, size_t bytes, Stream stream))            \
  X(cuStreamCreate, , (Stream * stream, unsigned flags))                                          \
  X(cuStreamDestroy, _v2, (Stream stream))                                                        \
  X(cuStreamSynchronize, , (Stream stream))                                                       \
  X(cuStreamWaitEvent, , (Stream stream, Event event, unsigned flags))                            \
  X(cuEventCreate, , (Event * event, unsigned flags))                                             \
  X(cuEventDestroy, _v2, (Event event))                                                           \
  X(cuEventRecord, , (Event event, Stream stream))                                                \
  X(cuEventQuery, , (Event event))                                                                \
  X(cuEventSynchronize, , (Event event))                                                          \
  X(cuEventElapsedTime, , (float* milliseconds, Event start, Event end))                          \
  X(cuModuleLoadDataEx, ,                                                                         \
    (Module * module, const void* image, unsigned count, JitOption* options, void** values))      \
  X(cuModuleUnload, , (Module module))                                                            \
  X(cuModuleGetFunction, , (Function * function, Module module, const char* name))                \
  X(cuFuncSetAttribute, , (Function function, int attribute, int value))                          \
  X(cuLaunchKernel, ,                                                                             \
    (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,      \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream, void** parameters, \
     void** extra))                                                                               \
  X(cuLinkCreate, _v2, (unsigned count, JitOption* options, void** values, Linker* linker))       \
  X(cuLinkAddData, _v2,                                                                           \
    (Linker linker, int kind, void* data, size_t bytes, const char* name, unsigned count,         \
     JitOption* options, void** values))                                                          \
  X(cuLinkComplete, , (Linker linker, void** cubin, size_t* bytes))                               \
  X(cuLinkDestroy, , (Linker linker))                                                             \
  X(cuGraphCreate, , (Graph * graph, unsigned flags))                                             \
  X(cuGraphAddKernelNode, _v2,                                                                    \
    (GraphNode * node, Graph graph, const GraphNode* before, size_t count,                        \
     const KernelNodeParameters* parameters))                                                     \
  X(cuGraphInstantiateWithFlags, , (GraphExec * executable, Graph graph, uint64_t flags))         \
  X(cuGraphExecKernelNodeSetParams, _v2,                                                          \
    (GraphExec executable, GraphNode node, const KernelNodeParameters* parameters))               \
  X(cuGraphLaunch, , (GraphExec executable, Stream stream))                                       \
  X(cuGraphDestroy, , (Graph graph))                                                              \
  X(cuGraphExecDestroy, , (GraphExec executable))

}  // namespace frit::cuda
