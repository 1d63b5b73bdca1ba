#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace frit {

// From the path that a user gives to the files that it stands for.

// The file that holds the graph. `path` may be that file, a SavedModel's directory, the parent of
// numbered versions, which gives the highest, or a checkpoint that has a MetaGraph: its directory,
// its prefix or one of its files. An error says what to give instead.
absl::StatusOr<std::string> FindModelFile(const std::string& path);

// The prefix of the checkpoint that goes with a MetaGraph: the one of the same name, or else the
// directory's latest. Empty if there is none.
std::string FindCheckpointBeside(const std::string& meta_graph);

// `path` is a prefix, one of its files, a SavedModel, or a directory that names its latest.
std::string FindCheckpointPrefix(const std::string& path);

// Whether `path` is the file `source`, under any name, or one of the checkpoint with that prefix.
bool IsPartOf(const std::string& path, const std::string& source);

}  // namespace frit
