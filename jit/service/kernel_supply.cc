#include "jit/service/kernel_supply.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "jit/engine/entries/kernel_source.h"
#include "jit/engine/protocol/protocol.h"
#include "jit/engine/protocol/signing.h"
#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// The service never loads code, and keeps it ready to send.
struct SignedKernel final : LoadedKernel {
  explicit SignedKernel(std::string bytes) : bytes(std::move(bytes)) {}
  int64_t byte_size() const override { return std::ssize(bytes); }
  std::string bytes;
};

RemoteFlags WithoutService(RemoteFlags flags) {
  flags.service_url.clear();  // A fleet's shared flags may name this very service.
  return flags;
}

}  // namespace

// The kernels that one request was the first to ask for. Each is settled as soon as it is there, so
// that another request which shares it waits for no other kernel of this one. The workers' jobs
// keep the order alive after its request has gone.
class KernelSupply::Order {
 public:
  Order(KernelSupply& supply, std::vector<KernelCache::Claim> claims)
      : supply_(supply), claims_(std::move(claims)), is_settled_(claims_.size()) {}

  ~Order() {
    for (size_t i = 0; i < size(); ++i) {
      if (!is_settled_[i]) supply_.memory_.Settle(claims_[i], refusal_);
    }
    CatchExceptions([&] {
      supply_.remotes_.Publish(std::move(unpublished_));
      return absl::OkStatus();
    }).IgnoreError();
  }

  size_t size() const { return claims_.size(); }
  int PositionInRequest(size_t claim) const { return claims_[claim].index; }

  void Deliver(size_t claim, CacheEntry entry, bool publish) {
    // The disk may hold entries of local sessions, whose models are no business of a client's.
    entry.label.model = entry.label.cluster = entry.label.ops = "";
    for (const char* section : {kNodesSection, kSignatureSection}) entry.sections.erase(section);
    Settle(claim, std::make_shared<SignedKernel>(SignEntry(entry, supply_.signing_key_)));
    supply_.memory_.Trim(supply_.max_memory_bytes_);
    const std::scoped_lock lock(mutex_);
    if (publish && supply_.remotes_.publishes()) unpublished_.push_back(std::move(entry));
  }

  void Settle(size_t claim, KernelCache::Result result) {
    const std::scoped_lock lock(mutex_);
    supply_.memory_.Settle(claims_[claim], std::move(result));
    is_settled_[claim] = true;
  }

 private:
  KernelSupply& supply_;
  // For the kernels that no worker took.
  const absl::Status refusal_ = ResourceExhausted("the queue of kernels is full");
  std::mutex mutex_;
  std::vector<KernelCache::Claim> claims_;
  std::vector<bool> is_settled_;
  std::vector<CacheEntry> unpublished_;
};

KernelSupply::KernelSupply(const Flags& flags, WorkerPool::Options workers)
    : signing_key_(flags.remote.signing_key),
      max_memory_bytes_(flags.memory_cache_max_bytes),
      disk_(flags.cache),
      remotes_(WithoutService(flags.remote)),
      workers_(std::move(workers)) {}

absl::StatusOr<std::string> KernelSupply::Respond(std::span<const std::string> sources,
                                                  std::chrono::steady_clock::time_point deadline) {
  counts_.requested += std::ssize(sources);
  std::vector<std::string> keys(sources.size());
  std::ranges::transform(sources, keys.begin(), KernelKey);
  std::vector<KernelCache::Claim> claims;
  const auto results = memory_.Reserve(keys, claims);
  if (!claims.empty()) {
    FRIT_RETURN_IF_ERROR(Fill(std::make_shared<Order>(*this, std::move(claims)), sources, keys));
  }

  std::vector<absl::string_view> entries;
  entries.reserve(results.size());
  size_t bytes = 0;
  for (const std::shared_future<KernelCache::Result>& result : results) {
    if (result.wait_until(deadline) != std::future_status::ready) {
      return ResourceExhausted("the kernels are still being compiled");
    }
    FRIT_RETURN_IF_ERROR(result.get().status());
    bytes += entries.emplace_back(static_cast<const SignedKernel&>(**result.get()).bytes).size();
  }
  if (bytes > kMaxResponseBytes) return InvalidArgument("the answer would be too large");
  return EncodeCompileResponse(entries);
}

absl::Status KernelSupply::Fill(const std::shared_ptr<Order>& order,
                                std::span<const std::string> sources,
                                std::span<const std::string> keys) {
  CacheUsage usage;
  std::vector<size_t> asked;
  std::vector<RemoteQuery> queries;
  for (size_t claim = 0; claim < order->size(); ++claim) {
    const int position = order->PositionInRequest(claim);
    if (std::optional<CacheEntry> stored = disk_.Find(keys[position])) {
      ++counts_.from_disk;
      ++usage.kernel_hits;
      usage.saved_ns += stored->label.compile_ns;
      order->Deliver(claim, *std::move(stored), /*publish=*/true);
      continue;
    }
    ++usage.kernel_misses;
    asked.push_back(claim);
    queries.push_back({sources[position], {keys[position]}});
  }
  disk_.Record(usage);
  remotes_.Find(queries);

  std::vector<WorkerPool::Job> jobs;
  for (size_t i = 0; i < queries.size(); ++i) {
    if (queries[i].found) {
      ++counts_.from_remote;
      disk_.Save(*queries[i].found);
      order->Deliver(asked[i], *std::move(queries[i].found), /*publish=*/false);
      continue;
    }
    const auto finish = [this, order, claim = asked[i]](absl::StatusOr<CacheEntry> entry) {
      ++(entry.ok() ? counts_.compiled : counts_.failed);
      if (!entry.ok()) return order->Settle(claim, entry.status());
      disk_.Save(*entry);
      order->Deliver(claim, *std::move(entry), /*publish=*/true);
    };
    jobs.push_back({std::move(queries[i].source), finish});
  }
  return workers_.Submit(std::move(jobs));
}

}  // namespace frit
