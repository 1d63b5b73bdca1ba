#include "jit/engine/remote/remote_cache.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "jit/engine/entries/key.h"
#include "jit/engine/protocol/signing.h"
#include "jit/engine/remote/redis.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr const char* kEntryPrefix = "frit:1:";
constexpr const char* kUsageKey = "frit:usage";
constexpr auto kUsageFields = std::to_array<std::pair<const char*, int64_t CacheUsage::*>>(
    {{"hits", &CacheUsage::kernel_hits},
     {"misses", &CacheUsage::kernel_misses},
     {"saved_ns", &CacheUsage::saved_ns}});

absl::StatusOr<std::vector<RedisReply>> Call(const RemoteFlags& flags,
                                             std::vector<RedisCommand> commands) {
  FRIT_ASSIGN_OR_RETURN(const RedisAddress address, ParseRedisUrl(flags.cache_url));
  return CallRedis(address, std::move(commands), std::chrono::milliseconds(flags.timeout_ms));
}

// For the calls that no step is waiting for.
RemoteFlags Patient(RemoteFlags flags) {
  flags.timeout_ms = std::max(flags.timeout_ms, 10'000);
  return flags;
}

// The reply must have at least `size` values.
absl::StatusOr<RedisReply> Ask(const RemoteFlags& flags, RedisCommand command, size_t size) {
  FRIT_ASSIGN_OR_RETURN(std::vector<RedisReply> replies, Call(flags, {std::move(command)}));
  if (replies[0].size() < size) return Unavailable("its answer is malformed");
  return std::move(replies[0]);
}

class RemoteStore final : public EntryStore {
 public:
  explicit RemoteStore(RemoteFlags flags) : flags_(Patient(std::move(flags))) {}

  std::string location() const override { return WithoutPassword(flags_.cache_url); }
  int64_t max_bytes() const override { return 0; }

  absl::StatusOr<CacheUsage> usage() const override {
    RedisCommand command = {"HMGET", kUsageKey};
    for (const auto& [name, field] : kUsageFields) command.emplace_back(name);
    FRIT_ASSIGN_OR_RETURN(const RedisReply reply, Named(Ask(flags_, command, kUsageFields.size())));
    CacheUsage usage;
    for (size_t i = 0; i < kUsageFields.size(); ++i) {
      int64_t& count = usage.*kUsageFields[i].second;
      if (!absl::SimpleAtoi(reply[i].value_or(""), &count) || count < 0) count = 0;
    }
    return usage;
  }

  absl::StatusOr<std::vector<ListedEntry>> List(absl::string_view prefix) const override {
    std::vector<ListedEntry> entries;
    std::set<std::string> seen;  // A scan may give a key twice.
    std::set<std::string> cursors;
    for (std::string cursor = "0"; cursors.insert(cursor).second;) {
      const RedisCommand scan = {"SCAN",  cursor, "MATCH", absl::StrCat(kEntryPrefix, prefix, "*"),
                                 "COUNT", "500"};
      FRIT_ASSIGN_OR_RETURN(const RedisReply reply, Named(Ask(flags_, scan, 1)));
      cursor = reply[0].value_or("0");
      std::vector<std::string> keys;
      for (const std::optional<std::string>& name : std::span(reply).subspan(1)) {
        std::string key(absl::StripPrefix(name.value_or(""), kEntryPrefix));
        if (IsKey(key) && seen.insert(key).second) keys.push_back(std::move(key));
      }
      FRIT_ASSIGN_OR_RETURN(const RedisReply values, Named(GetFromRemoteCache(flags_, keys)));
      for (size_t i = 0; i < keys.size(); ++i) {
        if (values[i]) entries.push_back(Describe(keys[i], *values[i]));
      }
    }
    return entries;
  }

  absl::StatusOr<CacheEntry> Read(const std::string& key) const override {
    FRIT_ASSIGN_OR_RETURN(const RedisReply values, Named(GetFromRemoteCache(flags_, {&key, 1})));
    if (!values[0]) return NotFound("it has expired");
    return OpenSignedEntry(*values[0], key, flags_.trusted_keys);
  }

  absl::Status Remove(const std::string& key) const override {
    return Named(Ask(flags_, {"DEL", kEntryPrefix + key}, 1)).status();
  }

 private:
  absl::StatusOr<RedisReply> Named(absl::StatusOr<RedisReply> reply) const {
    FRIT_RETURN_IF_ERROR(Annotate(reply.status(), "the remote cache ", location()));
    return reply;
  }

  ListedEntry Describe(const std::string& key, const std::string& bytes) const {
    const absl::StatusOr<CacheEntry> entry = OpenSignedEntry(bytes, key, flags_.trusted_keys);
    const EntryLabel label = entry.ok() ? entry->label : EntryLabel{.key = key};
    return {label, entry.status(), kEntryPrefix + key, std::ssize(bytes), label.created_ns};
  }

  RemoteFlags flags_;
};

}  // namespace

absl::StatusOr<std::vector<std::optional<std::string>>> GetFromRemoteCache(
    const RemoteFlags& flags, std::span<const std::string> keys) {
  if (keys.empty()) return RedisReply();
  RedisCommand command = {"MGET"};
  for (const std::string& key : keys) command.push_back(kEntryPrefix + key);
  return Ask(flags, std::move(command), keys.size());
}

absl::Status PutInRemoteCache(const RemoteFlags& flags, std::span<const CacheEntry> entries) {
  // Commands that follow a failed login would still run, in another database or as another user.
  FRIT_RETURN_IF_ERROR(Call(Patient(flags), {}).status());
  std::vector<RedisCommand> commands;
  commands.reserve(entries.size());
  for (const CacheEntry& entry : entries) {
    commands.push_back({"SET", kEntryPrefix + entry.label.key, SignEntry(entry, flags.signing_key),
                        "EX", std::to_string(flags.ttl_seconds)});
  }
  return Call(Patient(flags), std::move(commands)).status();
}

absl::Status RecordRemoteUsage(const RemoteFlags& flags, const CacheUsage& usage) {
  std::vector<RedisCommand> commands;
  commands.reserve(kUsageFields.size() + 1);
  for (const auto& [name, field] : kUsageFields) {
    commands.push_back({"HINCRBY", kUsageKey, name, std::to_string(usage.*field)});
  }
  commands.push_back({"EXPIRE", kUsageKey, std::to_string(flags.ttl_seconds)});
  return Call(flags, std::move(commands)).status();
}

std::unique_ptr<EntryStore> OpenRemoteStore(const RemoteFlags& flags) {
  return std::make_unique<RemoteStore>(flags);
}

}  // namespace frit
