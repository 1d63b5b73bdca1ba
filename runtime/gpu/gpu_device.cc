#include "runtime/gpu/gpu_device.h"

#include <atomic>
#include <limits>
#include <map>
#include <mutex>

#include "runtime/base/status.h"
#include "runtime/gpu/host_transfers.h"

namespace frit {

class GpuDevice::DeviceBuffer final : public OrderedBuffer {
 public:
  DeviceBuffer(GpuDevice& device, cuda::Address address, int64_t bytes)
      : OrderedBuffer(cuda::AsPointer(address), bytes, &device) {}
  ~DeviceBuffer() override {
    auto& gpu = static_cast<GpuDevice&>(*device());
    cuda::ScopedContext(gpu.connection_)
        ->cuMemFreeAsync(cuda::AddressOf(data()), gpu.stream().handle());
  }
};

absl::StatusOr<GpuDevice*> GpuDevice::Shared(int ordinal) {
  static std::mutex mutex;
  static auto& devices = *new std::map<int, std::unique_ptr<GpuDevice>>;
  const std::lock_guard lock(mutex);
  if (!devices.contains(ordinal)) {
    FRIT_ASSIGN_OR_RETURN(devices[ordinal], Open(ordinal));
  }
  return devices[ordinal].get();
}

absl::StatusOr<std::unique_ptr<GpuDevice>> GpuDevice::Open(int ordinal,
                                                           const std::string& library) {
  FRIT_ASSIGN_OR_RETURN(const cuda::Driver driver, cuda::Driver::Load(library));
  int count = 0;
  FRIT_RETURN_IF_ERROR(driver.Check(driver.cuDeviceGetCount(&count), "cuDeviceGetCount"));
  if (ordinal < 0 || ordinal >= count) {
    return InvalidArgument("there is no GPU:", ordinal, ": the driver sees ", count,
                           count == 1 ? " GPU" : " GPUs", ", numbered from 0");
  }
  std::unique_ptr<GpuDevice> device(new GpuDevice(ordinal, driver));
  FRIT_RETURN_IF_ERROR(Annotate(device->Initialize(), "cannot open ", device->name()));
  return device;
}

GpuDevice::GpuDevice(int ordinal, const cuda::Driver& driver)
    : ordinal_(ordinal), connection_{driver} {}

GpuDevice::~GpuDevice() {
  if (connection_.context == nullptr) return;
  // What the stream keeps alive may need it in order to be freed.
  if (stream_ != nullptr) stream_->Synchronize().IgnoreError();
  stream_.reset();
  transfers_.reset();
  if (pool_ != nullptr) cuda::ScopedContext(connection_)->cuMemPoolDestroy(pool_);
  connection_.driver.cuDevicePrimaryCtxRelease(handle_);
}

absl::Status GpuDevice::Initialize() {
  const cuda::Driver& driver = connection_.driver;
  FRIT_RETURN_IF_ERROR(driver.Check(driver.cuDeviceGet(&handle_, ordinal_), "cuDeviceGet"));
  FRIT_RETURN_IF_ERROR(driver.Check(driver.cuDevicePrimaryCtxRetain(&connection_.context, handle_),
                                    "cuDevicePrimaryCtxRetain"));
  FRIT_RETURN_IF_ERROR(ReadProperties());

  const cuda::MemoryPoolProperties pool_properties{.location_id = ordinal_};
  FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuMemPoolCreate, &pool_, &pool_properties));
  // By default a pool gives its free memory back at each synchronisation, and mapping it again
  // takes longer than most runs.
  uint64_t threshold = std::numeric_limits<uint64_t>::max();
  FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuMemPoolSetAttribute, pool_,
                                      cuda::kPoolReleaseThreshold, &threshold));
  transfers_ = std::make_unique<HostTransfers>(connection_);
  FRIT_ASSIGN_OR_RETURN(stream_, CreateStream());
  return absl::OkStatus();
}

absl::Status GpuDevice::ReadProperties() {
  using enum cuda::DeviceAttribute;
  char model[256] = {};
  absl::Status status =
      FRIT_CUDA_CALL(connection_, cuDeviceGetName, model, sizeof(model) - 1, handle_);
  const auto read = [&](cuda::DeviceAttribute attribute) {
    int value = 0;
    status.Update(FRIT_CUDA_CALL(connection_, cuDeviceGetAttribute, &value, attribute, handle_));
    return value;
  };
  properties_ = {
      .model = model,
      .compute_capability = 10 * read(kComputeCapabilityMajor) + read(kComputeCapabilityMinor),
      .driver_version = connection_.driver.version,
      .multiprocessors = read(kMultiprocessorCount),
      .l2_bytes = read(kL2CacheSize),
      .max_shared_bytes = read(kMaxSharedMemoryPerBlockOptIn)};
  if (read(kMemoryPoolsSupported) == 0) {
    status.Update(Unavailable(model, " does not support stream-ordered allocation"));
  }
  return status;
}

std::string GpuDevice::name() const { return absl::StrCat("GPU:", ordinal_); }

absl::StatusOr<RefPtr<Buffer>> GpuDevice::Allocate(int64_t bytes) {
  if (bytes < 0) return InvalidArgument("cannot allocate ", bytes, " bytes on ", name());
  cuda::Address address = 0;
  const auto allocate = [&] {
    return FRIT_CUDA_CALL(connection_, cuMemAllocFromPoolAsync, &address,
                          std::max<int64_t>(bytes, 1), pool_, stream_->handle());
  };
  absl::Status status = allocate();
  if (absl::IsResourceExhausted(status)) {
    // Queued work may hold memory, and the pool's free blocks may be the wrong sizes.
    FRIT_RETURN_IF_ERROR(stream_->Synchronize());
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuMemPoolTrimTo, pool_, 0));
    status = allocate();
  }
  if (absl::IsResourceExhausted(status)) {
    size_t free = 0;
    size_t total = 0;
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuMemGetInfo, &free, &total));
    return ResourceExhausted(name(), " is out of memory: ", bytes, " bytes were asked for, and ",
                             free, " of ", total, " are free");
  }
  FRIT_RETURN_IF_ERROR(status);
  return RefPtr<Buffer>(new DeviceBuffer(*this, address, bytes));
}

absl::StatusOr<std::unique_ptr<GpuStream>> GpuDevice::CreateStream() {
  cuda::Stream handle = nullptr;
  FRIT_RETURN_IF_ERROR(
      FRIT_CUDA_CALL(connection_, cuStreamCreate, &handle, cuda::kStreamNonBlocking));
  return std::unique_ptr<GpuStream>(new GpuStream(*this, handle));
}

GpuCounters GpuDevice::counters() const {
  GpuCounters copy;
  for (const auto counter :
       {&GpuCounters::uploads, &GpuCounters::uploaded_bytes, &GpuCounters::downloads,
        &GpuCounters::downloaded_bytes, &GpuCounters::kernel_launches, &GpuCounters::graph_replays,
        &GpuCounters::synchronizations}) {
    copy.*counter = std::atomic_ref(counters_.*counter).load(std::memory_order_relaxed);
  }
  return copy;
}

void GpuDevice::Count(int64_t GpuCounters::* counter, int64_t amount) {
  std::atomic_ref(counters_.*counter).fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace frit
