#include "jit/engine/disk/cache_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using Text = absl::string_view;

// An entry is "<its key's first two digits>/<key>.frit". While it is being written, a dot and
// random digits follow.
constexpr size_t kShardDigits = 2;
constexpr Text kSuffix = ".frit";
constexpr size_t kRandomDigits = 16;

std::string ShardOf(Text key) { return std::string(key.substr(0, kShardDigits)); }
std::string NameOf(Text key) { return absl::StrCat(ShardOf(key), "/", key, kSuffix); }

bool IsOurName(Text name) {
  if (!IsKey(name.substr(0, kKeyLength))) return false;
  name.remove_prefix(kKeyLength);
  if (!absl::ConsumePrefix(&name, kSuffix)) return false;
  return name.empty() ||
         (absl::ConsumePrefix(&name, ".") && name.size() == kRandomDigits && IsKeyPrefix(name));
}

// Process numbers repeat across the containers and machines that may share a directory.
std::string RandomDigits() {
  std::random_device source;
  return absl::StrCat(absl::Hex(source(), absl::kZeroPad8), absl::Hex(source(), absl::kZeroPad8));
}

// Empty if nobody but this user and root can change the file.
std::string WhyUntrusted(const struct stat& info) {
  if (info.st_uid != geteuid() && info.st_uid != 0) {
    return absl::StrCat("it belongs to another user (", info.st_uid, ")");
  }
  if ((info.st_mode & S_IWOTH) != 0) return "other users can write to it (chmod go-w ends that)";
  if ((info.st_mode & S_IWGRP) != 0) {
    return "other users in its group can write to it (chmod g-w ends that)";
  }
  return "";
}

}  // namespace

CacheFile CacheFile::Of(absl::string_view key) { return {.name = NameOf(key)}; }

absl::string_view CacheFile::key() const { return Text(name).substr(kShardDigits + 1, kKeyLength); }

absl::StatusOr<CacheDirectory> CacheDirectory::Open(const std::string& path) {
  FileDescriptor root(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat info = {};
  if (root.get() < 0 || fstat(root.get(), &info) != 0) {
    return FileError("open the cache directory", path);
  }
  if (const std::string why = WhyUntrusted(info); !why.empty()) {
    return absl::PermissionDeniedError(absl::StrCat("refusing the cache directory '", path,
                                                    "', as cached code gets executed and ", why));
  }
  return CacheDirectory(path, std::move(root), S_IRWXU | (info.st_mode & 0055));
}

absl::StatusOr<CacheDirectory> CacheDirectory::OpenOrCreate(const std::string& path) {
  if (absl::StatusOr<CacheDirectory> opened = Open(path); !absl::IsNotFound(opened.status())) {
    return opened;
  }
  std::filesystem::path part;
  for (const std::filesystem::path& name : std::filesystem::path(path)) {
    part /= name;
    if (!FileExists(part) && mkdir(part.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      return FileError("create the cache directory", path);
    }
  }
  return Open(path);
}

std::string CacheDirectory::PathOf(absl::string_view key) const {
  return absl::StrCat(path_, "/", NameOf(key));
}

FileDescriptor CacheDirectory::OpenOwnFile(const std::string& name, int flags) const {
  // Without O_NONBLOCK, a pipe of that name would hang us.
  return FileDescriptor(
      openat(root_.get(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, mode_ & 0644));
}

absl::StatusOr<std::string> CacheDirectory::Read(absl::string_view key, size_t limit) const {
  const FileDescriptor file = OpenOwnFile(NameOf(key), O_RDONLY);
  struct stat info = {};
  if (file.get() < 0 || fstat(file.get(), &info) != 0) return FileError("open", PathOf(key));
  if (!S_ISREG(info.st_mode)) return DataLoss("it is not a regular file");
  if (const std::string why = WhyUntrusted(info); !why.empty()) {
    return absl::PermissionDeniedError(why);
  }
  std::string bytes;
  if (!ReadUpTo(file.get(), std::min<size_t>(limit, info.st_size), bytes)) {
    return FileError("read", PathOf(key));
  }
  return bytes;
}

void CacheDirectory::Touch(absl::string_view key) const {
  utimensat(root_.get(), NameOf(key).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

absl::Status CacheDirectory::Write(absl::string_view key, absl::string_view bytes) const {
  const auto failure = [&] { return FileError("write to the cache directory", path_); };
  if (mkdirat(root_.get(), ShardOf(key).c_str(), mode_) != 0 && errno != EEXIST) return failure();
  const std::string name = NameOf(key);
  const std::string temporary = absl::StrCat(name, ".", RandomDigits());
  {
    // There is no fsync: what a power cut leaves of an entry fails its checksum.
    const FileDescriptor file = OpenOwnFile(temporary, O_WRONLY | O_CREAT | O_EXCL);
    if (file.get() < 0) return failure();
    if (!WriteAll(file.get(), bytes)) {
      absl::Status error = failure();
      unlinkat(root_.get(), temporary.c_str(), 0);
      return error;
    }
  }
  // If it has gone, somebody has just cleared the cache.
  if (renameat(root_.get(), temporary.c_str(), root_.get(), name.c_str()) == 0 || errno == ENOENT) {
    return absl::OkStatus();
  }
  absl::Status error = failure();
  unlinkat(root_.get(), temporary.c_str(), 0);
  return error;
}

std::vector<CacheFile> CacheDirectory::Scan(absl::string_view prefix) const {
  std::vector<CacheFile> files;
  for (int number = 0; number < kShards; ++number) ScanShard(number, prefix, files);
  return files;
}

void CacheDirectory::ScanShard(int number, absl::string_view prefix,
                               std::vector<CacheFile>& files) const {
  const std::string shard = absl::StrCat(absl::Hex(number, absl::kZeroPad2));
  if (!absl::StartsWith(shard, ShardOf(prefix))) return;
  const int descriptor =
      openat(root_.get(), shard.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0) return;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(descriptor), closedir);
  if (listing == nullptr) {
    close(descriptor);
    return;
  }
  while (const dirent* item = readdir(listing.get())) {
    const Text name = item->d_name;
    struct stat info = {};
    if (!IsOurName(name) || !absl::StartsWith(name, shard) || !absl::StartsWith(name, prefix) ||
        fstatat(descriptor, item->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(info.st_mode)) {
      continue;
    }
    files.push_back({.name = absl::StrCat(shard, "/", name),
                     .bytes = info.st_size,
                     .last_use_ns = (info.st_mtim.tv_sec * 1'000'000'000) + info.st_mtim.tv_nsec,
                     .is_unfinished = !absl::EndsWith(name, kSuffix)});
  }
}

absl::Status CacheDirectory::Remove(const CacheFile& file) const {
  if (unlinkat(root_.get(), file.name.c_str(), 0) == 0 || errno == ENOENT) return absl::OkStatus();
  return FileError("remove", absl::StrCat(path_, "/", file.name));
}

}  // namespace frit
