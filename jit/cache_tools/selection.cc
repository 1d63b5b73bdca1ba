#include "jit/cache_tools/selection.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"
#include "runtime/device/thread_pool.h"

namespace frit {
namespace {

class DirectoryStore final : public EntryStore {
 public:
  DirectoryStore(CacheFlags flags, std::optional<CacheDirectory> directory)
      : flags_(std::move(flags)), directory_(std::move(directory)) {}

  std::string location() const override { return flags_.directory; }
  int64_t max_bytes() const override { return flags_.max_bytes; }
  absl::StatusOr<CacheUsage> usage() const override {
    return directory_ ? ReadUsage(*directory_) : CacheUsage();
  }

  absl::StatusOr<std::vector<ListedEntry>> List(absl::string_view prefix) const override {
    std::vector<std::vector<ListedEntry>> shards(directory_ ? CacheDirectory::kShards : 0);
    ThreadPool(0).ParallelFor(std::ssize(shards), [&](int64_t shard) {
      shards[shard] = ListShard(static_cast<int>(shard), prefix);
    });
    size_t count = 0;
    for (const std::vector<ListedEntry>& shard : shards) count += shard.size();
    std::vector<ListedEntry> entries;
    entries.reserve(count);
    for (std::vector<ListedEntry>& shard : shards) {
      std::ranges::move(shard, std::back_inserter(entries));
    }
    return entries;
  }

  absl::StatusOr<CacheEntry> Read(const std::string& key) const override {
    if (!directory_) return NotFound("there is no directory '", location(), "'");
    FRIT_ASSIGN_OR_RETURN(const std::string bytes, directory_->Read(key));
    return DecodeEntry(bytes, key);
  }

  absl::Status Remove(const std::string& key) const override {
    return directory_ ? directory_->Remove(CacheFile::Of(key)) : absl::OkStatus();
  }

 private:
  std::vector<ListedEntry> ListShard(int shard, absl::string_view prefix) const {
    std::vector<CacheFile> files;
    directory_->ScanShard(shard, prefix, files);
    std::vector<ListedEntry> entries;
    entries.reserve(files.size());
    for (const CacheFile& file : files) {
      if (file.is_unfinished) continue;
      ListedEntry entry = Describe(file);
      const bool was_evicted_since = absl::IsNotFound(entry.problem);
      if (!was_evicted_since) entries.push_back(std::move(entry));
    }
    return entries;
  }

  ListedEntry Describe(const CacheFile& file) const {
    const absl::StatusOr<std::string> start = directory_->Read(file.key(), kMaxLabelBytes);
    absl::StatusOr<EntryLabel> label =
        start.ok() ? DecodeLabel(*start, file.key()) : start.status();
    absl::Status problem = label.status();
    return {.label = label.ok() ? *std::move(label) : EntryLabel{.key = std::string(file.key())},
            .problem = std::move(problem),
            .path = directory_->PathOf(file.key()),
            .bytes = file.bytes,
            .last_use_ns = file.last_use_ns};
  }

  CacheFlags flags_;
  std::optional<CacheDirectory> directory_;
};

bool HasOp(absl::string_view summary, absl::string_view op) {
  const std::vector<absl::string_view> words = absl::StrSplit(summary, absl::ByAnyChar(" *"));
  return std::ranges::count(words, op) > 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<EntryStore>> OpenDirectoryStore(const CacheFlags& flags) {
  absl::StatusOr<CacheDirectory> directory = CacheDirectory::Open(flags.directory);
  if (absl::IsNotFound(directory.status()))
    return std::make_unique<DirectoryStore>(flags, std::nullopt);
  FRIT_RETURN_IF_ERROR(directory.status());
  return std::make_unique<DirectoryStore>(flags, *std::move(directory));
}

bool Passes(const ListedEntry& entry, const EntryFilter& filter) {
  const EntryLabel& label = entry.label;
  const auto unused_seconds = [&] {
    return static_cast<double>(NanosecondsSince1970() - entry.last_use_ns) / 1e9;
  };
  return (filter.kind.empty() || label.kind == filter.kind) &&
         (filter.target.empty() || label.target == filter.target) &&
         (filter.op.empty() || HasOp(label.ops, filter.op)) &&
         absl::StrContains(label.model, filter.model) &&
         absl::StartsWith(label.compiler, filter.compiler) &&
         (!filter.other_compilers || label.compiler != CompilerIdentity()) &&
         (filter.unused_seconds == 0 || unused_seconds() >= filter.unused_seconds);
}

absl::StatusOr<std::vector<ListedEntry>> Select(const EntryStore& store, const EntryFilter& filter,
                                                absl::string_view prefix) {
  if (!IsKeyPrefix(prefix)) {
    return InvalidArgument("'", prefix,
                           "' is not the start of a key, which has the digits 0-9 and a-f");
  }
  FRIT_ASSIGN_OR_RETURN(std::vector<ListedEntry> entries, store.List(prefix));
  std::erase_if(entries, [&](const ListedEntry& entry) { return !Passes(entry, filter); });
  return entries;
}

absl::StatusOr<ListedEntry> ResolveKey(const EntryStore& store, absl::string_view prefix) {
  FRIT_ASSIGN_OR_RETURN(std::vector<ListedEntry> entries, Select(store, {}, prefix));
  if (entries.size() == 1) return std::move(entries[0]);
  if (entries.empty())
    return NotFound("no key in '", store.location(), "' starts with '", prefix, "'");
  return InvalidArgument(entries.size(), " keys start with '", prefix, "', such as ",
                         ShortKey(entries[0].label.key), " and ", ShortKey(entries[1].label.key));
}

}  // namespace frit
