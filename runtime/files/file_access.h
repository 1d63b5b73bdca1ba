#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/base/limits.h"

namespace frit {

// Which files a graph may use. Paths are compared after following links, so neither `..` nor a
// link leads out of a directory.

enum class FileUse : uint8_t { kRead, kWrite };

// Everything under the directory.
FileGrant GrantDirectory(const std::string& directory, FileUse use);
// Everything under the directory of a model's file. Nothing for one that came through a pipe.
std::vector<FileGrant> GrantModelDirectory(const std::string& file, FileUse use);
// The files of a checkpoint, and the staging directory that a saver names after it.
FileGrant GrantCheckpoint(const std::string& prefix, FileUse use);

// PermissionDenied unless CurrentLimits() grants it, whether or not the file exists.
absl::Status CheckFileAccess(const std::string& path, FileUse use);
// Only the directory's links are followed. Download caches link each file of a checkpoint to
// elsewhere, and its checksums keep a link from giving away a file of another kind.
absl::Status CheckCheckpointAccess(const std::string& prefix, FileUse use);

// Reads a file that a graph names, which must be granted and regular.
absl::StatusOr<std::string> ReadGrantedFile(const std::string& path);

}  // namespace frit
