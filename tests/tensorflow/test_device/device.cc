// A pluggable device of type GPU over the driver double, so that stock TensorFlow has a GPU to
// place nodes on. Its streams are the driver's, unless FRIT_TEST_DEVICE_HIDES_STREAM is set: the
// compute stream is then null to TensorFlow, and Frit cannot name it.

#include <tensorflow/c/experimental/stream_executor/stream_executor.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/tensorflow/test_device/driver.h"

namespace frit::test_device {
namespace {

using namespace cuda;

void Must(Result result) {
  if (result == Result::kSuccess) return;
  const char* text = "";
  cuGetErrorString(result, &text);
  std::fprintf(stderr, "the test device failed: %s\n", text);
  std::abort();
}

struct Card {
  Card() {
    Must(cuInit(0));
    Must(cuDevicePrimaryCtxRetain(&context, 0));
    Must(cuCtxPushCurrent_v2(context));
    const MemoryPoolProperties properties;
    Must(cuMemPoolCreate(&pool, &properties));
    Must(cuStreamCreate(&own_stream, kStreamNonBlocking));
    Must(cuCtxPopCurrent_v2(&context));
  }

  Context context = nullptr;
  MemoryPool pool = nullptr;
  Stream own_stream = nullptr;
  Stream hidden_stream = nullptr;
};

Card& TheCard() {
  static Card card;
  return card;
}

template <typename... Parameters, typename... Arguments>
void Call(Result (*function)(Parameters...), Arguments... arguments) {
  Context context = TheCard().context;
  Must(cuCtxPushCurrent_v2(context));
  Must(function(arguments...));
  Must(cuCtxPopCurrent_v2(&context));
}

Stream Of(SP_Stream stream) {
  return stream != nullptr ? reinterpret_cast<Stream>(stream) : TheCard().hidden_stream;
}
Event Of(SP_Event event) { return reinterpret_cast<Event>(event); }
Address Of(const void* address) { return reinterpret_cast<Address>(address); }
SP_Stream OwnStream() { return reinterpret_cast<SP_Stream>(TheCard().own_stream); }

void AddMemory(SP_StreamExecutor& device) {
  device.allocate = [](const SP_Device*, uint64_t size, int64_t, SP_DeviceMemoryBase* memory) {
    Address address = 0;
    Call(cuMemAllocFromPoolAsync, &address, size, TheCard().pool, TheCard().own_stream);
    Call(cuStreamSynchronize, TheCard().own_stream);
    *memory = {SP_DEVICE_MEMORY_BASE_STRUCT_SIZE, nullptr, std::bit_cast<void*>(address), size, 0};
  };
  device.deallocate = [](const SP_Device*, SP_DeviceMemoryBase* memory) {
    Call(cuCtxSynchronize);
    Call(cuMemFreeAsync, Of(memory->opaque), TheCard().own_stream);
  };
  device.host_memory_allocate = [](const SP_Device*, uint64_t size) {
    return std::aligned_alloc(256, (size + 255) / 256 * 256);
  };
  device.host_memory_deallocate = [](const SP_Device*, void* memory) { std::free(memory); };
  device.get_allocator_stats = [](const SP_Device*, SP_AllocatorStats*) -> TF_Bool { return 0; };
  device.device_memory_usage = [](const SP_Device*, int64_t* free, int64_t* total) -> TF_Bool {
    *free = *total = int64_t{1} << 30;
    return 1;
  };
}

// The double runs only what the host waits for, so asking after an event waits for it.
void AddStreams(SP_StreamExecutor& device) {
  device.create_stream = [](const SP_Device*, SP_Stream* stream, TF_Status*) {
    Stream created = nullptr;
    Call(cuStreamCreate, &created, kStreamNonBlocking);
    const bool hides = std::getenv("FRIT_TEST_DEVICE_HIDES_STREAM") != nullptr &&
                       TheCard().hidden_stream == nullptr;
    if (hides) TheCard().hidden_stream = created;
    *stream = hides ? nullptr : reinterpret_cast<SP_Stream>(created);
  };
  device.destroy_stream = [](const SP_Device*, SP_Stream stream) {
    Call(cuStreamDestroy_v2, Of(stream));
  };
  device.create_stream_dependency = [](const SP_Device*, SP_Stream later, SP_Stream earlier,
                                       TF_Status*) {
    Event event = nullptr;
    Call(cuEventCreate, &event, kEventDisableTiming);
    Call(cuEventRecord, event, Of(earlier));
    Call(cuStreamWaitEvent, Of(later), event, 0);
    Call(cuEventDestroy_v2, event);
  };
  device.get_stream_status = [](const SP_Device*, SP_Stream, TF_Status*) {};
  device.create_event = [](const SP_Device*, SP_Event* event, TF_Status*) {
    Call(cuEventCreate, reinterpret_cast<Event*>(event), kEventDisableTiming);
  };
  device.destroy_event = [](const SP_Device*, SP_Event event) {
    Call(cuEventDestroy_v2, Of(event));
  };
  device.get_event_status = [](const SP_Device*, SP_Event event) {
    Call(cuEventSynchronize, Of(event));
    return SE_EVENT_COMPLETE;
  };
  device.record_event = [](const SP_Device*, SP_Stream stream, SP_Event event, TF_Status*) {
    Call(cuEventRecord, Of(event), Of(stream));
  };
  device.wait_for_event = [](const SP_Device*, SP_Stream stream, SP_Event event, TF_Status*) {
    Call(cuStreamWaitEvent, Of(stream), Of(event), 0);
  };
  device.block_host_for_event = [](const SP_Device*, SP_Event event, TF_Status*) {
    Call(cuEventSynchronize, Of(event));
  };
  device.block_host_until_done = [](const SP_Device*, SP_Stream stream, TF_Status*) {
    Call(cuStreamSynchronize, Of(stream));
  };
  device.synchronize_all_activity = [](const SP_Device*, TF_Status*) { Call(cuCtxSynchronize); };
  device.host_callback = [](const SP_Device*, SP_Stream stream, SE_StatusCallbackFn callback,
                            void* argument) -> TF_Bool {
    Call(cuStreamSynchronize, Of(stream));
    TF_Status* status = TF_NewStatus();
    callback(argument, status);
    TF_DeleteStatus(status);
    return 1;
  };
}

void AddCopies(SP_StreamExecutor& device) {
  using Memory = SP_DeviceMemoryBase;
  device.memcpy_dtoh = [](const SP_Device*, SP_Stream stream, void* to, const Memory* from,
                          uint64_t size,
                          TF_Status*) { CopyToHost(stream, to, from->opaque, size); };
  device.memcpy_htod = [](const SP_Device*, SP_Stream stream, Memory* to, const void* from,
                          uint64_t size,
                          TF_Status*) { CopyToDevice(stream, to->opaque, from, size); };
  device.memcpy_dtod = [](const SP_Device*, SP_Stream stream, Memory* to, const Memory* from,
                          uint64_t size, TF_Status*) {
    Call(cuMemcpyDtoDAsync_v2, Of(to->opaque), Of(from->opaque), size, Of(stream));
  };
  device.sync_memcpy_dtoh = [](const SP_Device*, void* to, const Memory* from, uint64_t size,
                               TF_Status*) { CopyToHost(OwnStream(), to, from->opaque, size); };
  device.sync_memcpy_htod = [](const SP_Device*, Memory* to, const void* from, uint64_t size,
                               TF_Status*) { CopyToDevice(OwnStream(), to->opaque, from, size); };
  device.memset = [](const SP_Device*, SP_Stream stream, Memory* to, uint8_t value, uint64_t size,
                     TF_Status*) {
    Call(cuMemsetD8Async, Of(to->opaque), value, size, Of(stream));
  };
  device.mem_zero = [](const SP_Device*, SP_Stream stream, Memory* to, uint64_t size, TF_Status*) {
    Call(cuMemsetD8Async, Of(to->opaque), 0, size, Of(stream));
  };
}

// TensorFlow insists that they exist.
template <typename... Callbacks>
void LeaveOut(Callbacks&... callbacks) {
  ((callbacks = [](auto...) { std::abort(); }), ...);
}

}  // namespace

void CopyToHost(SP_Stream stream, void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  void* pinned = nullptr;
  Call(cuMemHostAlloc, &pinned, bytes, 0);
  Call(cuMemcpyDtoHAsync_v2, pinned, Of(from), bytes, Of(stream));
  Call(cuStreamSynchronize, Of(stream));
  std::memcpy(to, pinned, bytes);
  Call(cuMemFreeHost, pinned);
}

void CopyToDevice(SP_Stream stream, void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  void* pinned = nullptr;
  Call(cuMemHostAlloc, &pinned, bytes, 0);
  std::memcpy(pinned, from, bytes);
  Call(cuMemcpyHtoDAsync_v2, Of(to), pinned, bytes, Of(stream));
  Call(cuStreamSynchronize, Of(stream));
  Call(cuMemFreeHost, pinned);
}

}  // namespace frit::test_device

void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* /*status*/) {
  using namespace frit::test_device;
  *params->platform = {.struct_size = SP_PLATFORM_STRUCT_SIZE,
                       .name = "FRIT_TEST_DEVICE",
                       .type = "GPU",
                       .use_bfc_allocator = 1,
                       .force_memory_growth = 1};
  SP_PlatformFns& platform = *params->platform_fns;
  platform.get_device_count = [](const SP_Platform*, int* count, TF_Status*) { *count = 1; };
  platform.create_device = [](const SP_Platform*, SE_CreateDeviceParams* created, TF_Status*) {
    *created->device = {.struct_size = SP_DEVICE_STRUCT_SIZE, .device_handle = &TheCard()};
  };
  platform.create_device_fns = [](const SP_Platform*, SE_CreateDeviceFnsParams* created,
                                  TF_Status*) {
    *created->device_fns = {.struct_size = SP_DEVICE_FNS_STRUCT_SIZE};
  };
  platform.create_stream_executor = [](const SP_Platform*, SE_CreateStreamExecutorParams* created,
                                       TF_Status*) {
    SP_StreamExecutor& device =
        *created->stream_executor = {.struct_size = SP_STREAMEXECUTOR_STRUCT_SIZE};
    AddMemory(device);
    AddStreams(device);
    AddCopies(device);
    LeaveOut(device.create_timer, device.destroy_timer, device.start_timer, device.stop_timer,
             device.sync_memcpy_dtod, device.memset32);
  };
  platform.create_timer_fns = [](const SP_Platform*, SP_TimerFns* timer, TF_Status*) {
    timer->nanoseconds = [](SP_Timer) { return uint64_t{0}; };
  };
  platform.destroy_device = [](const SP_Platform*, SP_Device*) {};
  platform.destroy_device_fns = [](const SP_Platform*, SP_DeviceFns*) {};
  platform.destroy_stream_executor = [](const SP_Platform*, SP_StreamExecutor*) {};
  platform.destroy_timer_fns = [](const SP_Platform*, SP_TimerFns*) {};
  params->destroy_platform = [](SP_Platform*) {};
  params->destroy_platform_fns = [](SP_PlatformFns*) {};
}
