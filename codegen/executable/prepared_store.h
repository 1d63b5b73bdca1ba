#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "runtime/device/device.h"

namespace frit {

// The result of a prepare step. Holding its sources keeps their contents, and their addresses, as
// they were.
struct PreparedValue {
  std::vector<Tensor> sources;
  Tensor value;
};

using PreparedRef = std::shared_ptr<const PreparedValue>;

// Keeps prepared values from one run to the next.
class PreparedKeeper {
 public:
  virtual void Release(const absl::flat_hash_set<const Buffer*>& sources) = 0;

 protected:
  ~PreparedKeeper() = default;
};

// The values, such as packed weights, that executables share. It remembers each for as long as
// some executable uses it. Thread-safe.
class PreparedStore {
 public:
  // Calls `make` with the sources on the device, unless what `recipe` makes of these very buffers
  // is at hand.
  absl::StatusOr<PreparedRef> Prepare(
      Device& device, const std::string& recipe, std::vector<Tensor> sources,
      absl::FunctionRef<absl::StatusOr<Tensor>(std::span<const Tensor>)> make);
  // A constant in the device's memory, where all programs share one copy.
  absl::StatusOr<PreparedRef> Upload(Device& device, const Tensor& constant);

  void Register(PreparedKeeper& keeper);
  void Unregister(PreparedKeeper& keeper);
  // Makes every keeper that is registered let go of these buffers, and of what was made from them.
  void Release(std::span<const RefPtr<Buffer>> sources);

 private:
  using Key = std::tuple<const Device*, std::string, std::vector<const Buffer*>>;

  std::mutex values_mutex_;
  absl::flat_hash_map<Key, std::weak_ptr<const PreparedValue>> values_;
  size_t sweep_at_ = 0;  // The size at which to forget those that have expired.
  std::mutex keepers_mutex_;
  absl::flat_hash_set<PreparedKeeper*> keepers_;
};

}  // namespace frit
