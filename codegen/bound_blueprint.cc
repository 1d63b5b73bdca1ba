#include "codegen/bound_blueprint.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_map.h"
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

}  // namespace

absl::StatusOr<std::vector<BoundBlueprint>> BoundBlueprint::BindAll(
    std::vector<Blueprint> blueprints, const Backend& backend, const CompileOptions& options,
    PreparedStore& store) {
  // The main plans come first, then one for each recipe that the store lacks.
  std::vector<Plan> plans;
  plans.reserve(blueprints.size());
  for (Blueprint& blueprint : blueprints) plans.push_back(std::move(blueprint.main));
  absl::flat_hash_map<std::string, std::shared_ptr<const BoundPlan>> recipes;
  std::vector<const std::string*> missing;
  for (Blueprint& blueprint : blueprints) {
    for (Blueprint::Recipe& recipe : blueprint.recipes) {
      const auto [entry, is_new] =
          recipes.try_emplace(recipe.text, store.FindRecipe(backend.device(), recipe.text));
      if (!is_new || entry->second != nullptr) continue;
      missing.push_back(&recipe.text);
      plans.push_back(std::move(recipe.plan));
    }
  }
  FRIT_ASSIGN_OR_RETURN(
      const auto bound,
      BoundPlan::BindAll(std::move(plans), backend,
                         options.kernels ? options.kernels : CompileEach(backend, options.dump),
                         store));
  for (size_t i = 0; i < missing.size(); ++i) {
    recipes[*missing[i]] =
        store.AddRecipe(backend.device(), *missing[i], bound[blueprints.size() + i]);
  }

  std::vector<BoundBlueprint> all(blueprints.size());
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].main = bound[i];
    for (Blueprint::PrepareStep& step : blueprints[i].prepare_steps) {
      all[i].steps.push_back(
          {recipes.at(blueprints[i].recipes[step.recipe].text), std::move(step.sources)});
    }
  }
  return all;
}

int64_t BoundBlueprint::byte_size() const {
  const Plan& plan = main->plan();
  size_t bytes = sizeof(Plan) + (steps.size() * sizeof(PreparedValue));
  for (const Kernel& kernel : plan.kernels) bytes += kernel.nodes.size() * sizeof(KernelNode);
  for (const Wave& wave : plan.waves) {
    for (const PlanStep& step : wave) {
      bytes += sizeof(PlanStep) + (step.buffers.size() * sizeof(BufferRef)) +
               (step.parameters.size() * sizeof(int64_t));
    }
  }
  // Constants that the graph holds too would stay alive anyway.
  for (const Tensor& constant : plan.constants) {
    bytes += std::min<int64_t>(constant.byte_size(), 4096);
  }
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<std::shared_ptr<const Preparer::Prepared>> Preparer::For(
    std::span<const Tensor* const> arguments) {
  std::shared_ptr<const Prepared> latest;
  {
    const std::scoped_lock lock(latest_mutex_);
    latest = latest_;
  }
  const auto is_same = [&](const auto& argument) {
    return arguments[argument.first]->buffer().get() == argument.second;
  };
  if (latest != nullptr && std::ranges::all_of(latest->arguments, is_same)) return latest;
  return Prepare(arguments);
}

void Preparer::Release(const absl::flat_hash_set<const Buffer*>& sources) {
  const auto is_released = [&](const auto& argument) { return sources.contains(argument.second); };
  const std::scoped_lock lock(latest_mutex_);
  if (latest_ == nullptr || std::ranges::none_of(latest_->arguments, is_released)) return;

  auto rest = std::make_shared<Prepared>(latest_->arguments, latest_->holders);
  for (auto& argument : rest->arguments) {
    if (is_released(argument)) argument.second = nullptr;  // No run can match it now.
  }
  std::erase_if(rest->holders, [&](const auto& holder) {
    return std::ranges::any_of(holder->sources, [&](const Tensor& source) {
      return sources.contains(source.buffer().get());
    });
  });
  latest_ = std::move(rest);
}

absl::StatusOr<std::shared_ptr<const Preparer::Prepared>> Preparer::Prepare(
    std::span<const Tensor* const> arguments) {
  // Threads that arrive together prepare once: the later ones find the values in the store.
  const std::scoped_lock preparing(prepare_mutex_);
  auto prepared = std::make_shared<Prepared>();
  for (const BoundBlueprint::PrepareStep& step : steps_) {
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

}  // namespace frit
