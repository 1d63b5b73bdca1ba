#include "codegen/executable.h"

#include <utility>

#include "codegen/bound_blueprint.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

class PlannedExecutable final : public Executable {
 public:
  PlannedExecutable(Device& device, BoundBlueprint bound, std::shared_ptr<PreparedStore> store)
      : byte_size_(bound.byte_size()),
        main_(std::move(bound.main)),
        preparer_(device, std::move(bound.steps), std::move(store)) {}

  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                   const StepObserver* observer, const Cancellation* cancellation) override {
    if (preparer_.empty()) return main_->Run(arguments, {}, results, observer, cancellation);
    FRIT_ASSIGN_OR_RETURN(const auto prepared, preparer_.For(arguments));
    return main_->Run(arguments, prepared->values, results, observer, cancellation);
  }

  int64_t byte_size() const override { return byte_size_; }

 private:
  const int64_t byte_size_;
  const std::shared_ptr<const BoundPlan> main_;
  Preparer preparer_;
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
  std::shared_ptr<PreparedStore> store = options.prepared ? options.prepared : MakePreparedStore();
  std::vector<Blueprint> blueprints;
  blueprints.push_back(std::move(blueprint));
  FRIT_ASSIGN_OR_RETURN(std::vector<BoundBlueprint> bound,
                        BoundBlueprint::BindAll(std::move(blueprints), backend, options, *store));
  return std::make_unique<PlannedExecutable>(backend.device(), std::move(bound[0]),
                                             std::move(store));
}

}  // namespace frit
