#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "codegen/blueprint.h"
#include "codegen/plan/prepared_store.h"

namespace frit {

// A blueprint with its code, on a device.
struct BoundBlueprint {
  struct PrepareStep {
    std::shared_ptr<const BoundPlan> recipe;
    std::vector<Preparation::Source> sources;
  };

  // All at once, so that their kernels compile side by side. Uses `options.kernels` and its dump.
  static absl::StatusOr<std::vector<BoundBlueprint>> BindAll(std::vector<Blueprint> blueprints,
                                                             const Backend& backend,
                                                             const CompileOptions& options,
                                                             PreparedStore& store);

  // See Executable::byte_size.
  int64_t byte_size() const;

  std::shared_ptr<const BoundPlan> main;
  std::vector<PrepareStep> steps;
};

// Keeps the results of some prepare steps for the weights that it saw last. Thread-safe.
class Preparer final : public PreparedKeeper {
 public:
  struct Prepared {
    std::vector<std::pair<int, const Buffer*>> arguments;
    std::vector<std::shared_ptr<const PreparedValue>> holders;
    std::vector<Tensor> values;  // By step.
  };

  Preparer(Device& device, std::vector<BoundBlueprint::PrepareStep> steps,
           std::shared_ptr<PreparedStore> store)
      : device_(device), steps_(std::move(steps)), store_(std::move(store)) {
    if (!empty()) store_->Register(*this);
  }
  ~Preparer() {
    if (!empty()) store_->Unregister(*this);
  }
  Preparer(const Preparer&) = delete;
  Preparer& operator=(const Preparer&) = delete;

  bool empty() const { return steps_.empty(); }
  absl::StatusOr<std::shared_ptr<const Prepared>> For(std::span<const Tensor* const> arguments);

  // The values of other sources stay, for the next run to find in the store.
  void Release(const absl::flat_hash_set<const Buffer*>& sources) override;

 private:
  absl::StatusOr<std::shared_ptr<const Prepared>> Prepare(std::span<const Tensor* const> arguments);

  Device& device_;
  const std::vector<BoundBlueprint::PrepareStep> steps_;
  const std::shared_ptr<PreparedStore> store_;
  std::mutex prepare_mutex_;
  std::mutex latest_mutex_;
  std::shared_ptr<const Prepared> latest_;
};

}  // namespace frit
