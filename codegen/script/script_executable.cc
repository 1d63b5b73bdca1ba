#include "codegen/script/script_executable.h"

#include <algorithm>
#include <span>
#include <utility>

#include "codegen/bound_blueprint.h"
#include "codegen/script/interpreter.h"
#include "codegen/script/memory.h"
#include "runtime/base/status.h"
#include "runtime/exec/run_context.h"

namespace frit {
namespace {

using PlanRef = std::shared_ptr<const BoundPlan>;
using ConstantRef = std::shared_ptr<const PreparedValue>;

// What the interpreter needs for one run on a device.
class DeviceHost : public ScriptMemory {
 public:
  using Linked = LinkedScript<PlanRef, ConstantRef>;

  DeviceHost(Device& device, const Linked& linked, std::span<const Tensor> weights,
             const StepObserver* observer, const Cancellation* cancellation)
      : ScriptMemory(device), weights_(weights), observer_(observer), cancellation_(cancellation) {
    if (!linked.commands.empty() && linked.commands.back().op == Command::Op::kRun) {
      final_plan_ = linked.blocks[linked.commands.back().block].plan.get();
    }
  }

  static const Plan& LayoutOf(const PlanRef& plan) { return plan->plan(); }
  static Buffer* Constant(const PlanRef& plan, size_t index) { return plan->constant(index).get(); }
  static Buffer* Constant(const ConstantRef& constant) { return constant->value.buffer().get(); }
  Buffer* Weight(size_t step) const { return weights_[step].buffer().get(); }

  Status TakeOutput(const Plan::Output& output, RefPtr<Buffer>& buffer) {
    return Take(output.type.byte_size(), buffer);
  }
  Status RunOnSlots(const PlanRef& plan, std::span<void* const> slots) {
    unpolled_cycles_ += plan->cycles();
    const auto may_overwrite = [](const Plan::Output& output) { return output.may_overwrite >= 0; };
    const bool writes_variables =
        plan.get() == final_plan_ && std::ranges::any_of(plan->plan().outputs, may_overwrite);
    return plan->RunOnSlots(slots, observer_, writes_variables ? nullptr : cancellation_);
  }

  // Reading the clock would take longer than a small turn does.
  Status CheckCancellation() {
    constexpr int64_t kCyclesPerTurn = 1000;
    constexpr int64_t kCyclesBetweenPolls = 32 * kCyclesPerTurn;
    unpolled_cycles_ += kCyclesPerTurn;
    if (cancellation_ == nullptr || unpolled_cycles_ < kCyclesBetweenPolls) return absl::OkStatus();
    unpolled_cycles_ = 0;
    return cancellation_->Check();
  }

 private:
  const std::span<const Tensor> weights_;
  const StepObserver* observer_;
  const Cancellation* cancellation_;
  const BoundPlan* final_plan_ = nullptr;  // Only it may overwrite arguments.
  int64_t unpolled_cycles_ = 0;
};

class ScriptExecutable final : public Executable {
 public:
  ScriptExecutable(Device& device, DeviceHost::Linked linked, std::vector<Script::Result> results,
                   int64_t byte_size, std::vector<BoundBlueprint::PrepareStep> weight_steps,
                   std::shared_ptr<PreparedStore> store)
      : device_(device),
        linked_(std::move(linked)),
        results_(std::move(results)),
        byte_size_(byte_size),
        preparer_(device, std::move(weight_steps), std::move(store)) {}

  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                   const StepObserver* observer, const Cancellation* cancellation) override {
    FRIT_ASSIGN_OR_RETURN(const auto weights, preparer_.For(arguments));
    DeviceHost host(device_, linked_, weights->values, observer, cancellation);
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Buffer> arena, device_.AllocateScratch(linked_.arena_bytes));
    ScriptInterpreter<DeviceHost> interpreter(linked_, host, static_cast<int>(arguments.size()));
    for (int i = 0; i < std::ssize(arguments); ++i) interpreter[i].buffer = arguments[i]->buffer();
    FRIT_RETURN_IF_ERROR(interpreter.Run(arena->data()));
    for (size_t i = 0; i < results.size(); ++i) {
      const auto& [source, type] = results_[i];
      Shape shape = type.shape;
      if (!shape.empty() && shape[0] < 0) shape[0] = interpreter[source].rows;
      results[i] = Tensor(type.dtype, std::move(shape), interpreter[source].buffer);
    }
    return absl::OkStatus();
  }

  int64_t byte_size() const override { return byte_size_; }

 private:
  Device& device_;
  const DeviceHost::Linked linked_;
  const std::vector<Script::Result> results_;
  const int64_t byte_size_;
  Preparer preparer_;
};

class ScriptLinker {
 public:
  ScriptLinker(Script script, Device& device, std::shared_ptr<PreparedStore> store)
      : script_(std::move(script)), device_(device), store_(std::move(store)) {}

  absl::StatusOr<std::unique_ptr<Executable>> Link(std::vector<BoundBlueprint> blocks) && {
    linked_.blocks.resize(blocks.size());
    int64_t byte_size = std::ssize(script_.commands) * int64_t{sizeof(Command)};
    for (const Command& command : script_.commands) {
      if (command.op != Command::Op::kRun) continue;
      BoundBlueprint& bound = blocks[command.block];
      byte_size += bound.byte_size();
      Linked::Block& block = linked_.blocks[command.block];
      block.plan = bound.main;
      MakeRoomFor(*block.plan);
      for (BoundBlueprint::PrepareStep& step : bound.steps) {
        FRIT_ASSIGN_OR_RETURN(block.prepared.emplace_back(), AddStep(std::move(step), command));
      }
    }
    linked_.register_count = script_.register_count;
    linked_.commands = std::move(script_.commands);
    return std::make_unique<ScriptExecutable>(device_, std::move(linked_),
                                              std::move(script_.results), byte_size,
                                              std::move(weight_steps_), std::move(store_));
  }

 private:
  using Linked = DeviceHost::Linked;

  void MakeRoomFor(const BoundPlan& bound) {
    linked_.arena_bytes = std::max(linked_.arena_bytes, bound.plan().arena_bytes);
  }

  absl::StatusOr<Linked::Prepared> AddStep(BoundBlueprint::PrepareStep step,
                                           const Command& command) {
    if (LocateSources(script_, command, step.sources)) {
      weight_steps_.push_back(std::move(step));
      return Linked::Prepared{true, weight_steps_.size() - 1};
    }
    MakeRoomFor(*step.recipe);
    Linked::Step& loop_step = linked_.loop_steps.emplace_back(Linked::Step{std::move(step.recipe)});
    for (const Preparation::Source& source : step.sources) {
      loop_step.sources.push_back({source.parameter});
      if (source.parameter >= 0) continue;
      FRIT_ASSIGN_OR_RETURN(loop_step.sources.back().constant,
                            store_->Upload(device_, source.constant));
    }
    return Linked::Prepared{false, linked_.loop_steps.size() - 1};
  }

  Script script_;
  Linked linked_;
  Device& device_;
  std::shared_ptr<PreparedStore> store_;
  std::vector<BoundBlueprint::PrepareStep> weight_steps_;
};

}  // namespace

bool LocateSources(const Script& script, const Command& command,
                   std::span<Preparation::Source> sources) {
  bool are_weights = true;
  for (Preparation::Source& source : sources) {
    if (source.parameter < 0) continue;
    source.parameter = command.inputs[source.parameter].source;
    are_weights &= std::ranges::binary_search(script.stable_arguments, source.parameter);
  }
  return are_weights;
}

absl::StatusOr<std::unique_ptr<Executable>> BindScript(Script script, std::vector<Blueprint> blocks,
                                                       const Backend& backend,
                                                       const CompileOptions& options) {
  std::shared_ptr<PreparedStore> store = options.prepared ? options.prepared : MakePreparedStore();
  FRIT_ASSIGN_OR_RETURN(std::vector<BoundBlueprint> bound,
                        BoundBlueprint::BindAll(std::move(blocks), backend, options, *store));
  return ScriptLinker(std::move(script), backend.device(), std::move(store)).Link(std::move(bound));
}

}  // namespace frit
