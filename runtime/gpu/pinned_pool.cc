#include "runtime/gpu/pinned_pool.h"

#include <algorithm>
#include <bit>

#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr int64_t kMaxIdleBytes = int64_t{128} << 20;

int64_t CapacityFor(int64_t bytes) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(bytes, 4096)));
}

}  // namespace

class PinnedPool::Block final : public Buffer {
 public:
  Block(PinnedPool& pool, void* data, int64_t bytes) : Buffer(data, bytes), pool_(pool) {}
  ~Block() override { pool_.Recycle(data(), CapacityFor(size())); }

 private:
  PinnedPool& pool_;
};

PinnedPool::~PinnedPool() {
  const cuda::ScopedContext driver(connection_);
  for (const auto& [capacity, data] : idle_) driver->cuMemFreeHost(data);
}

absl::StatusOr<RefPtr<Buffer>> PinnedPool::Allocate(int64_t bytes) {
  const int64_t capacity = CapacityFor(bytes);
  void* data = nullptr;
  {
    const std::lock_guard lock(mutex_);
    if (const auto idle = idle_.extract(capacity)) {
      data = idle.mapped();
      idle_bytes_ -= capacity;
    }
  }
  if (data == nullptr) {
    FRIT_RETURN_IF_ERROR(Annotate(FRIT_CUDA_CALL(connection_, cuMemHostAlloc, &data, capacity, 0),
                                  "cannot pin ", bytes, " bytes of host memory"));
  }
  return RefPtr<Buffer>(new Block(*this, data, bytes));
}

void PinnedPool::Recycle(void* data, int64_t capacity) {
  {
    const std::lock_guard lock(mutex_);
    if (idle_bytes_ + capacity <= kMaxIdleBytes) {
      idle_.emplace(capacity, data);
      idle_bytes_ += capacity;
      return;
    }
  }
  cuda::ScopedContext(connection_)->cuMemFreeHost(data);
}

}  // namespace frit
