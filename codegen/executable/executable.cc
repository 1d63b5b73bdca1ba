#include "codegen/executable/executable.h"

#include <algorithm>
#include <ranges>
#include <type_traits>

#include "absl/container/inlined_vector.h"
#include "runtime/base/cancellation.h"
#include "runtime/base/status.h"
#include "runtime/device/device_memory.h"
#include "runtime/program/interpreter.h"

namespace frit {

// With these, a launch of most programs allocates nothing but its results.
template <typename T>
using OnStack = absl::InlinedVector<T, std::is_pointer_v<T> ? 128 : 16>;

// What the interpreter needs for one run on a device.
class Executable::Host : public DeviceMemory {
 public:
  Host(const Executable& executable, const StepObserver* observer, const Cancellation* cancellation)
      : DeviceMemory(&executable.device_),
        executable_(executable),
        observer_(observer),
        cancellation_(cancellation) {}

  Buffer* Constant(int number) const {
    return executable_.constants_[number]->value.buffer().get();
  }
  Buffer* Weight(int step) const { return weights->values[step]->value.buffer().get(); }

  // Its address, which is valid for as long as the host.
  absl::StatusOr<void*> MakeArena(int64_t bytes) {
    if (bytes == 0) return nullptr;
    FRIT_ASSIGN_OR_RETURN(arena_, executable_.device_.AllocateScratch(bytes));
    return arena_->data();
  }

  Status TakeOutput(int plan, size_t output, RefPtr<Buffer>& buffer) {
    if (const int result = homes.empty() ? -1 : executable_.written_results_[plan][output];
        result >= 0 && homes[result]) {
      buffer = std::move(homes[result]);
      return absl::OkStatus();
    }
    return Take(executable_.program_.script.plans[plan].outputs[output].bytes, buffer);
  }

  Status RunOnSlots(int plan, std::span<void* const> slots, bool may_stop) {
    unpolled_cycles_ += executable_.cycles_[plan];
    return executable_.runner_->Run(plan, slots, observer_, may_stop ? cancellation_ : nullptr);
  }

  // Reading the clock would take longer than a small turn does.
  Status CheckCancellation() {
    constexpr int64_t kCyclesPerTurn = 1000;
    constexpr int64_t kCyclesBetweenPolls = 32 * kCyclesPerTurn;
    unpolled_cycles_ += kCyclesPerTurn;
    if (unpolled_cycles_ < kCyclesBetweenPolls) return absl::OkStatus();
    unpolled_cycles_ = 0;
    return CheckNotCancelled(cancellation_);
  }

  std::shared_ptr<const Weights> weights;
  // See RunInto.
  std::span<Tensor> given_up;
  std::span<RefPtr<Buffer>> homes;

 private:
  const Executable& executable_;
  const StepObserver* observer_;
  const Cancellation* cancellation_;
  RefPtr<Buffer> arena_;
  int64_t unpolled_cycles_ = 0;
};

absl::StatusOr<std::unique_ptr<Executable>> Executable::Create(Program program, MachineCode code,
                                                               const Backend& backend,
                                                               PreparedStore& store,
                                                               Listener listener) {
  std::unique_ptr<Executable> executable(
      new Executable(std::move(program), backend.device(), store, std::move(listener)));
  const Program& own = executable->program_;
  std::vector<int> read;  // The constants that are needed as they are.
  for (const Plan& plan : own.script.plans) {
    read.insert(read.end(), plan.constants.begin(), plan.constants.end());
  }
  for (const PrepareStep& step : own.script.loop_steps) {
    for (const auto [source, constant] : step.sources) {
      if (source < 0) read.push_back(constant);
    }
  }
  for (const int constant : read) {
    FRIT_ASSIGN_OR_RETURN(executable->constants_[constant],
                          store.Upload(backend.device(), own.constants[constant]));
  }
  FRIT_ASSIGN_OR_RETURN(executable->runner_, backend.MakeRunner(own, std::move(code)));
  return executable;
}

Executable::Executable(Program program, Device& device, PreparedStore& store, Listener listener)
    : program_(std::move(program)),
      device_(device),
      store_(store),
      listener_(std::move(listener)),
      constants_(program_.constants.size()) {
  for (const Plan& plan : program_.script.plans) {
    int64_t& cycles = cycles_.emplace_back();
    for (const Wave& wave : plan.waves) {
      for (const PlanStep& step : wave) cycles += step.work.cycles;
    }
  }
  FindWriters();
  if (!program_.script.weight_steps.empty()) store_.Register(*this);
}

void Executable::FindWriters() {
  const Script& script = program_.script;
  for (const Plan& plan : script.plans) written_results_.emplace_back(plan.outputs.size(), -1);
  absl::flat_hash_map<int, int> result_in;  // By register.
  for (int i = 0; i < std::ssize(script.results); ++i) result_in.emplace(script.results[i], i);
  for (const Command& command : std::views::reverse(script.commands)) {
    if (command.repeats) continue;
    for (size_t i = 0; command.op == Command::Op::kMove && i < command.outputs.size(); ++i) {
      if (const auto result = result_in.find(command.outputs[i]); result != result_in.end()) {
        result_in.emplace(command.inputs[i].source, int{result->second});
      }
    }
    if (command.op != Command::Op::kRun) continue;
    const int plan = script.blocks[command.block].plan;
    for (size_t i = 0; i < command.outputs.size(); ++i) {
      const int output = script.plans[plan].results[i] - script.plans[plan].first_output_slot();
      const auto result = result_in.find(command.outputs[i]);
      if (output >= 0 && result != result_in.end()) written_results_[plan][output] = result->second;
    }
  }
}

Executable::~Executable() {
  if (!program_.script.weight_steps.empty()) store_.Unregister(*this);
}

absl::Status Executable::Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                             const StepObserver* observer, const Cancellation* cancellation) {
  Host host(*this, observer, cancellation);
  return RunOn(arguments, results, host);
}

absl::Status Executable::RunInto(std::span<Tensor> arguments, std::span<RefPtr<Buffer>> homes,
                                 std::span<Tensor> results, const Cancellation* cancellation) {
  OnStack<const Tensor*> pointers;
  for (const Tensor& argument : arguments) pointers.push_back(&argument);
  Host host(*this, nullptr, cancellation);
  host.given_up = arguments;
  host.homes = homes;
  return RunOn(pointers, results, host);
}

inline absl::Status Executable::RunOn(std::span<const Tensor* const> arguments,
                                      std::span<Tensor> results, Host& host) {
  const Script& script = program_.script;
  if (!script.weight_steps.empty()) {
    FRIT_ASSIGN_OR_RETURN(host.weights, WeightsFor(arguments));
  }
  const bool is_one_block = script.commands.size() == 1 && script.blocks.size() == 1;
  return is_one_block ? RunOneBlock(arguments, results, host) : Interpret(arguments, results, host);
}

// Straight-line code needs no registers. Flattened, as calls would be a tenth of a small launch.
[[gnu::flatten]] absl::Status Executable::RunOneBlock(std::span<const Tensor* const> arguments,
                                                      std::span<Tensor> results, Host& host) {
  const Script& script = program_.script;
  const Block& block = script.blocks[0];
  SlotBinder<Host, OnStack> slots(script, host);
  for (const Tensor* argument : arguments) slots.Add(argument->buffer().get());
  for (const Block::Prepared& prepared : block.prepared) slots.Add(host.Weight(prepared.step));
  FRIT_ASSIGN_OR_RETURN(void* const arena, host.MakeArena(script.arena_bytes));
  FRIT_RETURN_IF_ERROR(slots.Run(block.plan, arena, /*is_final=*/true, [&](int parameter) {
    return arguments[parameter]->IsExclusive();
  }));
  for (size_t i = 0; i < results.size(); ++i) {
    const Program::ResultType& type = program_.result_types[i];
    results[i] = Tensor(type.dtype, type.shape, slots.Take(script.plans[block.plan].results[i]));
  }
  return absl::OkStatus();
}

absl::Status Executable::Interpret(std::span<const Tensor* const> arguments,
                                   std::span<Tensor> results, Host& host) {
  const Script& script = program_.script;
  FRIT_ASSIGN_OR_RETURN(void* const arena, host.MakeArena(script.arena_bytes));
  ScriptInterpreter<Host> interpreter(script, host);
  for (int i = 0; i < script.argument_count; ++i) interpreter[i].buffer = arguments[i]->buffer();
  for (int i = 0; i < std::ssize(host.given_up); ++i) {
    // The final block counts on the caller's reference, and overwrites in spite of it.
    if (script.commands.empty() ||
        std::ranges::count(script.commands.back().inputs, i, &Command::Input::source) == 0) {
      host.given_up[i] = Tensor();
    }
  }
  FRIT_RETURN_IF_ERROR(interpreter.Run(arena));
  for (size_t i = 0; i < results.size(); ++i) {
    auto [dtype, shape] = program_.result_types[i];
    const int result = script.results[i];
    if (!shape.empty() && shape[0] < 0) shape[0] = interpreter.RowsOf(result);
    results[i] = Tensor(dtype, std::move(shape), interpreter[result].buffer);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Executable::Weights>> Executable::WeightsFor(
    std::span<const Tensor* const> arguments) {
  std::shared_ptr<const Weights> latest;
  {
    const std::scoped_lock lock(latest_mutex_);
    latest = latest_;
  }
  const auto is_same = [&](const auto& argument) {
    return arguments[argument.first]->buffer().get() == argument.second;
  };
  if (latest != nullptr && std::ranges::all_of(latest->arguments, is_same)) return latest;
  return PrepareWeights(arguments);
}

absl::StatusOr<std::shared_ptr<const Executable::Weights>> Executable::PrepareWeights(
    std::span<const Tensor* const> arguments) {
  // Threads that arrive together prepare once: the later ones find the values in the store.
  const std::scoped_lock preparing(prepare_mutex_);
  auto weights = std::make_shared<Weights>();
  for (const PrepareStep& step : program_.script.weight_steps) {
    std::vector<Tensor> sources;
    for (const auto [source, constant] : step.sources) {
      sources.push_back(source < 0 ? program_.constants[constant] : *arguments[source]);
      if (source >= 0) weights->arguments.emplace_back(source, sources.back().buffer().get());
    }
    const auto make = [&](std::span<const Tensor> on_device) {
      return RunRecipe(step.plan, on_device);
    };
    FRIT_ASSIGN_OR_RETURN(
        weights->values.emplace_back(),
        store_.Prepare(device_, program_.recipes[step.plan], std::move(sources), make));
    if (listener_) listener_(weights->values.back());
  }
  const std::scoped_lock lock(latest_mutex_);
  latest_ = weights;
  return latest_;
}

absl::StatusOr<Tensor> Executable::RunRecipe(int plan, std::span<const Tensor> sources) {
  const Plan& recipe = program_.script.plans[plan];
  Host host(*this, nullptr, nullptr);
  SlotBinder<Host> slots(program_.script, host);
  for (const Tensor& source : sources) slots.Add(source.buffer().get());
  FRIT_ASSIGN_OR_RETURN(void* const arena, host.MakeArena(recipe.arena_bytes));
  FRIT_RETURN_IF_ERROR(slots.Run(plan, arena, /*is_final=*/false, [](int) { return false; }));
  const RefPtr<Buffer> value = slots.Take(recipe.results[0]);
  return Tensor(DType::kUInt8, {value->size()}, value);
}

void Executable::Release(const absl::flat_hash_set<const Buffer*>& sources) {
  const auto is_released = [&](const auto& argument) { return sources.contains(argument.second); };
  const std::scoped_lock lock(latest_mutex_);
  if (latest_ == nullptr || std::ranges::none_of(latest_->arguments, is_released)) return;
  auto rest = std::make_shared<Weights>(*latest_);
  for (auto& argument : rest->arguments) {
    if (is_released(argument)) argument.second = nullptr;  // No run can match it now.
  }
  std::erase_if(rest->values, [&](const PreparedRef& value) {
    return std::ranges::any_of(value->sources, [&](const Tensor& source) {
      return sources.contains(source.buffer().get());
    });
  });
  latest_ = std::move(rest);
}

}  // namespace frit
