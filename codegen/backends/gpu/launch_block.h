#pragma once

#include <algorithm>
#include <span>

#include "codegen/kernel/kernel.h"

namespace frit::gpu {

inline constexpr const char* kEntryName = "frit_kernel";

// A kernel that has no members counts as its own.
inline std::span<const Kernel> Members(const Kernel& kernel) {
  return kernel.members.empty() ? std::span(&kernel, 1) : kernel.members;
}

// A GPU kernel's one argument: 64-bit words, passed by value. A header comes first, and then an
// entry for each step that the launch does.
struct LaunchBlock {
  // The header.
  static constexpr int kErrorWord = 0;  // The address of the error channel.
  // Null, or the same address: the kernel then does nothing if a check has failed.
  static constexpr int kStopWord = 1;
  static constexpr int kHeaderWords = 2;
  // An entry: the step's first thread block, its member, its buffers, and its parameters. Entries
  // ascend, and unused ones start at kNoBlock.
  static constexpr int kFirstBlock = 0;
  static constexpr int kMember = 1;
  static constexpr int kFirstBuffer = 2;
  static constexpr int64_t kNoBlock = INT32_MAX;

  static constexpr int kMaxWords = 512;  // Every driver takes 4 KiB.

  explicit LaunchBlock(const Kernel& kernel) : entries(kernel.schedule.gpu().max_steps) {
    for (const Kernel& member : Members(kernel)) {
      entry_words = std::max(entry_words, FirstParameter(member) + member.parameter_count);
    }
  }

  static int FirstParameter(const Kernel& member) {
    return kFirstBuffer + static_cast<int>(member.buffers.size());
  }
  int words() const { return kHeaderWords + (entries * entry_words); }

  int entries;
  int entry_words = 0;
};

}  // namespace frit::gpu
