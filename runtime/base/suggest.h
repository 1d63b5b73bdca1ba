#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace frit {

// Finds the name that a user probably meant: the one the fewest edits away, ignoring case.
class NameSuggester {
 public:
  explicit NameSuggester(absl::string_view typed);

  void Consider(absl::string_view candidate);

  // Empty if no candidate was close.
  const std::string& nearest() const { return nearest_; }
  // "; did you mean 'x'?" to end a message with, or nothing.
  std::string Hint() const;

 private:
  std::string typed_;
  std::string nearest_;
  size_t distance_to_beat_;
};

// The hint for a range of names.
template <typename Names>
std::string DidYouMean(absl::string_view typed, const Names& candidates) {
  NameSuggester suggester(typed);
  for (const auto& candidate : candidates) suggester.Consider(candidate);
  return suggester.Hint();
}

}  // namespace frit
