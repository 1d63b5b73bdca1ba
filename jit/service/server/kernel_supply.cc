#include "jit/service/server/kernel_supply.h"

#include <memory>
#include <utility>
#include <vector>

#include "jit/cache/format/kernel_source.h"
#include "jit/service/protocol.h"
#include "jit/service/signing.h"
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

struct KernelSupply::Order {
  absl::string_view source;
  std::string key;
  absl::StatusOr<CacheEntry> entry = ResourceExhausted("out of memory");
  WorkerPool::Result compiling;  // Valid if a worker is to give the entry.
};

KernelSupply::KernelSupply(const Flags& flags, WorkerPool::Options workers)
    : signing_key_(flags.remote.signing_key),
      max_memory_bytes_(flags.memory_cache_max_bytes),
      disk_(flags.cache),
      remotes_(WithoutService(flags.remote)),
      workers_(std::move(workers)) {}

absl::StatusOr<std::string> KernelSupply::Respond(std::span<const std::string> sources) {
  counts_.requested += std::ssize(sources);
  std::vector<Order> orders(sources.size());
  std::vector<std::string> keys(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    orders[i].source = sources[i];
    orders[i].key = keys[i] = KernelKey(sources[i]);
  }
  std::vector<CacheEntry> compiled;
  const auto collect = [&](int i) {
    const bool is_new = orders[i].compiling.valid();
    absl::StatusOr<KernelCache::Code> code = Collect(orders[i]);
    if (is_new && code.ok()) compiled.push_back(*std::move(orders[i].entry));
    return code;
  };
  const auto code =
      memory_.GetOrProduce(keys, collect, nullptr, max_memory_bytes_,
                           [&](std::span<const int> missing) { Gather(missing, orders); });
  remotes_.Publish(std::move(compiled));
  FRIT_RETURN_IF_ERROR(code.status());
  std::vector<absl::string_view> entries;
  entries.reserve(code->size());
  for (const KernelCache::Code& one : *code)
    entries.emplace_back(static_cast<const SignedKernel&>(*one).bytes);
  return EncodeCompileResponse(entries);
}

void KernelSupply::Gather(std::span<const int> missing, std::span<Order> orders) {
  CacheUsage usage;
  std::vector<Order*> asked;
  std::vector<RemoteQuery> queries;
  for (const int i : missing) {
    if (std::optional<CacheEntry> stored = disk_.Find(orders[i].key)) {
      ++counts_.from_disk;
      ++usage.kernel_hits;
      usage.saved_ns += stored->label.compile_ns;
      orders[i].entry = *std::move(stored);
      continue;
    }
    ++usage.kernel_misses;
    asked.push_back(&orders[i]);
    queries.push_back({std::string(orders[i].source), {orders[i].key}});
  }
  disk_.Record(usage);
  remotes_.Find(queries);

  std::vector<Order*> unfound;
  std::vector<std::string> sources;
  for (size_t i = 0; i < queries.size(); ++i) {
    if (queries[i].found) {
      ++counts_.from_remote;
      asked[i]->entry = *queries[i].found;
      disk_.Save(*std::move(queries[i].found));
      continue;
    }
    unfound.push_back(asked[i]);
    sources.push_back(std::move(queries[i].source));
  }
  absl::StatusOr<std::vector<WorkerPool::Result>> results = workers_.Submit(std::move(sources));
  for (size_t i = 0; i < unfound.size(); ++i) {
    if (results.ok()) {
      unfound[i]->compiling = std::move((*results)[i]);
    } else {
      unfound[i]->entry = results.status();
    }
  }
}

absl::StatusOr<KernelCache::Code> KernelSupply::Collect(Order& order) {
  if (order.compiling.valid()) {
    order.entry = order.compiling.get();
    ++(order.entry.ok() ? counts_.compiled : counts_.failed);
    if (order.entry.ok()) disk_.Save(*order.entry);
  }
  FRIT_RETURN_IF_ERROR(order.entry.status());
  // The disk may hold entries of local sessions, whose models are no business of a client's.
  CacheEntry sent = *order.entry;
  sent.label.model = sent.label.cluster = sent.label.ops = "";
  for (const char* section : {kNodesSection, kSignatureSection}) sent.sections.erase(section);
  return std::make_shared<SignedKernel>(SignEntry(sent, signing_key_));
}

}  // namespace frit
