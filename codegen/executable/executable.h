#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "codegen/executable/backend.h"
#include "codegen/executable/prepared_store.h"

namespace frit {

// A program with its machine code, on a device. Thread-safe.
//
// A run allocates nothing once its loops are warm, but for lists that outgrow their buffers. What
// is prepared from weights is kept between runs, and what is prepared from other values that a loop
// does not change, until those do.
class Executable final : private PreparedKeeper {
 public:
  // Hears of each value that the executable takes from its store.
  using Listener = std::function<void(const PreparedRef& value)>;

  // `backend` and `store` must outlive the result. `listener` may be empty.
  static absl::StatusOr<std::unique_ptr<Executable>> Create(Program program, MachineCode code,
                                                            const Backend& backend,
                                                            PreparedStore& store,
                                                            Listener listener = {});
  ~Executable();
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  // Takes a tensor on the device for each parameter, and sets each result. An argument among the
  // module's updates is overwritten, and becomes that result, if the plan allows and it
  // IsExclusive(). After an error, no argument has changed. A failed check gives its code and
  // origin; only the evaluator fills in the details of its message. `cancellation` is asked between
  // turns and kernels, except in a plan that overwrites an argument.
  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                   const StepObserver* observer = nullptr,
                   const Cancellation* cancellation = nullptr);

  // Run, for a caller that gives up the arguments that are IsExclusive(), even if it fails. A loop
  // then overwrites them too. `homes` is empty, or has for each result null or memory of its size
  // that nothing else uses. The result is written there, or the value is that a loop makes it from.
  // So a result may also end in another's home, or in none.
  absl::Status RunInto(std::span<Tensor> arguments, std::span<RefPtr<Buffer>> homes,
                       std::span<Tensor> results, const Cancellation* cancellation = nullptr);

 private:
  class Host;

  // The results of the weight steps, for some arguments.
  struct Weights {
    std::vector<std::pair<int, const Buffer*>> arguments;
    std::vector<PreparedRef> values;  // By step.
  };

  Executable(Program program, Device& device, PreparedStore& store, Listener listener);

  absl::StatusOr<std::shared_ptr<const Weights>> WeightsFor(
      std::span<const Tensor* const> arguments);
  absl::StatusOr<std::shared_ptr<const Weights>> PrepareWeights(
      std::span<const Tensor* const> arguments);
  absl::StatusOr<Tensor> RunRecipe(int plan, std::span<const Tensor> sources);
  // The values of other sources stay, for the next run to find in the store.
  void Release(const absl::flat_hash_set<const Buffer*>& sources) override;

  void FindWriters();
  absl::Status RunOn(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                     Host& host);
  absl::Status RunOneBlock(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                           Host& host);
  absl::Status Interpret(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                         Host& host);

  const Program program_;
  Device& device_;
  PreparedStore& store_;
  const Listener listener_;
  std::unique_ptr<PlanRunner> runner_;
  std::vector<PreparedRef> constants_;  // Null for those that only weight steps read.
  std::vector<int64_t> cycles_;         // By plan: an estimate, for one core.
  // By plan and output, the result that it is or becomes, or -1.
  std::vector<std::vector<int>> written_results_;

  std::mutex prepare_mutex_;
  std::mutex latest_mutex_;
  std::shared_ptr<const Weights> latest_;
};

}  // namespace frit
