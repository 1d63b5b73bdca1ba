#include "codegen/executable.h"

#include <algorithm>
#include <mutex>

#include "codegen/blueprint.h"
#include "codegen/plan/prepared_store.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

KernelProvider CompileEach(const Backend& backend, const DumpSink& dump) {
  using Code = std::vector<std::shared_ptr<const LoadedKernel>>;
  return [&](std::span<const Kernel* const> kernels) -> absl::StatusOr<Code> {
    Code loaded;
    for (const Kernel* kernel : kernels) {
      FRIT_ASSIGN_OR_RETURN(const std::string code, backend.Compile(*kernel, dump));
      FRIT_ASSIGN_OR_RETURN(loaded.emplace_back(), backend.Load(code));
    }
    return loaded;
  };
}

class PlannedExecutable final : public Executable {
 public:
  struct PrepareStep {
    std::shared_ptr<const BoundPlan> recipe;
    std::vector<Preparation::Source> sources;
  };

  PlannedExecutable(Device& device, std::shared_ptr<const BoundPlan> main,
                    std::vector<PrepareStep> steps, std::shared_ptr<PreparedStore> store)
      : device_(device),
        main_(std::move(main)),
        steps_(std::move(steps)),
        store_(std::move(store)) {}

  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                   const StepObserver* observer) override {
    if (steps_.empty()) return main_->Run(arguments, {}, results, observer);
    std::shared_ptr<const Prepared> prepared = Latest();
    if (prepared == nullptr || !prepared->IsFor(arguments)) {
      FRIT_ASSIGN_OR_RETURN(prepared, Prepare(arguments));
    }
    return main_->Run(arguments, prepared->values, results, observer);
  }

  int64_t byte_size() const override {
    const Plan& plan = main_->plan();
    size_t bytes = sizeof(*this) + (steps_.size() * sizeof(PreparedValue));
    for (const Kernel& kernel : plan.kernels) bytes += kernel.nodes.size() * sizeof(KernelNode);
    for (const Wave& wave : plan.waves) {
      for (const PlanStep& step : wave) {
        bytes += sizeof(PlanStep) + (step.buffers.size() * sizeof(BufferRef)) +
                 (step.parameters.size() * sizeof(int64_t));
      }
    }
    // Constants that the graph holds too would stay alive anyway.
    for (const Tensor& constant : plan.constants)
      bytes += std::min<int64_t>(constant.byte_size(), 4096);
    return static_cast<int64_t>(bytes);
  }

 private:
  // The results of all the prepare steps, for one set of weights.
  struct Prepared {
    std::vector<std::pair<int, const Buffer*>> arguments;
    std::vector<std::shared_ptr<const PreparedValue>> holders;
    std::vector<Tensor> values;

    bool IsFor(std::span<const Tensor* const> given) const {
      return std::ranges::all_of(arguments, [&](const auto& argument) {
        return given[argument.first]->buffer().get() == argument.second;
      });
    }
  };

  std::shared_ptr<const Prepared> Latest() {
    const std::scoped_lock lock(latest_mutex_);
    return latest_;
  }

  absl::StatusOr<std::shared_ptr<const Prepared>> Prepare(
      std::span<const Tensor* const> arguments) {
    // Threads that arrive together prepare once: the later ones find the values in the store.
    const std::scoped_lock preparing(prepare_mutex_);
    auto prepared = std::make_shared<Prepared>();
    for (const PrepareStep& step : steps_) {
      std::vector<Tensor> sources;
      for (const Preparation::Source& source : step.sources) {
        sources.push_back(source.parameter < 0 ? source.constant : *arguments[source.parameter]);
        if (source.parameter < 0) continue;
        prepared->arguments.emplace_back(source.parameter, sources.back().buffer().get());
      }
      FRIT_ASSIGN_OR_RETURN(prepared->holders.emplace_back(),
                            store_->Prepare(device_, step.recipe, std::move(sources)));
      prepared->values.push_back(prepared->holders.back()->value);
    }
    const std::scoped_lock lock(latest_mutex_);
    latest_ = prepared;
    return latest_;
  }

  Device& device_;
  std::shared_ptr<const BoundPlan> main_;
  std::vector<PrepareStep> steps_;
  std::shared_ptr<PreparedStore> store_;
  std::mutex prepare_mutex_;
  std::mutex latest_mutex_;
  std::shared_ptr<const Prepared> latest_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Executable::Compile(ir::Function function,
                                                                const Backend& backend,
                                                                const CompileOptions& options) {
  FRIT_ASSIGN_OR_RETURN(Blueprint blueprint, MakeBlueprint(std::move(function), backend.target(),
                                                           options.updates, options.dump));
  return Bind(std::move(blueprint), backend, options);
}

absl::StatusOr<std::unique_ptr<Executable>> Executable::Bind(Blueprint blueprint,
                                                             const Backend& backend,
                                                             const CompileOptions& options) {
  Device& device = backend.device();
  const std::shared_ptr<PreparedStore> store =
      options.prepared ? options.prepared : MakePreparedStore();

  // The main plan comes first, then one for each recipe that the store lacks.
  std::vector<Plan> plans;
  plans.push_back(std::move(blueprint.main));
  std::vector<std::shared_ptr<const BoundPlan>> recipes;
  for (Blueprint::Recipe& recipe : blueprint.recipes) {
    recipes.push_back(store->FindRecipe(device, recipe.text));
    if (recipes.back() == nullptr) plans.push_back(std::move(recipe.plan));
  }
  FRIT_ASSIGN_OR_RETURN(
      const auto bound,
      BoundPlan::BindAll(std::move(plans), backend,
                         options.kernels ? options.kernels : CompileEach(backend, options.dump),
                         *store));
  for (size_t i = 0, next = 1; i < recipes.size(); ++i) {
    if (recipes[i] == nullptr) {
      recipes[i] = store->AddRecipe(device, blueprint.recipes[i].text, bound[next++]);
    }
  }

  std::vector<PlannedExecutable::PrepareStep> steps;
  steps.reserve(blueprint.prepare_steps.size());
  for (Blueprint::PrepareStep& step : blueprint.prepare_steps) {
    steps.push_back({recipes[step.recipe], std::move(step.sources)});
  }
  return std::make_unique<PlannedExecutable>(device, bound.front(), std::move(steps), store);
}

}  // namespace frit
