#pragma once

#include <cstdint>

#include "jit/session/session.h"

namespace frit {

enum class FaultKind : uint8_t {
  kAllocation,  // Of a tensor's memory.
  kCompiler,    // Compiling, loading or linking, in sessions that have FaultyBackend.
  kFile,        // A system call that opens, reads, writes, syncs or renames.
};

// While it lives, the call of this kind that comes after `successes` others fails.
class InjectedFault {
 public:
  InjectedFault(FaultKind kind, int successes);
  InjectedFault(const InjectedFault&) = delete;
  InjectedFault& operator=(const InjectedFault&) = delete;
  ~InjectedFault();

  static bool HasHappened();
};

absl::StatusOr<std::unique_ptr<Backend>> CreateFaultyBackend(CpuDevice& host);

}  // namespace frit
