#include "codegen/from_tensorflow/lowering/evaluator_kernel.h"

#include <mutex>
#include <optional>
#include <vector>

#include "codegen/evaluator/evaluator.h"
#include "codegen/from_tensorflow/lowering/lowering.h"
#include "codegen/from_tensorflow/lowering/opaque_elements.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/ops/op_def.h"
#include "runtime/resources/variable.h"

namespace frit::ops {
namespace {

bool IsVariable(InputUse use) { return use >= InputUse::kReadsVariable; }

// The inputs of one run. Where an input is a handle, it holds the variable, and gives its value.
class Arguments {
 public:
  Arguments(std::span<const InputUse> uses, std::span<const Tensor> inputs)
      : uses_(uses), inputs_(inputs) {}

  absl::Status AcquireVariables() {
    absl::InlinedVector<VariableTransaction::Access, 4> accesses;
    for (int i = 0; i < size(); ++i) {
      if (!IsVariable(uses_[i])) continue;
      FRIT_ASSIGN_OR_RETURN(RefPtr<Variable> variable, VariableFromHandle(inputs_[i]));
      accesses.push_back({variable.get(), uses_[i] != InputUse::kReadsVariable});
      variables_.push_back({i, std::move(variable)});
    }
    if (accesses.empty()) return absl::OkStatus();
    return transaction_.emplace(accesses).MoveToHost();
  }

  int size() const { return static_cast<int>(inputs_.size()); }
  const Tensor& value(int i) const {
    return IsVariable(uses_[i]) ? transaction_->value(AccessOf(i)) : inputs_[i];
  }
  DType dtype(int i) const {
    return IsVariable(uses_[i]) ? variables_[AccessOf(i)].variable->dtype() : inputs_[i].dtype();
  }
  absl::Status Assign(int i, Tensor value) {
    return transaction_->Assign(AccessOf(i), std::move(value));
  }

  absl::InlinedVector<ArgumentView, 4> Views() const {
    absl::InlinedVector<ArgumentView, 4> views(size());
    for (int i = 0; i < size(); ++i) {
      views[i].value = &value(i);
      if (uses_[i] == InputUse::kConstant) views[i].kind = ArgumentSpec::Kind::kConstant;
      if (!IsVariable(uses_[i])) continue;
      views[i] = {ArgumentSpec::Kind::kVariable,
                  /*stable=*/false,
                  AliasOf(i),
                  &value(i),
                  dtype(i),
                  &variables_[AccessOf(i)].variable->name()};
    }
    return views;
  }

 private:
  struct HeldVariable {
    int input;
    RefPtr<Variable> variable;
  };

  int AccessOf(int input) const {
    return std::ranges::find(variables_, input, &HeldVariable::input) - variables_.begin();
  }
  int AliasOf(int input) const {
    const int first = variables_[transaction_->first_alias(AccessOf(input))].input;
    return first == input ? -1 : first;
  }

  std::span<const InputUse> uses_;
  std::span<const Tensor> inputs_;
  absl::InlinedVector<HeldVariable, 4> variables_;
  std::optional<VariableTransaction> transaction_;
};

class EvaluatorKernel final : public OpKernel {
 public:
  EvaluatorKernel(const Node& node, ThreadPool* pool) : node_(node), pool_(pool) {
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      uses_.push_back(node.def->InputArg(node, i).use);
    }
  }

  absl::Status Compute(KernelContext& context) override {
    Arguments arguments(uses_, context.inputs);
    FRIT_RETURN_IF_ERROR(arguments.AcquireVariables());
    FRIT_ASSIGN_OR_RETURN(const auto lowered, LowerFor(arguments.Views()));

    OpaqueElements opaque(node_.def->lowering->compares_elements);
    absl::InlinedVector<Tensor, 4> parameters;
    for (const int i : lowered->boundary.parameter_arguments) {
      const Tensor& value = arguments.value(i);
      FRIT_ASSIGN_OR_RETURN(parameters.emplace_back(),
                            IsPlain(value.dtype()) ? AsIrTensor(value) : opaque.Number(value));
    }
    FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                          Evaluate(lowered->module.function, parameters, pool_));

    auto result = results.begin();
    const auto take_result = [&](DType dtype) -> absl::StatusOr<Tensor> {
      if (IsPlain(dtype)) return FromIrTensor(std::move(*result++), dtype);
      return opaque.LookUp(*result++, dtype);
    };
    for (size_t i = 0; i < context.outputs.size(); ++i) {
      FRIT_ASSIGN_OR_RETURN(context.outputs[i], take_result(node_.output_types[i]));
    }
    for (const int i : lowered->boundary.updated_arguments) {
      FRIT_ASSIGN_OR_RETURN(Tensor value, take_result(arguments.dtype(i)));
      FRIT_RETURN_IF_ERROR(arguments.Assign(i, std::move(value)));
    }
    return absl::OkStatus();
  }

  bool IsCheap() const override { return node_.def->lowering->cheap; }

 private:
  absl::StatusOr<std::shared_ptr<const Lowered>> LowerFor(std::span<const ArgumentView> arguments) {
    constexpr size_t kMostRecent = 8;
    std::unique_lock lock(mutex_);
    for (const auto& [signature, lowered] : recent_) {
      if (Matches(signature, arguments)) return lowered;
    }
    lock.unlock();
    FRIT_ASSIGN_OR_RETURN(Signature signature, MakeSignature(arguments));
    FRIT_ASSIGN_OR_RETURN(Lowered lowered, LowerAlone(node_, signature));
    lock.lock();
    if (recent_.size() == kMostRecent) recent_.erase(recent_.begin());
    return recent_.emplace_back(std::move(signature), std::make_shared<Lowered>(std::move(lowered)))
        .second;
  }

  const Node& node_;
  ThreadPool* pool_;
  std::vector<InputUse> uses_;
  std::mutex mutex_;
  std::vector<std::pair<Signature, std::shared_ptr<const Lowered>>> recent_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OpKernel>> MakeEvaluatorKernel(
    const Node& node, const KernelEnvironment& environment) {
  ThreadPool* pool = environment.host == nullptr ? nullptr : &environment.host->pool();
  return std::make_unique<EvaluatorKernel>(node, pool);
}

}  // namespace frit::ops
