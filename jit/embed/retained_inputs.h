#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "jit/embed/caller_memory.h"
#include "jit/launch/stability.h"
#include "runtime/device/device.h"

namespace frit {

// Memory of the caller's that Frit has retained, so that its address stands for its contents.
struct HeldWeight {
  RefPtr<Buffer> memory;
  RefPtr<Buffer> on_device;  // The same, or a copy on the accelerator.
};

// Gives all launches one buffer for the same memory, because prepared values are keyed by buffer:
// functions that share weights then share their packed forms. Thread-safe.
class WeightShelf : public std::enable_shared_from_this<WeightShelf> {
 public:
  absl::StatusOr<std::shared_ptr<const HeldWeight>> Hold(int input, const CallerArray& array,
                                                         const Retainer& retainer, Device& device);

 private:
  using Key = std::pair<const void*, int64_t>;

  void Forget(const Key& key);

  std::mutex mutex_;
  absl::flat_hash_map<Key, std::weak_ptr<const HeldWeight>> held_;
};

// Holds the stable inputs of one launch node from one run to the next. Thread-safe.
//
// Holding a variable's buffer makes its next writer copy it, so an input that keeps changing is let
// go. It is then updated in place, where no change can be seen, and so it is tried again only after
// ever longer rests.
class RetainedInputs {
 public:
  RetainedInputs(int inputs, std::shared_ptr<WeightShelf> shelf, Device& device)
      : shelf_(std::move(shelf)), device_(device), slots_(inputs) {}

  // Sets values[i], on the device, for each input that counts as stable in this run.
  absl::Status Bind(std::span<const CallerArray> inputs, const Retainer& retainer,
                    std::span<Tensor> values);

 private:
  static constexpr int64_t kFirstRest = 256;

  struct Slot {
    // Whether the input is still worth holding.
    bool Observe(const CallerArray& input);

    std::shared_ptr<const HeldWeight> held;
    std::optional<StabilityTracker> tracker{std::in_place};
    uint64_t changes = 0;
    int64_t resting = 0;  // For so many more runs.
    int64_t next_rest = kFirstRest;
  };

  const std::shared_ptr<WeightShelf> shelf_;
  Device& device_;
  std::mutex mutex_;
  std::vector<Slot> slots_;
};

}  // namespace frit
