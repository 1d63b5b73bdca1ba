#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace frit {

// For a file that could not be read. If it is of a kind that people mistake for one of Frit's, such
// as ONNX or a Git LFS pointer, says so and what to do; otherwise returns `failure`.
absl::Status ExplainWrongKind(const absl::Status& failure, const std::string& path,
                              absl::string_view contents);
// The same, reading the start of the file.
absl::Status ExplainWrongKind(const absl::Status& failure, const std::string& path);

// Windows editors start UTF-8 with one.
absl::string_view WithoutByteOrderMark(absl::string_view text);

}  // namespace frit
