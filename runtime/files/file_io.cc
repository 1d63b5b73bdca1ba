#include "runtime/files/file_io.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>

#include "runtime/base/limits.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// More than anybody types at a terminal, so it comes from a device that never ends.
constexpr int64_t kMaxDeviceBytes = 1 << 20;

}  // namespace

bool FileExists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

absl::Status FileError(absl::string_view action, const std::string& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " '", path, "'"));
}

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

bool WriteAll(int descriptor, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

bool ReadUpTo(int descriptor, size_t limit, std::string& bytes) {
  bytes.resize(limit);
  size_t filled = 0;
  while (filled < limit) {
    const ssize_t count = read(descriptor, &bytes[filled], limit - filled);
    if (count < 0 && errno != EINTR) return false;
    if (count == 0) break;
    if (count > 0) filled += count;
  }
  bytes.resize(filled);
  return true;
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info = {};
  if (file.get() < 0 || fstat(file.get(), &info) != 0) return FileError("open", path);
  const int64_t limit = CurrentLimits().file_bytes;
  std::string contents;
  int64_t filled = 0;
  while (std::max<int64_t>(filled, info.st_size) <= limit) {
    if (S_ISCHR(info.st_mode) && filled > kMaxDeviceBytes) {
      return InvalidArgument("'", path, "' is a device, not a file");
    }
    if (filled == std::ssize(contents)) {
      contents.resize(std::min(std::max<int64_t>(2 * filled, info.st_size), limit) + 1);
    }
    const ssize_t count = read(file.get(), &contents[filled], contents.size() - filled);
    if (count < 0 && errno != EINTR) return FileError("read", path);
    if (count > 0) filled += count;
    if (count == 0) {
      contents.resize(filled);
      return contents;
    }
  }
  return OverLimit(&Limits::file_bytes, absl::StrCat("'", path, "' is too large to read"));
}

absl::StatusOr<std::string> ReadRegularFile(const std::string& path) {
  FRIT_RETURN_IF_ERROR(InputFile::Open(path).status());
  return ReadFile(path);
}

absl::Status WriteFileAtomically(const std::string& path, absl::string_view contents) {
  FRIT_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  FRIT_RETURN_IF_ERROR(file.Append(contents));
  return file.Commit();
}

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info = {};
  if (file.get() < 0 || fstat(file.get(), &info) != 0) return FileError("open", path);
  if (!S_ISREG(info.st_mode)) return InvalidArgument("'", path, "' is not a regular file");
  return InputFile(path, std::move(file), info.st_size);
}

absl::Status InputFile::CheckRange(int64_t offset, int64_t bytes) const {
  if (offset >= 0 && bytes >= 0 && bytes <= size_ - offset) return absl::OkStatus();
  return DataLoss("'", path_, "' is truncated: it has ", size_, " bytes, but should hold ", bytes,
                  " at offset ", offset);
}

absl::Status InputFile::Read(int64_t offset, int64_t bytes, void* destination) const {
  FRIT_RETURN_IF_ERROR(CheckRange(offset, bytes));
  for (int64_t done = 0; done < bytes;) {
    const ssize_t count = pread(descriptor_.get(), static_cast<char*>(destination) + done,
                                bytes - done, offset + done);
    if (count < 0 && errno != EINTR) return FileError("read", path_);
    if (count == 0) return DataLoss("'", path_, "' shrank while it was being read");
    if (count > 0) done += count;
  }
  return absl::OkStatus();
}

std::string TemporaryName(const std::string& stem) {
  namespace fs = std::filesystem;
  static constexpr LazyRE2 kSuffix = {R"(\d+-\d+(\.tmp-\d+-\d+)?)"};
  const std::string start = fs::path(stem).filename();
  std::error_code error;
  for (fs::directory_iterator entry(fs::path(stem).parent_path() / ".", error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(start) || !RE2::FullMatch(name.substr(start.size()), *kSuffix)) continue;
    const FileDescriptor file(
        open(entry->path().c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) unlink(entry->path().c_str());
  }

  static std::atomic<int> counter = 0;
  return absl::StrCat(stem, getpid(), "-", counter++);
}

absl::StatusOr<AtomicFile> AtomicFile::Create(const std::string& path) {
  // Renaming onto a device or a pipe would replace it, so those are written directly.
  if (struct stat info = {}; stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) {
    FileDescriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.get() < 0) return FileError("write", path);
    return AtomicFile(path, "", std::move(file));
  }
  while (true) {
    std::string temporary = TemporaryName(path + ".tmp-");
    FileDescriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.get() < 0 && errno == EEXIST) continue;
    if (file.get() < 0) return FileError("write", path);
    flock(file.get(), LOCK_EX);
    // Until it was locked, another writer could take it for abandoned.
    if (FileExists(temporary)) return AtomicFile(path, std::move(temporary), std::move(file));
  }
}

AtomicFile::~AtomicFile() {
  if (descriptor_.get() >= 0 && !temporary_path_.empty()) unlink(temporary_path_.c_str());
}

absl::Status AtomicFile::Append(absl::string_view bytes) {
  return WriteAll(descriptor_.get(), bytes) ? absl::OkStatus() : FileError("write", path_);
}

absl::Status AtomicFile::Commit() {
  if (temporary_path_.empty()) return absl::OkStatus();
  if (fsync(descriptor_.get()) != 0) return FileError("write", path_);
  FRIT_RETURN_IF_ERROR(RenameDurably(temporary_path_, path_));
  temporary_path_.clear();
  return absl::OkStatus();
}

absl::Status RenameDurably(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) {
    return FileError(absl::StrCat("move '", from, "' to"), to);
  }
  const std::filesystem::path parent = std::filesystem::path(to).parent_path();
  const FileDescriptor directory(open(parent.empty() ? "." : parent.c_str(), O_RDONLY | O_CLOEXEC));
  // Not every file system can sync a directory, and the rename has happened either way.
  if (directory.get() >= 0) fsync(directory.get());
  return absl::OkStatus();
}

}  // namespace frit
