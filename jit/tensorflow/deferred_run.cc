#include "jit/tensorflow/deferred_run.h"

#include <chrono>
#include <utility>

#include "jit/api/failure.h"

namespace frit::plugin {
namespace {

using Clock = std::chrono::steady_clock;

// How long TensorFlow goes without a chance to stop the step.
constexpr std::chrono::duration<double> kLongestDeafness = std::chrono::milliseconds(25);
// Beside a run this long, starting a thread costs about one part in a hundred.
constexpr std::chrono::milliseconds kLongRun(12);
constexpr int kWaryRuns = 8;

}  // namespace

Owned<TF_Tensor> DeferredRun::Start(std::shared_ptr<KeptLaunch> kept,
                                    std::unique_ptr<LaunchInputs> inputs) {
  inputs->Unlock();
  auto* run = new DeferredRun(std::move(kept), std::move(inputs));
  Owned<TF_Tensor> ticket(tf.NewTensor(
      FRIT_UINT8, nullptr, 0, run, 1,
      [](void* data, size_t /*length*/, void* /*argument*/) {
        delete static_cast<DeferredRun*>(data);
      },
      nullptr));
  run->Begin();
  return ticket;
}

DeferredRun& DeferredRun::Of(const TF_Tensor* ticket) {
  return *static_cast<DeferredRun*>(tf.TensorData(ticket));
}

// The future's destructor then waits for the thread.
DeferredRun::~DeferredRun() {
  if (stop_ && long_run_.valid()) stop_->Request();
}

void DeferredRun::Begin() {
  bool has_declined = false;
  if (kept_->wariness <= 0) {
    std::optional<Tensors> outputs;
    const auto failure = Attempt(
        [&] { outputs = kept_->launch.RunCompiled(*inputs_, nullptr, kLongestDeafness.count()); });
    if (outputs) {
      outputs_ = *std::move(outputs);
      inputs_.reset();
      return;
    }
    if (failure && failure->code != FRIT_DEADLINE_EXCEEDED) throw Failure(*failure);
    has_declined = !failure;
  }
  stop_.emplace();
  long_run_ = std::async(std::launch::async, &DeferredRun::RunApart, this, has_declined);
}

Tensors DeferredRun::RunApart(bool has_declined) {
  const std::unique_ptr<LaunchInputs> inputs = std::move(inputs_);
  Stop* stop = stop_ ? &*stop_ : nullptr;
  if (has_declined) return kept_->launch.RunFallback(*inputs, stop);

  const Clock::time_point start = Clock::now();
  Tensors outputs = kept_->launch.Run(*inputs, stop);
  kept_->wariness = Clock::now() - start > kLongRun ? kWaryRuns : kept_->wariness - 1;
  return outputs;
}

bool DeferredRun::Await() const {
  return long_run_.valid() && long_run_.wait_for(kLongestDeafness) != std::future_status::ready;
}

Tensors DeferredRun::Finish() { return long_run_.valid() ? long_run_.get() : std::move(outputs_); }

}  // namespace frit::plugin
