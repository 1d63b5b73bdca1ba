#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "jit/cache/disk/disk_cache.h"
#include "jit/cache/kernel_cache.h"
#include "jit/flags/flags.h"
#include "jit/service/client/remotes.h"
#include "jit/service/server/worker_pool.h"

namespace frit {

// The service's levels: memory, disk, the remote cache, and then a worker. A kernel that several
// requests want at once goes through them once. Thread-safe.
class KernelSupply {
 public:
  struct Counts {
    std::atomic<int64_t> requested{0};
    std::atomic<int64_t> from_disk{0};
    std::atomic<int64_t> from_remote{0};
    std::atomic<int64_t> compiled{0};
    std::atomic<int64_t> failed{0};
  };

  KernelSupply(const Flags& flags, WorkerPool::Options workers);

  // The protocol's response, with a signed entry for each source.
  absl::StatusOr<std::string> Respond(std::span<const std::string> sources);

  const Counts& counts() const { return counts_; }
  size_t queue_size() const { return workers_.queue_size(); }
  int64_t memory_bytes() const { return memory_.byte_size(); }

 private:
  struct Order;

  void Gather(std::span<const int> missing, std::span<Order> orders);
  absl::StatusOr<KernelCache::Code> Collect(Order& order);

  const std::string signing_key_;
  const int64_t max_memory_bytes_;
  Counts counts_;
  KernelCache memory_;
  DiskCache disk_;
  Remotes remotes_;
  WorkerPool workers_;
};

}  // namespace frit
