#include "runtime/files/file_access.h"

#include <filesystem>

#include "runtime/base/status.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

namespace fs = std::filesystem;

// Where the path leads, or will once its missing directories are made. Empty if that is unknown.
std::string RealPath(const fs::path& path) {
  std::error_code error;
  fs::path real = "/";
  // One name at a time: after a missing directory, `..` may return to where links count again.
  for (const fs::path& name : fs::absolute(path.empty() ? "." : path, error)) {
    if (!error) real = fs::weakly_canonical(real / name, error);
  }
  return error ? "" : real.string();
}

// No real path is empty, so a grant for a directory that cannot be found covers nothing.
FileGrant Grant(const fs::path& directory, const fs::path& name, FileUse use) {
  const std::string real = RealPath(directory);
  return {real.empty() ? "" : (real / name).string(), use == FileUse::kWrite};
}

}  // namespace

FileGrant GrantDirectory(const std::string& directory, FileUse use) {
  return Grant(directory, "", use);
}

std::vector<FileGrant> GrantModelDirectory(const std::string& file, FileUse use) {
  const std::string directory = RealPath(fs::path(file).parent_path());
  std::error_code ignored;
  // /dev/stdin may lead to a regular file, but has no neighbours that belong to the model.
  if (directory == "/dev" || !fs::is_regular_file(file, ignored)) return {};
  return {GrantDirectory(fs::path(file).parent_path(), use)};
}

FileGrant GrantCheckpoint(const std::string& prefix, FileUse use) {
  return Grant(fs::path(prefix).parent_path(), fs::path(prefix).filename(), use);
}

absl::Status CheckFileAccess(const std::string& path, FileUse use) {
  const std::optional<std::vector<FileGrant>>& grants = CurrentLimits().files;
  if (!grants) return absl::OkStatus();
  // The system would stop reading the name there, and so open another file than was checked.
  if (path.find('\0') != std::string::npos)
    return InvalidArgument("a file's name holds a zero byte");
  const std::string real = RealPath(path);
  for (const FileGrant& grant : *grants) {
    const bool covers = !grant.prefix.empty() && real.starts_with(grant.prefix);
    if (covers && (grant.may_write || use == FileUse::kRead)) return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      absl::StrCat("the graph may not ", use == FileUse::kRead ? "read" : "write", " '", path, "'",
                   real.empty() || real == path ? "" : absl::StrCat(" (that is, '", real, "')"),
                   ", which is outside the model's directory; --allow_files=DIR allows it"));
}

absl::Status CheckCheckpointAccess(const std::string& prefix, FileUse use) {
  return CheckFileAccess(prefix + ".*", use);
}

absl::StatusOr<std::string> ReadGrantedFile(const std::string& path) {
  FRIT_RETURN_IF_ERROR(CheckFileAccess(path, FileUse::kRead));
  return ReadRegularFile(path);
}

}  // namespace frit
