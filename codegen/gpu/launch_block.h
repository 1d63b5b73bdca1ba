#pragma once

#include <algorithm>

#include "codegen/kernel/kernel.h"

namespace frit::gpu {

inline constexpr const char* kEntryName = "frit_kernel";

// A GPU kernel's one argument: 64-bit words, passed by value. A header comes first, and then an
// entry for each step that the launch does.
struct LaunchBlock {
  // The header.
  static constexpr int kErrorWord = 0;  // The address of the error channel.
  // Null, or the same address: the kernel then does nothing if a check has failed.
  static constexpr int kStopWord = 1;
  static constexpr int kHeaderWords = 2;
  // An entry: the step's first thread block, its buffers, and its parameters. Entries ascend, and
  // unused ones start at kNoBlock.
  static constexpr int kFirstBlock = 0;
  static constexpr int kFirstBuffer = 1;
  static constexpr int64_t kNoBlock = INT32_MAX;

  static constexpr int kMaxWords = 512;  // Every driver takes 4 KiB.

  explicit LaunchBlock(const Kernel& kernel)
      : first_parameter(kFirstBuffer + static_cast<int>(kernel.buffers.size())),
        entry_words(first_parameter + kernel.parameter_count),
        entries(std::max(kernel.schedule.max_steps, 1)) {}

  int words() const { return kHeaderWords + (entries * entry_words); }

  int first_parameter;
  int entry_words;
  int entries;
};

}  // namespace frit::gpu
