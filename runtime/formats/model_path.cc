#include "runtime/formats/model_path.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "runtime/base/status.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

namespace fs = std::filesystem;

bool IsDirectory(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool IsRegularFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// Each of these gives an empty string for none.

std::string SavedModelIn(const fs::path& directory) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (IsRegularFile(directory / name)) return directory / name;
  }
  return "";
}

std::string PrefixOfCheckpointFile(const std::string& path) {
  std::string prefix;
  if (path.ends_with(".index")) return std::string(absl::StripSuffix(path, ".index"));
  if (path.find(".data-") == std::string::npos) return "";
  return RE2::FullMatch(path, R"((.*)\.data-\d{5}-of-\d{5})", &prefix) ? prefix : "";
}

// A saver notes it in the file `checkpoint`, often by a path on the machine that trained.
std::string LatestCheckpointIn(const fs::path& directory) {
  if (!IsRegularFile(directory / "checkpoint")) return "";
  std::string escaped;
  std::string noted;
  if (!RE2::PartialMatch(ReadFile(directory / "checkpoint").value_or(""),
                         R"re(\bmodel_checkpoint_path: *"(.*)")re", &escaped) ||
      !absl::CUnescape(escaped, &noted)) {
    return "";
  }
  const std::string prefix = directory / noted.substr(noted.find_last_of("/\\") + 1);
  return FileExists(prefix + ".index") ? prefix : "";
}

// TensorFlow Serving keeps each version of a model in a directory named by its number.
std::string HighestVersionAmong(const std::vector<fs::path>& children) {
  std::map<uint64_t, std::string> versions;
  for (const fs::path& child : children) {
    uint64_t number = 0;
    if (!absl::SimpleAtoi(child.filename().string(), &number)) continue;
    if (std::string file = SavedModelIn(child); !file.empty()) versions[number] = std::move(file);
  }
  return versions.empty() ? "" : versions.rbegin()->second;
}

absl::Status OnlyVariables(const std::string& path) {
  return InvalidArgument("'", path, "' is a checkpoint, which holds variables and no graph; give ",
                         "the model's SavedModel, GraphDef or MetaGraph, and restore from it");
}

absl::Status NoModelIn(const fs::path& directory, const std::vector<fs::path>& children) {
  const std::string name = directory.string();
  if (FileExists(directory / "saved_model.cpb")) {
    return Unimplemented("'", name,
                         "' is a chunked SavedModel (saved_model.cpb), which Frit cannot read");
  }
  for (const fs::path& child : children) {
    const fs::path extension = child.extension();
    if (!SavedModelIn(child).empty() || extension == ".pb" || extension == ".pbtxt" ||
        extension == ".meta") {
      return NotFound("'", name, "' has no saved_model.pb; did you mean '", child.string(), "'?");
    }
  }
  for (const fs::path& child : children) {
    if (child.extension() == ".index") return OnlyVariables(name);
    if (child.extension() != ".h5" && child.extension() != ".keras") continue;
    return NotFound("'", name, "' has no saved_model.pb, but Keras's '", child.filename().string(),
                    "'; load that model, and make a SavedModel with model.export(DIR)");
  }
  return NotFound("'", name,
                  "' is not a SavedModel: it has no saved_model.pb or saved_model.pbtxt");
}

absl::StatusOr<std::string> FindModelIn(const fs::path& directory) {
  if (std::string file = SavedModelIn(directory); !file.empty()) return file;
  std::error_code error;
  std::vector<fs::path> children;
  for (fs::directory_iterator child(directory, error), end; child != end; child.increment(error)) {
    children.push_back(child->path());
  }
  if (error) {
    return absl::ErrnoToStatus(error.value(),
                               absl::StrCat("cannot list '", directory.string(), "'"));
  }
  std::ranges::sort(children);
  if (std::string file = HighestVersionAmong(children); !file.empty()) return file;

  const std::string latest = LatestCheckpointIn(directory);
  if (!latest.empty() && IsRegularFile(latest + ".meta")) return latest + ".meta";
  const auto is_meta_graph = [](const fs::path& child) {
    return child.extension() == ".meta" && IsRegularFile(child);
  };
  if (std::ranges::count_if(children, is_meta_graph) != 1) return NoModelIn(directory, children);
  return std::ranges::find_if(children, is_meta_graph)->string();
}

}  // namespace

absl::StatusOr<std::string> FindModelFile(const std::string& path) {
  if (IsDirectory(path)) return FindModelIn(path);
  std::string prefix = FileExists(path) ? PrefixOfCheckpointFile(path) : path;
  if (prefix.empty()) return path;
  if (IsRegularFile(prefix + ".meta")) return prefix + ".meta";
  if (FileExists(prefix + ".index")) return OnlyVariables(path);
  return path;
}

std::string FindCheckpointBeside(const std::string& meta_graph) {
  std::string prefix(absl::StripSuffix(meta_graph, ".meta"));
  // Restoring reports the missing index of a checkpoint that is damaged, or of the oldest format.
  if (FileExists(prefix + ".index") || FileExists(prefix + ".data-00000-of-00001") ||
      (prefix != meta_graph && IsRegularFile(prefix))) {
    return prefix;
  }
  return LatestCheckpointIn(fs::path(meta_graph).parent_path());
}

bool IsPartOf(const std::string& path, const std::string& source) {
  std::error_code error;
  if (!IsRegularFile(path)) return false;
  if (fs::equivalent(path, source, error)) return true;
  const std::string name = fs::path(source).filename();
  for (fs::directory_iterator file(fs::path(source).parent_path() / ".", error), end; file != end;
       file.increment(error)) {
    if (PrefixOfCheckpointFile(file->path().filename()) != name) continue;
    if (fs::equivalent(path, file->path(), error)) return true;
  }
  return false;
}

std::string FindCheckpointPrefix(const std::string& path) {
  if (FileExists(path + ".index")) return path;
  if (!SavedModelIn(path).empty()) return fs::path(path) / "variables" / "variables";
  const std::string found =
      IsDirectory(path) ? LatestCheckpointIn(path) : PrefixOfCheckpointFile(path);
  return found.empty() ? path : found;
}

}  // namespace frit
