#include "jit/engine/product_survey.h"

#include <algorithm>
#include <cmath>

#include "codegen/analysis/patterns.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/quantize.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

absl::StatusOr<double> ErrorOfQuantizing(const ir::Instruction& product, int side,
                                         std::span<const Tensor> operands, const Tensor& exact,
                                         const Quantization& quantization, ThreadPool& pool) {
  ir::Function alone;
  const std::array parameters = {Parameter(alone, product.operand(0).type, side == 0),
                                 Parameter(alone, product.operand(1).type, side == 1)};
  alone.SetOrigin(product.origin);
  alone.AddResult(CloneWith(alone, product, parameters).get());
  Quantize(alone, quantization);
  FRIT_ASSIGN_OR_RETURN(const std::vector<Tensor> results, Evaluate(alone, operands, &pool));
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < exact.size(); ++i) {
    const double wanted = exact.elements<float>()[i];
    const double difference = results[0].elements<float>()[i] - wanted;
    if (!std::isfinite(difference)) continue;
    error += difference * difference;
    norm += wanted * wanted;
  }
  return norm > 0 ? std::sqrt(error / norm) : 0;
}

}  // namespace

absl::Status ProductSurvey::Watch(const ir::Function& function, std::span<const Tensor> arguments,
                                  ThreadPool& pool) {
  const std::vector<bool> stable = FindStableValues(function);
  const std::scoped_lock lock(mutex_);
  absl::Status status;
  const auto witness = [&](const ir::Instruction& op, std::span<const Tensor> operands,
                           const Tensor& result) {
    const std::optional<int> side = SideOfWeights(op, stable);
    if (!side || op.origin == nullptr) return;
    const auto [entry, is_new] = layers_.try_emplace(op.origin->node);
    Layer& layer = entry->second;
    for (const float x : operands[1 - *side].elements<float>()) {
      if (std::isfinite(x))
        layer.range = {std::min(layer.range.least, x), std::max(layer.range.most, x)};
    }
    if (!is_new) return;
    const std::optional<int64_t> bytes = QuantizedBytes(op, *side, quantization_);
    layer.float_bytes = operands[*side].byte_size();
    layer.bytes = bytes.value_or(layer.float_bytes);
    if (!bytes) return;
    const absl::StatusOr<double> error =
        ErrorOfQuantizing(op, *side, operands, result, quantization_, pool);
    status.Update(error.status());
    layer.error = error.value_or(0);
  };
  // A failed check is the launch's to report.
  const absl::Status ran = Evaluate(function, arguments, &pool, witness).status();
  return ran.ok() || IsFailedCheck(ran) ? status : ran;
}

std::map<std::string, ProductSurvey::Layer> ProductSurvey::layers() const {
  const std::scoped_lock lock(mutex_);
  return layers_;
}

}  // namespace frit
