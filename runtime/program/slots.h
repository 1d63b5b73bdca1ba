#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "runtime/program/ref_ptr.h"
#include "runtime/program/script.h"
#include "runtime/program/try.h"

namespace frit {

// Finds memory for a plan's slots, and runs it. See ScriptInterpreter for `Host`.
template <typename Host, template <typename...> class Vector = std::vector>
class SlotBinder {
 public:
  using Buffer = typename Host::Buffer;
  using Status = typename Host::Status;

  SlotBinder(const Script& script, Host& host) : script_(script), host_(host) {}

  // Lets go of the last run's outputs.
  void Clear() {
    buffers_.clear();
    addresses_.clear();
    outputs_.clear();
  }

  [[gnu::always_inline]] void Add(Buffer* buffer) {
    buffers_.push_back(buffer);
    addresses_.push_back(buffer->data());
  }

  const Buffer& parameter(int index) const { return *buffers_[index]; }

  // Once the parameters are added. `may_overwrite(parameter)` says whether that one's memory can be
  // an output's. After a plan that `is_final` the caller sees such a parameter, so that run is not
  // stopped half way.
  template <typename Predicate>
  Status Run(int number, void* arena, bool is_final, const Predicate& may_overwrite) {
    const Plan& plan = script_.plans[number];
    for (const int constant : plan.constants) Add(host_.Constant(constant));
    bool may_stop = true;
    for (size_t i = 0; i < plan.outputs.size(); ++i) {
      const int parameter = plan.outputs[i].may_overwrite;
      if (parameter >= 0 && may_overwrite(parameter)) {
        outputs_.emplace_back(buffers_[parameter]);
        may_stop = !is_final;
      } else {
        FRIT_TRY(host_.TakeOutput(number, i, outputs_.emplace_back()));
      }
      Add(outputs_.back().get());
    }
    addresses_.push_back(arena);
    return host_.RunOnSlots(number, addresses_, may_stop);
  }

  // Hands an output over the first time, as counting references takes much of a small loop's turn.
  RefPtr<Buffer> Take(int slot) {
    const auto output = slot - (std::ssize(buffers_) - std::ssize(outputs_));
    if (output >= 0 && outputs_[output]) return std::move(outputs_[output]);
    return RefPtr<Buffer>(buffers_[slot]);
  }

 private:
  const Script& script_;
  Host& host_;
  Vector<Buffer*> buffers_;  // By slot.
  Vector<void*> addresses_;
  Vector<RefPtr<Buffer>> outputs_;
};

}  // namespace frit
