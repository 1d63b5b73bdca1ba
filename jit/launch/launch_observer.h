#pragma once

#include <chrono>
#include <string>

#include "runtime/exec/run_context.h"

namespace frit {

// An observer that launches also tell of each of their kernels, before it hears of the launch.
class LaunchObserver : public NodeObserver {
 public:
  virtual void KernelRan(const std::string& launch, const std::string& description,
                         std::chrono::nanoseconds elapsed) = 0;
};

}  // namespace frit
