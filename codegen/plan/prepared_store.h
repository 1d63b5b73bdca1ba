#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/plan/bound_plan.h"

namespace frit {

// A preparation's result. Holding its sources keeps their contents, and their addresses, as they
// were.
struct PreparedValue {
  std::shared_ptr<const BoundPlan> recipe;
  std::vector<Tensor> sources;
  Tensor value;
};

// Keeps prepared values from one run to the next.
class PreparedKeeper {
 public:
  virtual void Release(const absl::flat_hash_set<const Buffer*>& sources) = 0;

 protected:
  ~PreparedKeeper() = default;
};

// Remembers, for as long as somebody uses them, how to prepare values and what that gave.
class PreparedStore {
 public:
  // By the text of a preparation's function. Null if there is none.
  std::shared_ptr<const BoundPlan> FindRecipe(const Device& device, const std::string& text);
  // Returns the one to use, which is another's if that came first.
  std::shared_ptr<const BoundPlan> AddRecipe(const Device& device, const std::string& text,
                                             std::shared_ptr<const BoundPlan> recipe);

  // Runs the recipe, unless its result for these very buffers is at hand. The sources may be on
  // the host.
  absl::StatusOr<std::shared_ptr<const PreparedValue>> Prepare(
      Device& device, const std::shared_ptr<const BoundPlan>& recipe, std::vector<Tensor> sources);

  // A constant in the device's memory, where all plans share one copy.
  absl::StatusOr<std::shared_ptr<const PreparedValue>> Upload(Device& device,
                                                              const Tensor& constant);

  // ReleaseSources reaches the keepers that are registered.
  void Register(PreparedKeeper& keeper);
  void Unregister(PreparedKeeper& keeper);

 private:
  friend void ReleaseSources(PreparedStore& store, std::span<const RefPtr<Buffer>> sources);
  friend std::shared_ptr<PreparedStore> ListenTo(const PreparedStore& store,
                                                 PreparedListener listener);

  // A map that forgets values once nobody else holds them.
  template <typename Key, typename T>
  class WeakMap {
   public:
    std::shared_ptr<const T> Find(const Key& key) {
      const std::scoped_lock lock(mutex_);
      const auto found = entries_.find(key);
      return found == entries_.end() ? nullptr : found->second.lock();
    }
    std::shared_ptr<const T> Add(const Key& key, std::shared_ptr<const T> value) {
      const std::scoped_lock lock(mutex_);
      if (entries_.size() >= sweep_at_) {
        absl::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
        sweep_at_ = (2 * entries_.size()) + 64;
      }
      std::weak_ptr<const T>& entry = entries_[key];
      if (std::shared_ptr<const T> earlier = entry.lock()) return earlier;
      entry = value;
      return value;
    }

   private:
    std::mutex mutex_;
    absl::flat_hash_map<Key, std::weak_ptr<const T>> entries_;
    size_t sweep_at_ = 0;
  };

  struct Contents {
    WeakMap<std::pair<const Device*, std::string>, BoundPlan> recipes;
    // By the addresses of the recipe, or for an upload the device, and of each source's buffer.
    WeakMap<std::vector<const void*>, PreparedValue> values;
    std::mutex keepers_mutex;
    absl::flat_hash_set<PreparedKeeper*> keepers;
  };

  std::shared_ptr<const PreparedValue> HandOut(std::shared_ptr<const PreparedValue> value) const;

  std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
  PreparedListener listener_;
};

}  // namespace frit
