#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "jit/engine/cache/kernel_cache.h"
#include "jit/engine/disk/disk_cache.h"
#include "jit/engine/options/flags.h"
#include "jit/engine/remote/remotes.h"
#include "jit/service/worker_pool.h"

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

  // The protocol's response, with a signed entry for each source. ResourceExhausted means that the
  // queue is full or that `deadline` has passed, after which the work goes on for the next request.
  absl::StatusOr<std::string> Respond(std::span<const std::string> sources,
                                      std::chrono::steady_clock::time_point deadline);

  const Counts& counts() const { return counts_; }
  size_t queue_size() const { return workers_.queue_size(); }
  int64_t memory_bytes() const { return memory_.byte_size(); }

 private:
  class Order;

  absl::Status Fill(const std::shared_ptr<Order>& order, std::span<const std::string> sources,
                    std::span<const std::string> keys);

  const std::string signing_key_;
  const int64_t max_memory_bytes_;
  Counts counts_;
  KernelCache memory_;
  DiskCache disk_;
  Remotes remotes_;
  WorkerPool workers_;  // Last, as its jobs use the rest.
};

}  // namespace frit
