#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "jit/engine/weights/stability.h"
#include "jit/engine/weights/weight_shelf.h"

namespace frit {

// Holds the stable inputs of one launch node from one run to the next. Thread-safe.
//
// Holding a variable's buffer makes its next writer copy it, so an input that keeps changing is let
// go. It is then updated in place, where no change can be seen, and so it is tried again only after
// ever longer rests.
class RetainedInputs {
 public:
  // All must outlive it.
  RetainedInputs(int inputs, WeightShelf& shelf, PreparedStore& prepared, Device& device)
      : shelf_(shelf), prepared_(prepared), device_(device), slots_(inputs) {}
  ~RetainedInputs();

  // Sets values[i], on the device, for each input that counts as stable in this run. `stamp`
  // differs from the last run's if one of the variables that the launch writes has moved.
  absl::Status Bind(std::span<const CallerArray> inputs, const Retainer& retainer, uintptr_t stamp,
                    std::span<Tensor> values);

 private:
  static constexpr int64_t kFirstRest = 256;
  static constexpr uint32_t kRunsPerSweep = 32;

  struct Slot {
    // Whether the input is still worth holding.
    bool Observe(bool has_changed);

    std::shared_ptr<const HeldWeight> held;
    std::optional<StabilityTracker> tracker{std::in_place};
    uint64_t changes = 0;
    int64_t resting = 0;  // For so many more runs.
    int64_t next_rest = kFirstRest;
  };

  WeightShelf& shelf_;
  PreparedStore& prepared_;
  Device& device_;
  std::mutex mutex_;  // Guards the rest.
  std::vector<Slot> slots_;
  uintptr_t stamp_ = 0;
  uint32_t runs_ = 0;
};

}  // namespace frit
