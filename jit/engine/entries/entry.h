#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

// The unit that every level of the cache stores. docs/reference/cache.md describes its bytes, which
// any release can list and check.
namespace frit {

inline constexpr const char* kKernelEntry = "kernel";
inline constexpr const char* kPlanEntry = "plan";

// The names of sections. Only these three are needed to run.
inline constexpr const char* kCodeSection = "code";
inline constexpr const char* kProgramSection = "blueprint";
inline constexpr const char* kSourceSection = "source";  // What the code can be made again from.
// These are text, for people.
inline constexpr const char* kSignatureSection = "signature";
inline constexpr const char* kNodesSection = "nodes";
inline constexpr const char* kIrSection = "ir";
inline constexpr const char* kMachineSection = "machine";
inline constexpr const char* kFlagsSection = "flags";
inline constexpr const char* kKernelsSection = "kernels";  // Of a plan: a key to a line.
inline constexpr const char* kPlanSection = "plan";        // Of a kernel: the first plan's key.

// What a listing shows. It comes first, so that the rest need not be read.
struct EntryLabel {
  std::string key;
  std::string kind;
  std::string compiler;  // See CompilerIdentity.
  std::string target;    // The processor.
  std::string model;
  std::string cluster;
  std::string ops;
  std::string structure;   // Equal for clusters with the same ops and edges.
  int64_t created_ns = 0;  // Since 1970.
  int64_t compile_ns = 0;
};

struct CacheEntry {
  EntryLabel label;
  std::map<std::string, std::string> sections;

  // Empty if there is none.
  absl::string_view section(const std::string& name) const;
};

// A label lies within this many bytes of its entry's start.
inline constexpr size_t kMaxLabelBytes = 4096;
inline constexpr size_t kMaxEntryBytes = size_t{256} << 20;

// The time for `created_ns`.
int64_t NanosecondsSince1970();

// Shortens the label's texts to fit.
std::string EncodeEntry(const CacheEntry& entry);

// These give DataLoss for bytes that are damaged or not an entry, and Unimplemented for an intact
// entry of a later format. `key` is the one that it must have, unless that is empty.
absl::StatusOr<EntryLabel> DecodeLabel(absl::string_view start, absl::string_view key);
absl::StatusOr<CacheEntry> DecodeEntry(absl::string_view bytes, absl::string_view key);

}  // namespace frit
