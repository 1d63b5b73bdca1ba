#include "jit/engine/remote/remotes.h"

#include <map>
#include <utility>

#include "jit/engine/entries/key.h"
#include "jit/engine/protocol/protocol.h"
#include "jit/engine/protocol/signing.h"
#include "jit/engine/protocol/url.h"
#include "jit/engine/remote/backoff.h"
#include "jit/engine/remote/http_client.h"
#include "jit/engine/remote/remote_cache.h"
#include "runtime/base/status.h"
#include "runtime/files/write_queue.h"

namespace frit {
namespace {

Backoff& CacheBackoff(const RemoteFlags& flags) {
  return Backoff::For("the remote cache " + WithoutPassword(flags.cache_url));
}

// A server that is full or read-only may still be good for lookups.
Backoff& UploadBackoff(const RemoteFlags& flags) {
  return Backoff::For("publishing to " + WithoutPassword(flags.cache_url));
}

void Accept(absl::string_view bytes, const std::string& key, const RemoteFlags& flags,
            Backoff& backoff, RemoteQuery& query) {
  absl::StatusOr<CacheEntry> entry = OpenSignedEntry(bytes, key, flags.trusted_keys);
  if (!entry.ok())
    return backoff.WarnOnce(Annotate(entry.status(), "refusing its entry ", ShortKey(key)));
  query.found = *std::move(entry);
}

// In our own words, since the body could be anything.
absl::Status Refusal(int64_t status) {
  const std::map<int64_t, const char*> meanings = {{401, ", as it needs another --token_file"},
                                                   {409, ", as it runs another build of Frit"},
                                                   {413, ", as the request is too large for it"},
                                                   {422, ", as it could not compile a kernel"},
                                                   {503, ", as it is overloaded or stopping"}};
  return Unavailable("it answered with status ", status,
                     meanings.contains(status) ? meanings.at(status) : "");
}

}  // namespace

void Remotes::Find(std::span<RemoteQuery> queries) const {
  if (queries.empty()) return;
  if (!flags_.cache_url.empty()) AskCache(queries);
  if (!flags_.service_url.empty()) AskService(queries);
}

void Remotes::AskCache(std::span<RemoteQuery> queries) const {
  Backoff& backoff = CacheBackoff(flags_);
  if (!backoff.MayTry()) return;
  std::vector<std::string> keys;
  for (const RemoteQuery& query : queries)
    keys.insert(keys.end(), query.keys.begin(), query.keys.end());
  const auto values = GetFromRemoteCache(flags_, keys);
  if (!values.ok()) return backoff.Failed(values.status());
  backoff.Succeeded();

  CacheUsage usage;
  auto value = values->begin();
  for (RemoteQuery& query : queries) {
    for (const std::string& key : query.keys) {
      if (*value && !query.found) Accept(**value, key, flags_, backoff, query);
      ++value;
    }
    ++(query.found ? usage.kernel_hits : usage.kernel_misses);
    if (query.found) usage.saved_ns += query.found->label.compile_ns;
  }
  WriteQueue::ForUploads().Submit([flags = flags_, usage] {
    // A client need not be allowed to write, so nobody hears of a failure.
    Backoff& counting = Backoff::For("counting on " + WithoutPassword(flags.cache_url));
    if (counting.MayTry() && !RecordRemoteUsage(flags, usage).ok()) counting.Pause();
  });
}

void Remotes::AskService(std::span<RemoteQuery> queries) const {
  Backoff& backoff = Backoff::For("the compile service " + WithoutPassword(flags_.service_url));
  CompileRequest request{.compiler = CompilerIdentity()};
  for (const RemoteQuery& query : queries) {
    if (!query.found) request.kernels.push_back(query.source);
  }
  if (request.kernels.empty() || !backoff.MayTry()) return;
  const absl::StatusOr<HttpAnswer> answer =
      PostToService(flags_, kCompileRoute, EncodeCompileRequest(request));
  if (!answer.ok()) return backoff.Failed(answer.status());
  if (answer->status != 200) {
    return backoff.Failed(Refusal(answer->status),
                          std::chrono::seconds(answer->retry_after_seconds));
  }
  const std::optional<std::vector<std::string>> entries = DecodeCompileResponse(answer->body);
  if (!entries || entries->size() != request.kernels.size()) {
    return backoff.Failed(Unavailable("its answer is malformed"));
  }
  auto entry = entries->begin();
  for (RemoteQuery& query : queries) {
    if (query.found) continue;
    Accept(*entry++, query.keys[0], flags_, backoff, query);
    if (!query.found) return backoff.Pause();
  }
  backoff.Succeeded();
}

void Remotes::Publish(std::vector<CacheEntry> entries) const {
  if (!publishes() || entries.empty()) return;
  WriteQueue::ForUploads().Submit([flags = flags_, entries = std::move(entries)] {
    Backoff& backoff = UploadBackoff(flags);
    if (!CacheBackoff(flags).MayTry() || !backoff.MayTry()) return;
    const absl::Status status = PutInRemoteCache(flags, entries);
    if (!status.ok()) return backoff.Failed(status);
    backoff.Succeeded();
  });
}

}  // namespace frit
