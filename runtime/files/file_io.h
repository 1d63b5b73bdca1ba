#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace frit {

// Errors from everything here name the file.

// Reads to the end, so a pipe will do.
absl::StatusOr<std::string> ReadFile(const std::string& path);
// For a file that the user did not name, where a pipe could block for ever.
absl::StatusOr<std::string> ReadRegularFile(const std::string& path);
absl::Status WriteFileAtomically(const std::string& path, absl::string_view contents);

bool FileExists(const std::string& path);
// "cannot <action> 'path': <what errno says>".
absl::Status FileError(absl::string_view action, const std::string& path);

class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~FileDescriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// These go on after an interruption or a partial transfer, and leave errno set on failure.
bool WriteAll(int descriptor, absl::string_view bytes);
bool ReadUpTo(int descriptor, size_t limit, std::string& bytes);

class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(const std::string& path);

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }
  // DataLoss unless all of the range lies within the file.
  absl::Status CheckRange(int64_t offset, int64_t bytes) const;
  absl::Status Read(int64_t offset, int64_t bytes, void* destination) const;

 private:
  InputFile(std::string path, FileDescriptor descriptor, int64_t size)
      : path_(std::move(path)), descriptor_(std::move(descriptor)), size_(size) {}

  std::string path_;
  FileDescriptor descriptor_;
  int64_t size_;
};

// Takes its name, whole and on the disk, only when committed. Until then it is a temporary file
// beside that name, which the destructor removes, or after a kill the next writer of that name.
class AtomicFile {
 public:
  static absl::StatusOr<AtomicFile> Create(const std::string& path);
  AtomicFile(AtomicFile&& other) noexcept = default;
  ~AtomicFile();

  absl::Status Append(absl::string_view bytes);
  absl::Status Commit();
  int descriptor() const { return descriptor_.get(); }  // For seeking.

 private:
  AtomicFile(std::string path, std::string temporary_path, FileDescriptor descriptor)
      : path_(std::move(path)),
        temporary_path_(std::move(temporary_path)),
        descriptor_(std::move(descriptor)) {}

  std::string path_;
  std::string temporary_path_;
  FileDescriptor descriptor_;
};

// A name that starts with `stem`, and that no other call on this machine gives meanwhile. First
// removes the files that processes which have ended left under such names. An AtomicFile tells
// others that its file is in use, for as long as it lives.
std::string TemporaryName(const std::string& stem);

// Renames, replacing `to`, and waits until the disk knows.
absl::Status RenameDurably(const std::string& from, const std::string& to);

}  // namespace frit
