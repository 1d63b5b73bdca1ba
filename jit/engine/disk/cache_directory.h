#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "jit/engine/entries/entry.h"
#include "runtime/files/file_io.h"

namespace frit {

// A file that Frit wrote into a cache directory.
struct CacheFile {
  std::string name;  // From the directory: "3f/3fa0....frit".
  int64_t bytes = 0;
  int64_t last_use_ns = 0;
  bool is_unfinished = false;  // Its writer is at work, or died.

  static CacheFile Of(absl::string_view key);
  absl::string_view key() const;
};

// An open directory of entries, which any number of threads and processes may use at once. There
// are no locks: an entry is written under another name and renamed, so it is whole or absent.
//
// Entries hold code that gets executed. So the directory, and each entry that is read, must be
// writable by nobody but this user and root. All paths are resolved from the open descriptor, so
// that nobody can swap the directory after that check.
class CacheDirectory {
 public:
  // NotFound if there is none, and PermissionDenied, with the reason, if it cannot be trusted.
  static absl::StatusOr<CacheDirectory> Open(const std::string& path);
  // If there is none, makes one that is private to the user.
  static absl::StatusOr<CacheDirectory> OpenOrCreate(const std::string& path);

  const std::string& path() const { return path_; }
  std::string PathOf(absl::string_view key) const;

  // The entry's bytes, up to `limit`.
  absl::StatusOr<std::string> Read(absl::string_view key, size_t limit = kMaxEntryBytes) const;
  // Makes it the most recently used, if the directory can be written.
  void Touch(absl::string_view key) const;
  // Replaces any entry of that key. size_bound.h makes room for it.
  absl::Status Write(absl::string_view key, absl::string_view bytes) const;

  // The files whose key starts with `prefix`, in no order. Whatever is not named as Frit names its
  // files is left out, as is anything behind a symbolic link.
  std::vector<CacheFile> Scan(absl::string_view prefix = "") const;
  // Adds to `files` one of the kShards parts of that.
  static constexpr int kShards = 256;
  void ScanShard(int number, absl::string_view prefix, std::vector<CacheFile>& files) const;
  // It is no error if somebody else was quicker.
  absl::Status Remove(const CacheFile& file) const;

  // For the files that keep accounts. The descriptor is negative on failure, and errno says why.
  FileDescriptor OpenOwnFile(const std::string& name, int flags) const;
  int descriptor() const { return root_.get(); }

 private:
  CacheDirectory(std::string path, FileDescriptor root, mode_t mode)
      : path_(std::move(path)), root_(std::move(root)), mode_(mode) {}

  std::string path_;
  FileDescriptor root_;
  mode_t mode_;  // For what is made inside, which others may read if they may read the directory.
};

}  // namespace frit
