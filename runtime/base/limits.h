#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace frit {

// Lets a graph use the files whose real paths start with `prefix`.
struct FileGrant {
  std::string prefix;
  bool may_write = false;
};

// Three quarters of the memory of the machine, or of the process's cgroup.
int64_t DefaultRunBytes();

// What a model or a file may ask of the process. Each number has the flag --max_<its name>.
struct Limits {
  int64_t file_bytes = int64_t{2} << 30;       // Of a file that is read whole.
  int64_t expansion_bytes = int64_t{2} << 30;  // What unpacking one file may add to its size.
  int64_t tensor_bytes = int64_t{64} << 30;
  int64_t run_bytes = DefaultRunBytes();  // Of all the tensors that one run holds at once.
  int64_t rank = 254;
  int64_t nodes = 2'000'000;  // In a file, and again after inlining.
  int64_t call_depth = 200;
  int64_t nesting = 100;                        // Of a file's messages.
  std::optional<std::vector<FileGrant>> files;  // Absent if any may be used.
};

// Limits belong to a thread, because they reach down to each allocation of a tensor. A session sets
// its own while it loads or prepares, and an executor runs under those that it was made under.
const Limits& CurrentLimits();

class ScopedLimits {
 public:
  explicit ScopedLimits(const Limits& limits);
  explicit ScopedLimits(Limits&&) = delete;
  ScopedLimits(const ScopedLimits&) = delete;
  ScopedLimits& operator=(const ScopedLimits&) = delete;
  ~ScopedLimits();

 private:
  const Limits* outer_;
};

// ResourceExhausted: "<excess> (the limit is 200; --max_call_depth raises it)".
absl::Status OverLimit(int64_t Limits::* limit, absl::string_view excess);

}  // namespace frit
