#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace frit {

// LevelDB's table format, in which a checkpoint's index is kept: checksummed blocks of entries
// that share key prefixes, an index block that locates them, and a footer that locates that.
using SortedTable = std::map<std::string, std::string>;

absl::StatusOr<SortedTable> DecodeSortedTable(absl::string_view file);
std::string EncodeSortedTable(const SortedTable& table);

}  // namespace frit
