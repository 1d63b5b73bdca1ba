#pragma once

#include <cstddef>

#include "runtime/program/ref_ptr.h"
#include "runtime/program/script.h"
#include "runtime/program/try.h"

namespace frit {

// Finds memory for a plan's slots, and runs it. See ScriptInterpreter for `Host`.
template <typename Host>
class SlotBinder {
 public:
  using Buffer = typename Host::Buffer;
  using Status = typename Host::Status;

  SlotBinder(const Script& script, Host& host) : script_(script), host_(host) {}

  // Lets go of the last run's outputs.
  void Clear() {
    buffers_.clear();
    outputs_.clear();
  }

  void AddParameter(Buffer* buffer) { buffers_.push_back(buffer); }
  const Buffer& parameter(int index) const { return *buffers_[index]; }

  // `may_overwrite(parameter)` says whether that one's memory can be an output's. After a plan that
  // `is_final` the caller sees such a parameter, so that run is not stopped half way.
  template <typename Predicate>
  Status Run(int number, void* arena, bool is_final, const Predicate& may_overwrite) {
    const Plan& plan = script_.plans[number];
    for (const int constant : plan.constants) buffers_.push_back(host_.Constant(constant));
    bool may_stop = true;
    for (size_t i = 0; i < plan.outputs.size(); ++i) {
      const int parameter = plan.outputs[i].may_overwrite;
      if (parameter >= 0 && may_overwrite(parameter)) {
        outputs_.emplace_back(buffers_[parameter]);
        may_stop = !is_final;
      } else {
        FRIT_TRY(host_.TakeOutput(number, i, outputs_.emplace_back()));
      }
      buffers_.push_back(outputs_.back().get());
    }
    addresses_.resize(buffers_.size() + 1);
    for (size_t slot = 0; slot < buffers_.size(); ++slot) addresses_[slot] = buffers_[slot]->data();
    addresses_.back() = arena;
    return host_.RunOnSlots(number, addresses_, may_stop);
  }

  RefPtr<Buffer> operator[](int slot) const { return RefPtr<Buffer>(buffers_[slot]); }

 private:
  const Script& script_;
  Host& host_;
  typename Host::template Scratch<Buffer*> buffers_;  // By slot.
  typename Host::template Scratch<void*> addresses_;
  typename Host::template Scratch<RefPtr<Buffer>> outputs_;
};

}  // namespace frit
