#include "runtime/base/suggest.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace frit {
namespace {

// Comparing takes quadratic time, and nobody mistypes a longer name.
constexpr size_t kLongestName = 512;

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

NameSuggester::NameSuggester(absl::string_view typed)
    : typed_(absl::AsciiStrToLower(typed)),
      distance_to_beat_(typed.size() > kLongestName ? 0 : typed.size() / 2 + 2) {}

void NameSuggester::Consider(absl::string_view candidate) {
  const auto [shorter, longer] = std::minmax({typed_.size(), candidate.size()});
  if (longer - shorter >= distance_to_beat_) return;
  const size_t distance = EditDistance(typed_, absl::AsciiStrToLower(candidate));
  if (distance >= distance_to_beat_) return;
  distance_to_beat_ = distance;
  nearest_ = std::string(candidate);
}

std::string NameSuggester::Hint() const {
  return nearest_.empty() ? "" : absl::StrCat("; did you mean '", nearest_, "'?");
}

}  // namespace frit
