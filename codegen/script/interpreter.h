#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "codegen/script/registers.h"

// Runs scripts, for launches and in ahead-of-time builds. Those carry this file, so it needs only
// the standard library.
namespace frit {

// A script with its plans, which its host refers to in its own way.
template <typename PlanRef, typename ConstantRef>
struct LinkedScript {
  struct Source {
    int source = -1;  // A register, or negative for the constant.
    ConstantRef constant = {};
  };
  // A prepare step.
  struct Step {
    PlanRef recipe = {};
    std::vector<Source> sources;
  };
  // Where one of a plan's further parameters is: among the loop steps or the host's weights.
  struct Prepared {
    bool is_of_weights = false;
    size_t step = 0;
  };
  struct Block {
    PlanRef plan = {};
    std::vector<Prepared> prepared;
  };

  int register_count = 0;
  std::vector<Command> commands;
  std::vector<Block> blocks;
  // Some source of each is no weight, so that each run has to do it for itself.
  std::vector<Step> loop_steps;
  int64_t arena_bytes = 0;  // Plans run one at a time, so they share an arena.
};

// `Host` is like ScriptMemory, and also has:
//
//   Linked                    its kind of LinkedScript
//   LayoutOf(plan)            `constants`, `outputs` and `results`, as in a Plan
//   Constant(plan, i), Constant(constant), Weight(step)    buffers that outlive the run
//   TakeOutput(output, buffer), RunOnSlots(plan, slots), CheckCancellation()
template <typename Host>
class ScriptInterpreter {
 public:
  using Buffer = typename Host::Buffer;
  using Status = typename Host::Status;
  using Linked = typename Host::Linked;

  // Both must outlive it. Before each run, the caller puts the arguments in the first registers,
  // and keeps a reference of its own to each.
  ScriptInterpreter(const Linked& linked, Host& host, int argument_count)
      : linked_(linked),
        host_(host),
        argument_count_(argument_count),
        registers_(linked.register_count, host),
        remembered_(linked.loop_steps.size()) {}

  auto& operator[](int number) { return registers_[number]; }

  Status Run(void* arena) {
    using Op = Command::Op;
    const std::vector<Command>& commands = linked_.commands;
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
  Status Prepare(const typename Linked::Step& step, void* arena, RefPtr<Buffer>& value) {
    buffers_.clear();
    for (const auto& source : step.sources) buffers_.push_back(BufferOf(source));
    FRIT_TRY(RunPlan(step.recipe, arena, [](int) { return false; }));
    value = std::move(results_[0]);
    return {};
  }

  // Lets go of every buffer, so that it can run again.
  void Reset() {
    registers_.ClearAll();
    ForgetLoopSteps();
    outputs_.clear();
    results_.clear();
  }

 private:
  // A loop step's result. Holding its sources keeps their contents as they were.
  struct Remembered {
    std::vector<RefPtr<Buffer>> sources;
    RefPtr<Buffer> value;
  };

  Buffer* BufferOf(const typename Linked::Source& source) {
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
    const auto& block = linked_.blocks[command.block];
    if (is_final) ForgetLoopSteps();
    for (const auto& [is_of_weights, step] : block.prepared) {
      if (!is_of_weights) FRIT_TRY(Refresh(linked_.loop_steps[step], arena, remembered_[step]));
    }
    buffers_.clear();
    for (const Command::Input& input : command.inputs) {
      buffers_.push_back(registers_[input.source].buffer.get());
    }
    for (const auto& [is_of_weights, step] : block.prepared) {
      buffers_.push_back(is_of_weights ? host_.Weight(step) : remembered_[step].value.get());
    }
    const auto may_overwrite = [&](int parameter) {
      const auto [source, is_last] = command.inputs[parameter];
      // The caller's own reference keeps an argument alive, and until now kept it from changing.
      if (is_final && is_last && source < argument_count_) registers_.Clear(source, false);
      return is_last && buffers_[parameter]->IsUnique() && !buffers_[parameter]->IsBorrowed();
    };
    FRIT_TRY(RunPlan(block.plan, arena, may_overwrite));
    registers_.ClearLastUses(command);
    for (size_t i = 0; i < results_.size(); ++i) {
      registers_[command.outputs[i]].buffer = std::move(results_[i]);
    }
    return {};
  }

  Status Refresh(const typename Linked::Step& step, void* arena, Remembered& remembered) {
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

  // Takes the parameters in `buffers_`, and sets `results_`.
  template <typename PlanRef, typename Predicate>
  Status RunPlan(const PlanRef& plan, void* arena, const Predicate& may_overwrite) {
    const auto& layout = host_.LayoutOf(plan);
    for (size_t i = 0; i < layout.constants.size(); ++i) {
      buffers_.push_back(host_.Constant(plan, i));
    }
    for (const auto& output : layout.outputs) {
      if (output.may_overwrite >= 0 && may_overwrite(output.may_overwrite)) {
        outputs_.emplace_back(buffers_[output.may_overwrite]);
      } else {
        FRIT_TRY(host_.TakeOutput(output, outputs_.emplace_back()));
      }
      buffers_.push_back(outputs_.back().get());
    }
    slots_.clear();
    for (const Buffer* buffer : buffers_) slots_.push_back(buffer->data());
    slots_.push_back(arena);
    FRIT_TRY(host_.RunOnSlots(plan, slots_));
    results_.clear();
    for (const auto& result : layout.results) results_.emplace_back(buffers_[result.slot]);
    outputs_.clear();
    return {};
  }

  const Linked& linked_;
  Host& host_;
  const int argument_count_;
  ScriptRegisters<Host> registers_;
  std::vector<Remembered> remembered_;  // By loop step.
  // Scratch, which keeps its capacity from one plan to the next.
  std::vector<Buffer*> buffers_;
  std::vector<void*> slots_;
  std::vector<RefPtr<Buffer>> outputs_;
  std::vector<RefPtr<Buffer>> results_;
};

}  // namespace frit
