#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "runtime/gpu/driver.h"
#include "runtime/tensor/buffer.h"

namespace frit {

// Recycles page-locked host memory, since locking pages takes far longer than copying them.
// Thread-safe. It must outlive its buffers.
class PinnedPool {
 public:
  explicit PinnedPool(const cuda::Connection& connection) : connection_(connection) {}
  ~PinnedPool();

  absl::StatusOr<RefPtr<Buffer>> Allocate(int64_t bytes);

 private:
  class Block;

  void Recycle(void* data, int64_t capacity);

  const cuda::Connection& connection_;
  std::mutex mutex_;
  std::multimap<int64_t, void*> idle_;  // By capacity.
  int64_t idle_bytes_ = 0;
};

}  // namespace frit
