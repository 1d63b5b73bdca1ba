#pragma once

#include <chrono>

#include "runtime/base/cancellation.h"

namespace frit {

struct Node;

// Hears of each kernel that ran, from the thread that ran it.
class NodeObserver {
 public:
  virtual ~NodeObserver() = default;
  virtual void NodeRan(const Node& node, std::chrono::nanoseconds elapsed) = 0;
};

// What one run shares with the graphs that its kernels run. Either pointer may be null.
struct RunContext {
  const Cancellation* cancellation = nullptr;
  NodeObserver* observer = nullptr;
  int depth = 0;  // How many graphs this one runs inside.
};

// `run` may be null.
inline const Cancellation* CancellationOf(const RunContext* run) {
  return run == nullptr ? nullptr : run->cancellation;
}

}  // namespace frit
