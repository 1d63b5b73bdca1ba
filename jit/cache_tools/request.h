#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "jit/engine/options/flags.h"

// The commands of `frit cache`, which docs/reference/cache.md describes.
namespace frit {

// An entry must meet each condition that is set.
struct EntryFilter {
  std::string kind;
  std::string target;
  std::string model;  // Any part of it.
  std::string op;
  std::string compiler;  // Its start.
  bool other_compilers = false;
  double unused_seconds = 0;

  bool operator==(const EntryFilter&) const = default;
};

struct CacheRequest {
  std::string command;
  Flags flags;
  std::string operand;  // The start of a key, or a file.
  EntryFilter filter;
  std::string sort;
  bool reverse = false;
  size_t limit = 0;             // Zero for the command's default.
  bool trim = false;            // Prune to the size bound, as well as by the filter.
  bool remove_damaged = false;  // For verify.
  bool remote = false;          // Work on the remote cache, and not on the directory.
  bool dry_run = false;
  bool json = false;
};

struct CacheAnswer {
  std::string text;  // For people, or one JSON object.
  int64_t problems = 0;
};

absl::StatusOr<CacheAnswer> RunCacheRequest(const CacheRequest& request);

}  // namespace frit
