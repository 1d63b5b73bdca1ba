#include "jit/launch/complex_boundary.h"

#include <algorithm>

#include "codegen/lowering/lower_graph.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

class ComplexBoundary final : public Executable {
 public:
  ComplexBoundary(std::unique_ptr<Executable> inner, std::vector<DType> result_types)
      : inner_(std::move(inner)), result_types_(std::move(result_types)) {}

  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                   const StepObserver* observer, const Cancellation* cancellation) override {
    // The other arguments are not copied, so that they can still be updated in place.
    std::vector<const Tensor*> parameters(arguments.begin(), arguments.end());
    std::vector<Tensor> pairs(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (IsComplex(arguments[i]->dtype())) parameters[i] = &(pairs[i] = AsIrTensor(*arguments[i]));
    }
    FRIT_RETURN_IF_ERROR(inner_->Run(parameters, results, observer, cancellation));
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = FromIrTensor(std::move(results[i]), result_types_[i]);
    }
    return absl::OkStatus();
  }

  int64_t byte_size() const override { return inner_->byte_size(); }

 private:
  std::unique_ptr<Executable> inner_;
  std::vector<DType> result_types_;
};

}  // namespace

std::unique_ptr<Executable> WithComplexBoundary(std::unique_ptr<Executable> executable,
                                                const std::vector<DType>& parameter_types,
                                                std::vector<DType> result_types) {
  if (std::ranges::none_of(parameter_types, IsComplex) &&
      std::ranges::none_of(result_types, IsComplex)) {
    return executable;
  }
  return std::make_unique<ComplexBoundary>(std::move(executable), std::move(result_types));
}

}  // namespace frit
