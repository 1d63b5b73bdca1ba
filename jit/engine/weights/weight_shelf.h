#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/executable/executable.h"
#include "jit/engine/weights/caller_memory.h"
#include "runtime/device/device.h"

namespace frit {

// Memory of the caller's that Frit has retained, so that its address stands for its contents. If
// somebody may overwrite it, there is also a copy, to compute on and to compare with. Thread-safe.
class HeldWeight {
 public:
  // What to compute on. Null unless the input is this weight, unchanged and still held.
  RefPtr<Buffer> BufferFor(const CallerArray& input) const;

 private:
  friend class WeightShelf;

  bool IsAbandoned() const;
  // Lets go of the caller's memory, and returns the buffer that prepared values know.
  RefPtr<Buffer> Retire();

  mutable std::mutex mutex_;
  RefPtr<RetainedBuffer> memory_;
  RefPtr<Buffer> copy_;
  RefPtr<Buffer> on_device_;  // One of those, or a copy on the accelerator.
};

// Gives all launches one buffer for the same memory, because prepared values are keyed by buffer:
// functions that share weights then share their packed forms. Thread-safe.
class WeightShelf : public std::enable_shared_from_this<WeightShelf> {
 public:
  // The weight lasts while somebody holds the result, and at most until its owner abandons it.
  absl::StatusOr<std::shared_ptr<const HeldWeight>> Hold(int input, const CallerArray& array,
                                                         const Retainer& retainer, Device& device);

  // Frees the weights that have ended, with all that was prepared from them. A function that is
  // never called again, or a shape that never comes again, would otherwise keep its version.
  void Sweep(PreparedStore& prepared);

 private:
  using Key = std::pair<const void*, int64_t>;

  void Retire(HeldWeight& weight);

  std::mutex mutex_;
  absl::flat_hash_map<Key, std::weak_ptr<HeldWeight>> held_;
  std::vector<RefPtr<Buffer>> retired_;  // Since the last sweep.
};

}  // namespace frit
