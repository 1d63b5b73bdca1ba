#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/executable/backend.h"
#include "jit/profile/kernel_summary.h"

namespace frit {

// Where the time of some runs went.
struct ProfileData {
  struct NodeTime {
    std::string name;
    std::string op;
    double seconds = 0;
  };
  struct KernelTime {
    std::string launch;
    size_t cluster_key;
    KernelSummary kernel;
  };
  struct Event {
    bool is_kernel;
    int row;  // Of `nodes` or `kernels`.
    int thread;
    std::chrono::nanoseconds start;  // From the profile's creation.
    std::chrono::nanoseconds elapsed;
  };
  // About 50 MB of trace.
  static constexpr size_t kMaxEvents = 200'000;

  int64_t steps = 0;  // What times are divided by.
  // In the order in which they first ran.
  std::vector<NodeTime> nodes;
  std::vector<KernelTime> kernels;
  std::vector<Event> events;
};

// Collects that. Thread-safe.
class Profile {
 public:
  void RunBegan();
  void NodeRan(const Node& node, std::chrono::nanoseconds elapsed);
  void KernelRan(const std::string& launch, const Cluster& cluster, const StepRun& run);

  // Each run counts as a step, unless `steps` is above zero.
  ProfileData Snapshot(int64_t steps) const;

 private:
  using Clock = std::chrono::steady_clock;
  using Rows = absl::flat_hash_map<std::pair<std::string, std::string>, int>;

  void AddEvent(bool is_kernel, int row, Clock::time_point start, std::chrono::nanoseconds elapsed);

  const Clock::time_point start_ = Clock::now();
  mutable std::mutex mutex_;
  ProfileData data_;
  Rows node_rows_;
  Rows kernel_rows_;
};

// Tables of the slowest nodes and kernels.
std::string ProfileText(const ProfileData& profile);

}  // namespace frit
