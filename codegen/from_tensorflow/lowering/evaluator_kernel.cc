#include "codegen/from_tensorflow/lowering/evaluator_kernel.h"

#include <mutex>
#include <optional>
#include <string>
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

  // All that the lowered function depends on.
  Dims Signature() const {
    Dims signature;
    for (int i = 0; i < size(); ++i) {
      const Tensor& tensor = value(i);
      if (IsVariable(uses_[i])) {
        signature.insert(signature.end(), {AliasOf(i), static_cast<int>(dtype(i)), tensor.valid()});
      }
      signature.push_back(tensor.rank());
      signature.insert(signature.end(), tensor.shape().begin(), tensor.shape().end());
      if (uses_[i] != InputUse::kConstant) continue;
      for (int64_t k = 0; k < tensor.size(); ++k) {
        signature.push_back(IsFloat(tensor.dtype()) ? std::bit_cast<int64_t>(tensor.DoubleAt(k))
                                                    : tensor.IntegerAt(k));
      }
    }
    return signature;
  }

  absl::StatusOr<ArgumentSpec> Describe(int i) const {
    ArgumentSpec spec{.type = {dtype(i), value(i).shape()}};
    if (uses_[i] == InputUse::kConstant) {
      spec.kind = ArgumentSpec::Kind::kConstant;
      // The function outlives this run, and a fed buffer may not.
      FRIT_ASSIGN_OR_RETURN(spec.constant, value(i).Clone());
    } else if (IsVariable(uses_[i])) {
      spec.kind = ArgumentSpec::Kind::kVariable;
      spec.variable_name = variables_[AccessOf(i)].variable->name();
      spec.initialized = value(i).valid();
      spec.alias_of = AliasOf(i);
    }
    return spec;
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

// The functions of a node's last few signatures.
class RecentFunctions {
 public:
  std::shared_ptr<const Lowered> Find(const Dims& signature) const {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.signature == signature) return entry.lowered;
    }
    return nullptr;
  }

  void Insert(Dims signature, std::shared_ptr<const Lowered> lowered) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() == kCapacity) entries_.erase(entries_.begin());
    entries_.push_back({std::move(signature), std::move(lowered)});
  }

 private:
  static constexpr size_t kCapacity = 8;

  struct Entry {
    Dims signature;
    std::shared_ptr<const Lowered> lowered;
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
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
    FRIT_ASSIGN_OR_RETURN(const auto lowered, LowerFor(arguments));

    OpaqueElements opaque(node_.def->lowering->compares_elements);
    absl::InlinedVector<Tensor, 4> parameters;
    for (const int i : lowered->parameter_arguments) {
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
    for (const int i : lowered->updated_arguments) {
      FRIT_ASSIGN_OR_RETURN(Tensor value, take_result(arguments.dtype(i)));
      FRIT_RETURN_IF_ERROR(arguments.Assign(i, std::move(value)));
    }
    return absl::OkStatus();
  }

  bool IsCheap() const override { return node_.def->lowering->cheap; }

 private:
  absl::StatusOr<std::shared_ptr<const Lowered>> LowerFor(const Arguments& arguments) {
    Dims signature = arguments.Signature();
    if (auto found = recent_.Find(signature)) return found;
    std::vector<ArgumentSpec> specs(arguments.size());
    for (int i = 0; i < arguments.size(); ++i) {
      FRIT_ASSIGN_OR_RETURN(specs[i], arguments.Describe(i));
    }
    FRIT_ASSIGN_OR_RETURN(Lowered lowered, LowerAlone(node_, specs));
    auto shared = std::make_shared<const Lowered>(std::move(lowered));
    recent_.Insert(std::move(signature), shared);
    return shared;
  }

  const Node& node_;
  ThreadPool* pool_;
  std::vector<InputUse> uses_;
  RecentFunctions recent_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OpKernel>> MakeEvaluatorKernel(
    const Node& node, const KernelEnvironment& environment) {
  ThreadPool* pool = environment.host == nullptr ? nullptr : &environment.host->pool();
  return std::make_unique<EvaluatorKernel>(node, pool);
}

}  // namespace frit::ops
