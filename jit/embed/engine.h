#pragma once

#include <memory>
#include <mutex>

#include "jit/embed/weight_shelf.h"
#include "jit/launch/compiler.h"
#include "runtime/device/cpu_device.h"

namespace frit {

// What a session is to Frit's own executor, for a program that brings its own: the flags, threads
// and caches that its launches share. Thread-safe.
class Engine {
 public:
  static absl::StatusOr<std::shared_ptr<Engine>> Create(const Flags& flags);
  explicit Engine(const Flags& flags) : flags_(flags), host_(flags.threads) {}

  const Flags& flags() const { return flags_; }
  Stats& stats() { return stats_; }
  ThreadPool& pool() { return host_.pool(); }
  WeightShelf& shelf() { return *shelf_; }

  // Made on first use, so that an engine which only rewrites opens no device.
  absl::StatusOr<ClusterCompiler*> compiler();

 private:
  const Flags flags_;
  Stats stats_{&Stats::Process()};
  CpuDevice host_;
  const std::shared_ptr<WeightShelf> shelf_ = std::make_shared<WeightShelf>();
  std::mutex mutex_;
  std::unique_ptr<ClusterCompiler> compiler_;
};

// The built-in ops and the launch op, which has no kernel here.
const OpRegistry& EmbeddedOps();

}  // namespace frit
