#include "runtime/files/file_kind.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "runtime/base/status.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

constexpr int64_t kStartBytes = 512;

struct FileKind {
  size_t offset;
  absl::string_view magic;
  const char* description;
};

constexpr const char* kKerasArchive =
    "a Keras archive; make a SavedModel of it with keras.models.load_model(FILE).export(DIR)";
constexpr const char* kUtf16 = "text in UTF-16; save it as UTF-8";
constexpr const char* kOnnx =
    "an ONNX model; give the TensorFlow model that it was made from, or convert it to a SavedModel";
constexpr const char* kWebPage = "a web page; download the file itself";
constexpr size_t kZipNameOffset = 30;

// The first match counts.
constexpr FileKind kKinds[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file itself with 'git lfs pull'"},
    {kZipNameOffset, "metadata.json", kKerasArchive},
    {kZipNameOffset, "config.json", kKerasArchive},
    {0, "\x89HDF",
     "an HDF5 (.h5) file; make a SavedModel of the Keras model with "
     "keras.models.load_model(FILE).export(DIR)"},
    {4, "TFL3", "a TensorFlow Lite model; give the SavedModel that it was converted from"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\xff\xfe", kUtf16},
    {0, "\xfe\xff", kUtf16},
    {0, "<!DOCTYPE html", kWebPage},
    {0, "<!doctype html", kWebPage},
};

// ONNX has no magic. It starts with its version, which is 3 or more, in a SavedModel's place for 1.
bool IsOnnx(absl::string_view start) {
  return start.size() > 2 && start[0] == '\x08' && start[1] >= 3 && start[1] <= 20 &&
         absl::StrContains("\x12\x1a\x22\x28\x32\x3a\x42", start[2]);
}

const char* Describe(const std::string& path, absl::string_view start) {
  for (const FileKind& kind : kKinds) {
    if (absl::StartsWith(absl::ClippedSubstr(start, kind.offset), kind.magic)) {
      return kind.description;
    }
  }
  if (path.ends_with(".keras") && absl::StartsWith(start, "PK")) return kKerasArchive;
  return IsOnnx(start) || path.ends_with(".onnx") ? kOnnx : nullptr;
}

}  // namespace

absl::Status ExplainWrongKind(const absl::Status& failure, const std::string& path,
                              absl::string_view contents) {
  const char* description = failure.ok() ? nullptr : Describe(path, contents);
  return description == nullptr ? failure : InvalidArgument("'", path, "' is ", description);
}

absl::Status ExplainWrongKind(const absl::Status& failure, const std::string& path) {
  if (failure.ok()) return failure;
  const absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) return failure;
  std::string start(std::min(file->size(), kStartBytes), '\0');
  if (!file->Read(0, std::ssize(start), start.data()).ok()) return failure;
  return ExplainWrongKind(failure, path, start);
}

absl::string_view WithoutByteOrderMark(absl::string_view text) {
  return absl::StripPrefix(text, "\xef\xbb\xbf");
}

}  // namespace frit
