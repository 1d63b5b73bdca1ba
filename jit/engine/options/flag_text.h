#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace frit {

// Splits at white space, as a shell would: single quotes are literal, double quotes allow
// backslash escapes, and a word that starts with # begins a comment.
absl::StatusOr<std::vector<std::string>> SplitFlags(absl::string_view text);

// The flags in a value of FRIT_FLAGS, which names a file of them unless it starts with a dash.
absl::StatusOr<std::vector<std::string>> ReadFlags(absl::string_view value);

}  // namespace frit
