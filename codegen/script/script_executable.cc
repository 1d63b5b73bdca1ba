#include "codegen/script/script_executable.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/functional/function_ref.h"
#include "codegen/bound_blueprint.h"
#include "codegen/script/registers.h"
#include "runtime/base/status.h"
#include "runtime/exec/run_context.h"

namespace frit {
namespace {

using Op = Command::Op;

// A prepare step of which some source is no weight, so that each run has to do it for itself.
struct LoopStep {
  struct Source {
    int source = -1;  // A register, or negative for a constant.
    std::shared_ptr<const PreparedValue> constant;
  };
  std::shared_ptr<const BoundPlan> recipe;
  std::vector<Source> sources;
};

struct LinkedScript {
  struct Block {
    // Where each of the plan's further parameters is: among the loop steps or the weights' steps.
    struct Prepared {
      bool is_of_weights = false;
      size_t step = 0;
    };
    std::shared_ptr<const BoundPlan> plan;
    std::vector<Prepared> prepared;
  };

  Script script;
  std::vector<Block> blocks;
  std::vector<LoopStep> loop_steps;
  int64_t arena_bytes = 0;  // Plans run one at a time, so they share an arena.
};

class ScriptRun {
 public:
  ScriptRun(const LinkedScript& linked, Device& device, std::span<const Tensor> weights,
            const StepObserver* observer)
      : linked_(linked),
        weights_(weights),
        observer_(observer),
        memory_(device),
        registers_(linked.script.register_count, memory_),
        remembered_(linked.loop_steps.size()) {}

  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                   const Cancellation* cancellation) {
    argument_count_ = static_cast<int>(arguments.size());
    for (int i = 0; i < argument_count_; ++i) registers_[i].buffer = arguments[i]->buffer();
    FRIT_ASSIGN_OR_RETURN(arena_, memory_.Take(linked_.arena_bytes));
    const std::vector<Command>& commands = linked_.script.commands;
    for (int position = 0; position < std::ssize(commands);) {
      const Command& command = commands[position++];
      for (const int expired : command.expired) registers_.Clear(expired, command.repeats);
      if (command.op == Op::kRun) {
        FRIT_RETURN_IF_ERROR(RunBlock(command, /*is_final=*/position == std::ssize(commands)));
      } else if (command.op == Op::kMove) {
        registers_.Move(command);
      } else if (command.op == Op::kSelect) {
        FRIT_ASSIGN_OR_RETURN(position, registers_.Select(command));
      } else if (command.op == Op::kJump) {
        if (cancellation != nullptr) FRIT_RETURN_IF_ERROR(cancellation->Check());
        position = command.targets[0];
      } else {
        FRIT_RETURN_IF_ERROR(registers_.ApplyToList(command));
      }
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const auto& [source, type] = linked_.script.results[i];
      Shape shape = type.shape;
      if (!shape.empty() && shape[0] < 0) shape[0] = registers_[source].rows;
      results[i] = Tensor(type.dtype, std::move(shape), registers_[source].buffer);
    }
    return absl::OkStatus();
  }

 private:
  // A loop step's result. Holding its sources keeps their contents as they were.
  struct Remembered {
    std::vector<RefPtr<Buffer>> sources;
    RefPtr<Buffer> value;
  };

  absl::Status RunBlock(const Command& command, bool is_final) {
    const LinkedScript::Block& block = linked_.blocks[command.block];
    if (is_final) remembered_.assign(remembered_.size(), {});
    for (const auto& [is_of_weights, step] : block.prepared) {
      if (!is_of_weights)
        FRIT_RETURN_IF_ERROR(Refresh(linked_.loop_steps[step], remembered_[step]));
    }
    buffers_.clear();
    for (const Command::Input& input : command.inputs) {
      buffers_.push_back(registers_[input.source].buffer.get());
    }
    for (const auto& [is_of_weights, step] : block.prepared) {
      buffers_.push_back((is_of_weights ? weights_[step].buffer() : remembered_[step].value).get());
    }
    FRIT_RETURN_IF_ERROR(RunPlan(*block.plan, [&](int parameter) {
      const auto [source, is_last] = command.inputs[parameter];
      // The caller's own reference keeps an argument alive, and until now kept it from changing.
      if (is_final && is_last && source < argument_count_) registers_.Clear(source, false);
      return is_last && buffers_[parameter]->IsUnique() && !buffers_[parameter]->IsBorrowed();
    }));
    registers_.ClearLastUses(command);
    for (size_t i = 0; i < results_.size(); ++i) {
      registers_[command.outputs[i]].buffer = std::move(results_[i]);
    }
    return absl::OkStatus();
  }

  absl::Status Refresh(const LoopStep& step, Remembered& remembered) {
    bool is_current = static_cast<bool>(remembered.value);
    remembered.sources.resize(step.sources.size());
    buffers_.clear();
    for (size_t i = 0; i < step.sources.size(); ++i) {
      const auto& [source, constant] = step.sources[i];
      const RefPtr<Buffer>& buffer =
          source < 0 ? constant->value.buffer() : registers_[source].buffer;
      buffers_.push_back(buffer.get());
      if (buffer == remembered.sources[i]) continue;
      memory_.GiveBack(std::exchange(remembered.sources[i], buffer));
      is_current = false;
    }
    if (is_current) return absl::OkStatus();
    memory_.GiveBack(std::move(remembered.value));
    FRIT_RETURN_IF_ERROR(RunPlan(*step.recipe, [](int) { return false; }));
    remembered.value = std::move(results_[0]);
    return absl::OkStatus();
  }

  // Takes the parameters in `buffers_`, and sets `results_`.
  absl::Status RunPlan(const BoundPlan& bound, absl::FunctionRef<bool(int)> may_overwrite) {
    const Plan& plan = bound.plan();
    for (size_t i = 0; i < plan.constants.size(); ++i) buffers_.push_back(bound.constant(i).get());
    for (const Plan::Output& output : plan.outputs) {
      if (output.may_overwrite >= 0 && may_overwrite(output.may_overwrite)) {
        outputs_.emplace_back(buffers_[output.may_overwrite]);
      } else {
        FRIT_ASSIGN_OR_RETURN(outputs_.emplace_back(), memory_.Take(output.type.byte_size()));
      }
      buffers_.push_back(outputs_.back().get());
    }
    slots_.clear();
    for (const Buffer* buffer : buffers_) slots_.push_back(buffer->data());
    slots_.push_back(arena_->data());
    FRIT_RETURN_IF_ERROR(bound.RunOnSlots(slots_, observer_));
    results_.clear();
    for (const Plan::Result& result : plan.results) results_.emplace_back(buffers_[result.slot]);
    outputs_.clear();
    return absl::OkStatus();
  }

  const LinkedScript& linked_;
  const std::span<const Tensor> weights_;
  const StepObserver* observer_;
  ScriptMemory memory_;
  ScriptRegisters registers_;
  std::vector<Remembered> remembered_;  // By loop step.
  int argument_count_ = 0;
  RefPtr<Buffer> arena_;
  // Scratch, which keeps its capacity from one plan to the next.
  std::vector<Buffer*> buffers_;
  std::vector<void*> slots_;
  std::vector<RefPtr<Buffer>> outputs_;
  std::vector<RefPtr<Buffer>> results_;
};

class ScriptExecutable final : public Executable {
 public:
  ScriptExecutable(Device& device, LinkedScript linked, int64_t byte_size,
                   std::vector<BoundBlueprint::PrepareStep> weight_steps,
                   std::shared_ptr<PreparedStore> store)
      : device_(device),
        linked_(std::move(linked)),
        byte_size_(byte_size),
        preparer_(device, std::move(weight_steps), std::move(store)) {}

  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                   const StepObserver* observer, const Cancellation* cancellation) override {
    FRIT_ASSIGN_OR_RETURN(const auto weights, preparer_.For(arguments));
    return ScriptRun(linked_, device_, weights->values, observer)
        .Run(arguments, results, cancellation);
  }

  int64_t byte_size() const override { return byte_size_; }

 private:
  Device& device_;
  const LinkedScript linked_;
  const int64_t byte_size_;
  Preparer preparer_;
};

class ScriptLinker {
 public:
  ScriptLinker(Script script, Device& device, std::shared_ptr<PreparedStore> store)
      : linked_{std::move(script)}, device_(device), store_(std::move(store)) {}

  absl::StatusOr<std::unique_ptr<Executable>> Link(std::vector<BoundBlueprint> blocks) && {
    linked_.blocks.resize(blocks.size());
    int64_t byte_size = std::ssize(linked_.script.commands) * int64_t{sizeof(Command)};
    for (const Command& command : linked_.script.commands) {
      if (command.op != Op::kRun) continue;
      BoundBlueprint& bound = blocks[command.block];
      byte_size += bound.byte_size();
      LinkedScript::Block& block = linked_.blocks[command.block];
      block.plan = bound.main;
      MakeRoomFor(*block.plan);
      for (BoundBlueprint::PrepareStep& step : bound.steps) {
        FRIT_ASSIGN_OR_RETURN(block.prepared.emplace_back(), AddStep(std::move(step), command));
      }
    }
    return std::make_unique<ScriptExecutable>(device_, std::move(linked_), byte_size,
                                              std::move(weight_steps_), std::move(store_));
  }

 private:
  void MakeRoomFor(const BoundPlan& bound) {
    linked_.arena_bytes = std::max(linked_.arena_bytes, bound.plan().arena_bytes);
  }

  absl::StatusOr<LinkedScript::Block::Prepared> AddStep(BoundBlueprint::PrepareStep step,
                                                        const Command& command) {
    bool is_of_weights = true;
    for (Preparation::Source& source : step.sources) {
      if (source.parameter < 0) continue;
      source.parameter = command.inputs[source.parameter].source;
      is_of_weights &=
          std::ranges::binary_search(linked_.script.stable_arguments, source.parameter);
    }
    if (is_of_weights) {
      weight_steps_.push_back(std::move(step));
      return LinkedScript::Block::Prepared{true, weight_steps_.size() - 1};
    }
    MakeRoomFor(*step.recipe);
    LoopStep& loop_step = linked_.loop_steps.emplace_back(LoopStep{std::move(step.recipe)});
    for (const Preparation::Source& source : step.sources) {
      loop_step.sources.push_back({source.parameter});
      if (source.parameter >= 0) continue;
      FRIT_ASSIGN_OR_RETURN(loop_step.sources.back().constant,
                            store_->Upload(device_, source.constant));
    }
    return LinkedScript::Block::Prepared{false, linked_.loop_steps.size() - 1};
  }

  LinkedScript linked_;
  Device& device_;
  std::shared_ptr<PreparedStore> store_;
  std::vector<BoundBlueprint::PrepareStep> weight_steps_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> BindScript(Script script, std::vector<Blueprint> blocks,
                                                       const Backend& backend,
                                                       const CompileOptions& options) {
  std::shared_ptr<PreparedStore> store = options.prepared ? options.prepared : MakePreparedStore();
  FRIT_ASSIGN_OR_RETURN(std::vector<BoundBlueprint> bound,
                        BoundBlueprint::BindAll(std::move(blocks), backend, options, *store));
  return ScriptLinker(std::move(script), backend.device(), std::move(store)).Link(std::move(bound));
}

}  // namespace frit
