#pragma once

#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "runtime/program/registers.h"
#include "runtime/program/slots.h"

// Runs scripts, for launches and in ahead-of-time builds. Those carry this file, so it needs only
// the standard library.
namespace frit {

// `Host` is like DeviceMemory, and also has:
//
//   Constant(number), Weight(step)   buffers that outlive the run
//   TakeOutput(plan, output, buffer), RunOnSlots(plan, slots, may_stop), CheckCancellation()
template <typename Host>
class ScriptInterpreter {
 public:
  using Buffer = typename Host::Buffer;
  using Status = typename Host::Status;

  // Both must outlive it. Before each run, the caller puts the arguments in the first registers,
  // and keeps a reference of its own to each.
  ScriptInterpreter(const Script& script, Host& host)
      : script_(script),
        host_(host),
        registers_(script.register_count, host),
        remembered_(script.loop_steps.size()),
        slots_(script, host) {}

  auto& operator[](int number) { return registers_[number]; }
  int64_t RowsOf(int number) { return registers_.ListedAt(number).rows; }

  Status Run(void* arena) {
    using Op = Command::Op;
    const std::vector<Command>& commands = script_.commands;
    for (int position = 0; position < std::ssize(commands);) {
      const Command& command = commands[position++];
      for (const int expired : command.expired) registers_.Clear(expired, command.repeats);
      if (command.op == Op::kRun) {
        FRIT_TRY(RunBlock(command, /*is_final=*/position == std::ssize(commands), arena));
      } else if (command.op == Op::kMove) {
        registers_.Move(command);
      } else if (command.op == Op::kSelect) {
        FRIT_TRY(registers_.Select(command, position));
      } else if (command.op == Op::kJump) {
        FRIT_TRY(host_.CheckCancellation());
        position = command.targets[0];
      } else {
        FRIT_TRY(registers_.ApplyToList(command));
      }
    }
    return {};
  }

  // Does a prepare step on what the registers hold now.
  Status Prepare(const PrepareStep& step, void* arena, RefPtr<Buffer>& value) {
    for (const PrepareStep::Source& source : step.sources) slots_.Add(BufferOf(source));
    FRIT_TRY(slots_.Run(step.plan, arena, /*is_final=*/false, [](int) { return false; }));
    value = slots_.Take(script_.plans[step.plan].results[0]);
    slots_.Clear();
    return {};
  }

  // Lets go of every buffer, so that it can run again.
  void Reset() {
    registers_.ClearAll();
    ForgetLoopSteps();
    slots_.Clear();
    results_.clear();
  }

 private:
  // A loop step's result. Holding its sources keeps their contents as they were.
  struct Remembered {
    std::vector<RefPtr<Buffer>> sources;
    RefPtr<Buffer> value;
  };

  Buffer* BufferOf(const PrepareStep::Source& source) {
    return source.source < 0 ? host_.Constant(source.constant)
                             : registers_[source.source].buffer.get();
  }

  void ForgetLoopSteps() {
    for (Remembered& remembered : remembered_) {
      remembered.sources.clear();
      remembered.value = {};
    }
  }

  Status RunBlock(const Command& command, bool is_final, void* arena) {
    const Block& block = script_.blocks[command.block];
    if (is_final) ForgetLoopSteps();
    for (const auto& [is_of_weights, step] : block.prepared) {
      if (!is_of_weights) FRIT_TRY(Refresh(script_.loop_steps[step], arena, remembered_[step]));
    }
    for (const Command::Input& input : command.inputs) {
      slots_.Add(registers_[input.source].buffer.get());
    }
    for (const auto& [is_of_weights, step] : block.prepared) {
      slots_.Add(is_of_weights ? host_.Weight(step) : remembered_[step].value.get());
    }
    const auto may_overwrite = [&](int parameter) {
      const auto [source, is_last] = command.inputs[parameter];
      // The caller's own reference keeps an argument alive, and until now kept it from changing.
      if (is_final && is_last && source < script_.argument_count) registers_.Clear(source, false);
      const Buffer& old = slots_.parameter(parameter);
      return is_last && old.IsUnique() && !old.IsBorrowed();
    };
    FRIT_TRY(slots_.Run(block.plan, arena, is_final, may_overwrite));
    results_.clear();
    for (const int slot : script_.plans[block.plan].results) results_.push_back(slots_.Take(slot));
    slots_.Clear();
    registers_.ClearLastUses(command);
    for (size_t i = 0; i < results_.size(); ++i) {
      registers_[command.outputs[i]].buffer = std::move(results_[i]);
    }
    return {};
  }

  Status Refresh(const PrepareStep& step, void* arena, Remembered& remembered) {
    bool is_current = static_cast<bool>(remembered.value);
    remembered.sources.resize(step.sources.size());
    for (size_t i = 0; i < step.sources.size(); ++i) {
      Buffer* buffer = BufferOf(step.sources[i]);
      if (buffer == remembered.sources[i].get()) continue;
      host_.GiveBack(std::exchange(remembered.sources[i], RefPtr<Buffer>(buffer)));
      is_current = false;
    }
    if (is_current) return {};
    host_.GiveBack(std::move(remembered.value));
    return Prepare(step, arena, remembered.value);
  }

  const Script& script_;
  Host& host_;
  ScriptRegisters<Host> registers_;
  std::vector<Remembered> remembered_;  // By loop step.
  SlotBinder<Host> slots_;
  std::vector<RefPtr<Buffer>> results_;
};

}  // namespace frit
