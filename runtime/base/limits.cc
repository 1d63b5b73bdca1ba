#include "runtime/base/limits.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "runtime/base/cgroup.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

constinit thread_local const Limits* current = nullptr;

struct LimitName {
  int64_t Limits::* limit;
  absl::string_view flag;
};

constexpr LimitName kNames[] = {{&Limits::file_bytes, "--max_file_bytes"},
                                {&Limits::expansion_bytes, "--max_expansion_bytes"},
                                {&Limits::tensor_bytes, "--max_tensor_bytes"},
                                {&Limits::run_bytes, "--max_run_bytes"},
                                {&Limits::rank, "--max_rank"},
                                {&Limits::nodes, "--max_nodes"},
                                {&Limits::call_depth, "--max_call_depth"},
                                {&Limits::nesting, "--max_nesting"}};

// As a flag would spell it.
std::string SizeText(int64_t bytes) {
  for (const auto& [shift, unit] : {std::pair(30, "G"), std::pair(20, "M"), std::pair(10, "K")}) {
    if (bytes > 0 && bytes % (int64_t{1} << shift) == 0) return absl::StrCat(bytes >> shift, unit);
  }
  return absl::StrCat(bytes);
}

}  // namespace

int64_t DefaultRunBytes() {
  static const int64_t kMemory =
      std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), OwnCgroupLimits().memory_bytes);
  return (kMemory / 4 * 3) >> 20 << 20;
}

const Limits& CurrentLimits() {
  static const Limits* const kDefaults = new Limits;
  return current != nullptr ? *current : *kDefaults;
}

ScopedLimits::ScopedLimits(const Limits& limits) : outer_(std::exchange(current, &limits)) {}

ScopedLimits::~ScopedLimits() { current = outer_; }

absl::Status OverLimit(int64_t Limits::* limit, absl::string_view excess) {
  const absl::string_view flag = std::ranges::find(kNames, limit, &LimitName::limit)->flag;
  const int64_t value = CurrentLimits().*limit;
  return ResourceExhausted(excess, " (the limit is ",
                           absl::EndsWith(flag, "bytes") ? SizeText(value) : absl::StrCat(value),
                           "; ", flag, " raises it)");
}

}  // namespace frit
