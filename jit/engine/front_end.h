#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "codegen/ir/signature.h"
#include "jit/engine/entries/piece_source.h"

namespace frit {

struct Program;

// Where the time of some launchers went.
struct TimeSpent {
  using Clock = std::chrono::steady_clock;

  std::atomic<int64_t> launches = 0;
  std::atomic<int64_t> running_ns = 0;
  std::atomic<int64_t> compiling_ns = 0;
};

// All that the engine knows of a piece of some framework's program. The functions may be called on
// any thread, and all but the first may be empty.
struct FrontEnd {
  std::string name;  // For messages, dumps and the cache's labels.
  std::function<absl::StatusOr<Lowered>(const Signature&)> lower;

  bool must_compile = false;  // Its launches wait for the compiler, whatever the compile mode.
  bool has_loop = false;      // Its launches may be long, so they stay ready to stop and give way.

  std::function<PieceSource()> source;  // Without it, only kernels are kept on disk.
  // Bytes that are equal for pieces that differ only in names and sizes, for `frit cache why`.
  std::function<std::string()> structure;
  std::function<void(const Program&)> on_compiled;
  std::shared_ptr<TimeSpent> time_spent;  // Null, so that no clock is read, unless someone asks.
};

}  // namespace frit
