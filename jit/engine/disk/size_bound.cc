#include "jit/engine/disk/size_bound.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr const char* kTallyName = "frit.tally";
constexpr int64_t kBytesPerMark = 1024;
constexpr int64_t kAbandonedAfterNs = int64_t{600} * 1'000'000'000;

int64_t MarksFor(int64_t bytes) { return (bytes + kBytesPerMark - 1) / kBytesPerMark; }

int64_t TotalBytes(const std::vector<CacheFile>& files) {
  int64_t bytes = 0;
  for (const CacheFile& file : files) bytes += file.bytes;
  return bytes;
}

// The marks follow the time of the last measurement, which is zero if there has been none.
struct Tally {
  static constexpr int64_t kHeadBytes = sizeof(int64_t);

  explicit Tally(int file) : marks(lseek(file, 0, SEEK_END) - kHeadBytes) {
    if (pread(file, &measured_ns, kHeadBytes, 0) != kHeadBytes) measured_ns = 0;
  }

  int64_t marks;
  int64_t measured_ns = 0;
};

// Returns the bytes that are left.
absl::StatusOr<int64_t> Evict(const CacheDirectory& directory, int64_t max_bytes) {
  std::vector<CacheFile> files = directory.Scan();
  const int64_t found = TotalBytes(files);
  const std::vector<CacheFile> evicted = ChooseEvictions(std::move(files), max_bytes);
  for (const CacheFile& file : evicted) FRIT_RETURN_IF_ERROR(directory.Remove(file));
  return found - TotalBytes(evicted);
}

absl::Status MakeRoom(const CacheDirectory& directory, int64_t bytes, int64_t max_bytes) {
  const auto failure = [&] { return FileError("write to the cache directory", directory.path()); };
  const FileDescriptor file = directory.OpenOwnFile(kTallyName, O_RDWR | O_CREAT | O_APPEND);
  const std::string marks(MarksFor(bytes), '\0');
  if (file.get() < 0 || !WriteAll(file.get(), marks)) return failure();
  const Tally before(file.get());
  if (before.measured_ns != 0 && before.marks <= max_bytes / kBytesPerMark) return absl::OkStatus();

  // The slack spreads the cost of a listing over many writes.
  const int64_t slack = max_bytes / 20;
  FRIT_ASSIGN_OR_RETURN(const int64_t left, Evict(directory, max_bytes - slack - bytes));

  const Tally after(file.get());
  // Somebody else has measured since, and their count may lack this entry.
  if (after.measured_ns != before.measured_ns) {
    return WriteAll(file.get(), marks) ? absl::OkStatus() : failure();
  }
  const int64_t added_meanwhile = std::max<int64_t>(after.marks - before.marks, 0);
  const int64_t now = NanosecondsSince1970();
  if (fcntl(file.get(), F_SETFL, 0) != 0 ||  // Or the write would append.
      pwrite(file.get(), &now, sizeof(now), 0) < 0 ||
      ftruncate(file.get(), Tally::kHeadBytes + MarksFor(left + bytes) + added_meanwhile) != 0) {
    return failure();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteWithinBound(const CacheDirectory& directory, absl::string_view key,
                              absl::string_view bytes, int64_t max_bytes) {
  if (std::ssize(bytes) > max_bytes || bytes.size() > kMaxEntryBytes) return absl::OkStatus();
  FRIT_RETURN_IF_ERROR(MakeRoom(directory, std::ssize(bytes), max_bytes));
  return directory.Write(key, bytes);
}

bool IsAbandoned(const CacheFile& file) {
  return file.is_unfinished && NanosecondsSince1970() - file.last_use_ns > kAbandonedAfterNs;
}

std::vector<CacheFile> ChooseEvictions(std::vector<CacheFile> files, int64_t max_bytes) {
  int64_t bytes = TotalBytes(files);
  const auto living = std::ranges::partition(files, IsAbandoned);
  std::ranges::sort(living, {}, &CacheFile::last_use_ns);
  auto kept = files.begin();
  while (kept != files.end() && (kept < living.begin() || bytes > max_bytes)) {
    bytes -= (kept++)->bytes;
  }
  files.erase(kept, files.end());
  return files;
}

void ForgetTally(const CacheDirectory& directory) {
  unlinkat(directory.descriptor(), kTallyName, 0);
}

}  // namespace frit
