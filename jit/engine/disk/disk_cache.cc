#include "jit/engine/disk/disk_cache.h"

#include <mutex>
#include <set>
#include <utility>

#include "jit/engine/disk/size_bound.h"
#include "runtime/base/status.h"
#include "runtime/base/warning.h"
#include "runtime/files/write_queue.h"

namespace frit {
namespace {

void WarnOnce(const std::string& directory, const absl::Status& error, const char* consequence) {
  static std::mutex mutex;
  static auto* const kWarned = new std::set<std::string>;  // Writes go on during exit.
  const std::scoped_lock lock(mutex);
  if (kWarned->insert(directory).second) Warn(absl::StrCat(error.message(), "; ", consequence));
}

absl::Status Write(const CacheFlags& flags, const CacheEntry& entry) {
  FRIT_ASSIGN_OR_RETURN(const CacheDirectory directory,
                        CacheDirectory::OpenOrCreate(flags.directory));
  return WriteWithinBound(directory, entry.label.key, EncodeEntry(entry), flags.max_bytes);
}

}  // namespace

DiskCache::~DiskCache() {
  if (is_writable()) WriteQueue::ForDisk().Flush();
}

// The directory is opened each time, so that it may be removed or replaced under a long run.
std::optional<CacheEntry> DiskCache::Find(absl::string_view key) const {
  if (!is_on()) return std::nullopt;
  const absl::StatusOr<CacheDirectory> directory = CacheDirectory::Open(flags_.directory);
  if (!directory.ok()) {
    if (!absl::IsNotFound(directory.status())) {
      WarnOnce(flags_.directory, directory.status(), "going on without the disk cache");
    }
    return std::nullopt;
  }
  const absl::StatusOr<std::string> bytes = directory->Read(key);
  if (absl::IsPermissionDenied(bytes.status())) {
    WarnOnce(flags_.directory, Annotate(bytes.status(), "ignoring ", directory->PathOf(key)),
             "compiling instead");
  }
  if (!bytes.ok()) return std::nullopt;
  absl::StatusOr<CacheEntry> entry = DecodeEntry(*bytes, key);
  if (!entry.ok()) return std::nullopt;
  if (!flags_.read_only) directory->Touch(key);
  return *std::move(entry);
}

void DiskCache::Save(std::function<CacheEntry()> make) const {
  if (!is_writable()) return;
  WriteQueue::ForDisk().Submit([flags = flags_, make = std::move(make)] {
    const absl::Status status = Write(flags, make());
    if (!status.ok()) WarnOnce(flags.directory, status, "new code is not being cached");
  });
}

void DiskCache::Save(CacheEntry entry) const {
  Save([entry = std::move(entry)]() mutable { return std::move(entry); });
}

void DiskCache::Record(const CacheUsage& usage) const {
  if (!is_writable() || usage == CacheUsage()) return;
  WriteQueue::ForDisk().Submit([path = flags_.directory, usage] {
    const absl::StatusOr<CacheDirectory> directory = CacheDirectory::Open(path);
    if (directory.ok()) RecordUsage(*directory, usage);
  });
}

}  // namespace frit
