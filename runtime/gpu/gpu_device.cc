#include "runtime/gpu/gpu_device.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/base/status.h"
#include "runtime/gpu/exchange.h"
#include "runtime/gpu/host_transfers.h"
#include "runtime/gpu/matrix_library.h"

namespace frit {
namespace {

thread_local const GpuDevice::ScopedAllocator* scoped_allocator = nullptr;

}  // namespace

// What the devices of one GPU share.
class GpuDevice::Card {
 public:
  static absl::StatusOr<std::shared_ptr<Card>> Open(int ordinal, const std::string& library) {
    FRIT_ASSIGN_OR_RETURN(const cuda::Driver driver, cuda::Driver::Load(library));
    int count = 0;
    FRIT_RETURN_IF_ERROR(driver.Check(driver.cuDeviceGetCount(&count), "cuDeviceGetCount"));
    if (ordinal < 0 || ordinal >= count) {
      return InvalidArgument("there is no GPU:", ordinal, ": the driver sees ", count,
                             count == 1 ? " GPU" : " GPUs", ", numbered from 0");
    }
    auto card = std::make_shared<Card>(ordinal, driver);
    FRIT_RETURN_IF_ERROR(Annotate(card->Initialize(), "cannot open GPU:", ordinal));
    return card;
  }

  Card(int number, const cuda::Driver& driver) : ordinal(number), connection{driver} {}
  ~Card() {
    if (connection.context == nullptr) return;
    matrix_library.reset();
    if (pool != nullptr) cuda::ScopedContext(connection)->cuMemPoolDestroy(pool);
    connection.driver.cuDevicePrimaryCtxRelease(handle_);
  }

  const int ordinal;
  cuda::Connection connection;
  GpuProperties properties;
  cuda::MemoryPool pool = nullptr;
  std::once_flag loads_matrix_library;
  std::unique_ptr<MatrixLibrary> matrix_library;

  std::mutex mutex;
  std::vector<GpuDevice*> devices;
  std::vector<GpuDevice*> idle;  // Of those, the ones that Lease may give.

 private:
  absl::Status Initialize() {
    const cuda::Driver& driver = connection.driver;
    FRIT_RETURN_IF_ERROR(driver.Check(driver.cuDeviceGet(&handle_, ordinal), "cuDeviceGet"));
    FRIT_RETURN_IF_ERROR(driver.Check(driver.cuDevicePrimaryCtxRetain(&connection.context, handle_),
                                      "cuDevicePrimaryCtxRetain"));
    FRIT_RETURN_IF_ERROR(ReadProperties());

    const cuda::MemoryPoolProperties pool_properties{.location_id = ordinal};
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection, cuMemPoolCreate, &pool, &pool_properties));
    // By default a pool gives its free memory back at each synchronisation, and mapping it again
    // takes longer than most runs.
    uint64_t threshold = std::numeric_limits<uint64_t>::max();
    return FRIT_CUDA_CALL(connection, cuMemPoolSetAttribute, pool, cuda::kPoolReleaseThreshold,
                          &threshold);
  }

  absl::Status ReadProperties() {
    using enum cuda::DeviceAttribute;
    char model[256] = {};
    absl::Status status =
        FRIT_CUDA_CALL(connection, cuDeviceGetName, model, sizeof(model) - 1, handle_);
    const auto read = [&](cuda::DeviceAttribute attribute) {
      int value = 0;
      status.Update(FRIT_CUDA_CALL(connection, cuDeviceGetAttribute, &value, attribute, handle_));
      return value;
    };
    properties = {
        .model = model,
        .compute_capability = 10 * read(kComputeCapabilityMajor) + read(kComputeCapabilityMinor),
        .driver_version = connection.driver.version,
        .multiprocessors = read(kMultiprocessorCount),
        .l2_bytes = read(kL2CacheSize),
        .max_shared_bytes = read(kMaxSharedMemoryPerBlockOptIn)};
    if (read(kMemoryPoolsSupported) == 0) {
      status.Update(Unavailable(model, " does not support stream-ordered allocation"));
    }
    return status;
  }

  int handle_ = 0;
};

class GpuDevice::DeviceBuffer final : public OrderedBuffer {
 public:
  DeviceBuffer(GpuDevice& device, cuda::Address address, int64_t bytes)
      : OrderedBuffer(cuda::AsPointer(address), bytes, &device) {}
  ~DeviceBuffer() override {
    auto& gpu = static_cast<GpuDevice&>(*device());
    cuda::ScopedContext(gpu.connection())
        ->cuMemFreeAsync(cuda::AddressOf(data()), gpu.stream().handle());
  }
};

GpuDevice::ScopedAllocator::ScopedAllocator(const GpuDevice& device, Function allocate)
    : device_(device), allocate_(allocate), outer_(std::exchange(scoped_allocator, this)) {}

GpuDevice::ScopedAllocator::~ScopedAllocator() { scoped_allocator = outer_; }

absl::StatusOr<std::shared_ptr<GpuDevice::Card>> GpuDevice::ProcessCard(int ordinal) {
  static std::mutex mutex;
  static auto& cards = *new std::map<int, std::shared_ptr<Card>>;
  const std::scoped_lock lock(mutex);
  if (!cards.contains(ordinal)) {
    FRIT_ASSIGN_OR_RETURN(std::shared_ptr<Card> card, Card::Open(ordinal, ""));
    cards[ordinal] = std::move(card);
  }
  return cards[ordinal];
}

absl::StatusOr<std::shared_ptr<GpuDevice>> GpuDevice::Lease(int ordinal) {
  FRIT_ASSIGN_OR_RETURN(const std::shared_ptr<Card> card, ProcessCard(ordinal));
  const auto give_back = [](GpuDevice* device) {
    const std::scoped_lock lock(device->card_->mutex);
    device->card_->idle.push_back(device);
  };
  GpuDevice* device = nullptr;
  if (const std::scoped_lock lock(card->mutex); !card->idle.empty()) {
    device = card->idle.back();
    card->idle.pop_back();
  }
  if (device != nullptr) return std::shared_ptr<GpuDevice>(device, give_back);
  FRIT_ASSIGN_OR_RETURN(std::unique_ptr<GpuDevice> created, Create(card, nullptr));
  return std::shared_ptr<GpuDevice>(created.release(), give_back);
}

absl::StatusOr<GpuDevice*> GpuDevice::OnStream(cuda::Stream stream, int ordinal) {
  static std::mutex mutex;
  static auto& devices = *new std::map<std::pair<int, cuda::Stream>, std::unique_ptr<GpuDevice>>;
  FRIT_ASSIGN_OR_RETURN(const cuda::Driver driver, cuda::Driver::Load(""));
  cuda::Connection owner{driver};
  absl::Status found =
      driver.Check(driver.cuStreamGetCtx(stream, &owner.context), "cuStreamGetCtx");
  if (!found.ok() && reinterpret_cast<uintptr_t>(stream) != kLegacyStream) return found;
  if (found.ok()) FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(owner, cuCtxGetDevice, &ordinal));
  FRIT_ASSIGN_OR_RETURN(const std::shared_ptr<Card> card, ProcessCard(ordinal));
  if (found.ok() && owner.context != card->connection.context) {
    return InvalidArgument("the stream is not of the primary context of GPU:", ordinal);
  }
  const std::scoped_lock lock(mutex);
  std::unique_ptr<GpuDevice>& device = devices[{ordinal, stream}];
  if (device == nullptr) {
    FRIT_ASSIGN_OR_RETURN(device, Create(card, stream));
  }
  return device.get();
}

absl::StatusOr<std::unique_ptr<GpuDevice>> GpuDevice::Open(int ordinal,
                                                           const std::string& library) {
  FRIT_ASSIGN_OR_RETURN(std::shared_ptr<Card> card, Card::Open(ordinal, library));
  return Create(std::move(card), nullptr);
}

absl::StatusOr<std::unique_ptr<GpuDevice>> GpuDevice::Create(std::shared_ptr<Card> card,
                                                             cuda::Stream foreign) {
  std::unique_ptr<GpuDevice> device(new GpuDevice(std::move(card)));
  FRIT_ASSIGN_OR_RETURN(device->stream_, device->MakeStream(foreign));
  const std::scoped_lock lock(device->card_->mutex);
  device->card_->devices.push_back(device.get());
  return device;
}

GpuDevice::GpuDevice(std::shared_ptr<Card> card)
    : card_(std::move(card)), transfers_(std::make_unique<HostTransfers>(card_->connection)) {}

GpuDevice::~GpuDevice() {
  // What the stream keeps alive may need it in order to be freed.
  if (stream_ != nullptr) stream_->Synchronize().IgnoreError();
  const std::scoped_lock lock(card_->mutex);
  std::erase(card_->devices, this);
}

int GpuDevice::ordinal() const { return card_->ordinal; }
const GpuProperties& GpuDevice::properties() const { return card_->properties; }
const cuda::Connection& GpuDevice::connection() const { return card_->connection; }
cuda::MemoryPool GpuDevice::pool() const { return card_->pool; }

void GpuDevice::WaitForAllStreams() {
  std::vector<cuda::Stream> streams;
  {
    const std::scoped_lock lock(card_->mutex);
    for (GpuDevice* device : card_->devices) streams.push_back(device->stream().handle());
  }
  const cuda::ScopedContext driver(connection());
  for (cuda::Stream stream : streams) driver->cuStreamSynchronize(stream);
}

MatrixLibrary* GpuDevice::matrix_library() {
  std::call_once(card_->loads_matrix_library,
                 [&] { card_->matrix_library = MatrixLibrary::Load(connection()); });
  return card_->matrix_library.get();
}

std::string GpuDevice::name() const { return absl::StrCat("GPU:", ordinal()); }

absl::StatusOr<RefPtr<Buffer>> GpuDevice::Allocate(int64_t bytes) {
  if (bytes < 0) return InvalidArgument("cannot allocate ", bytes, " bytes on ", name());
  if (scoped_allocator != nullptr && &scoped_allocator->device_ == this) {
    return scoped_allocator->allocate_(bytes);
  }
  cuda::Address address = 0;
  const auto allocate = [&] {
    return FRIT_CUDA_CALL(connection(), cuMemAllocFromPoolAsync, &address,
                          std::max<int64_t>(bytes, 1), pool(), stream_->handle());
  };
  absl::Status status = allocate();
  if (absl::IsResourceExhausted(status)) {
    // Queued work may hold memory, and the pool's free blocks may be the wrong sizes.
    WaitForAllStreams();
    FRIT_RETURN_IF_ERROR(stream_->Synchronize());
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection(), cuMemPoolTrimTo, pool(), 0));
    status = allocate();
  }
  if (absl::IsResourceExhausted(status)) {
    size_t free = 0;
    size_t total = 0;
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection(), cuMemGetInfo, &free, &total));
    return ResourceExhausted(name(), " is out of memory: ", bytes, " bytes were asked for, and ",
                             free, " of ", total, " are free");
  }
  FRIT_RETURN_IF_ERROR(status);
  return RefPtr<Buffer>(new DeviceBuffer(*this, address, bytes));
}

absl::StatusOr<std::unique_ptr<GpuStream>> GpuDevice::MakeStream(cuda::Stream foreign) {
  std::unique_ptr<GpuStream> stream(new GpuStream(*this, foreign));
  FRIT_RETURN_IF_ERROR(stream->Initialize());
  return stream;
}

GpuCounters GpuDevice::counters() const {
  GpuCounters copy;
  for (const auto counter :
       {&GpuCounters::uploads, &GpuCounters::uploaded_bytes, &GpuCounters::downloads,
        &GpuCounters::downloaded_bytes, &GpuCounters::kernel_launches, &GpuCounters::graph_replays,
        &GpuCounters::library_calls, &GpuCounters::synchronizations}) {
    copy.*counter = std::atomic_ref(counters_.*counter).load(std::memory_order_relaxed);
  }
  return copy;
}

void GpuDevice::Count(int64_t GpuCounters::* counter, int64_t amount) {
  std::atomic_ref(counters_.*counter).fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace frit
