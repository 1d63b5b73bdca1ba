#include "tests/support/codegen/rounding_noise.h"

#include <algorithm>
#include <cmath>

#include "codegen/evaluator/evaluator.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

std::vector<double> Doubles(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.DoubleAt(i);
  return values;
}

Opcode Combiner(const Instruction& op) {
  if (const auto* reduce = std::get_if<ReduceAttrs>(&op.attributes)) return reduce->combine;
  if (const auto* pool = std::get_if<ReduceWindowAttrs>(&op.attributes)) return pool->combine;
  if (const auto* scatter = std::get_if<ScatterAttrs>(&op.attributes)) return scatter->combine;
  return op.opcode;
}

bool IsExtremum(const Instruction& op) {
  return Combiner(op) == Opcode::kMin || Combiner(op) == Opcode::kMax;
}

// The order of these sums is open, so their error scales with the terms and not with the result.
bool IsLongSum(const Instruction& op) { return op.opcode >= Opcode::kReduce && !IsExtremum(op); }

bool Rounds(const Instruction& op) {
  return (op.opcode >= Opcode::kSqrt && op.opcode <= Opcode::kConvert) ||
         (Combiner(op) >= Opcode::kAdd && Combiner(op) <= Opcode::kAtan2) ||
         op.opcode == Opcode::kFma;
}

bool LeavesMoreThanRoundingOpen(const Instruction& op, std::span<const Tensor> operands) {
  const double near_overflow = op.type.dtype == DType::kFloat16 ? 0x1p14 : 0x1p60;
  const bool is_conv = op.opcode >= Opcode::kConv && op.opcode <= Opcode::kConvFilterGrad;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool must_be_finite = is_conv && (op.opcode != Opcode::kConv || i == 1);
    if (std::ranges::any_of(Doubles(operands[i]), [&](double value) {
          return std::isfinite(value) ? std::abs(value) > near_overflow : must_be_finite;
        })) {
      return true;
    }
  }
  return false;
}

// What decides a step is promised to be rounded exactly as written, so noise stops here.
bool IsStepwise(const Instruction& op) {
  return !IsFloat(op.type.dtype) || op.opcode == Opcode::kRem ||
         (op.opcode >= Opcode::kFloor && op.opcode <= Opcode::kRound);
}

using Tensors = std::vector<Tensor>;

Tensors Select(const Tensors& values, std::span<const Instruction* const> wanted) {
  Tensors selected;
  for (const Instruction* op : wanted) selected.push_back(values[op->id]);
  return selected;
}

class Noise {
 public:
  explicit Noise(int sample) : random_(sample), zero_(sample % 2 == 0 ? 0.0 : -0.0) {}

  // For an instruction whose result is a float.
  Tensor Evaluate(const Instruction& op, Tensors operands) {
    if (IsLongSum(op)) operands[0] = Disturbed(operands[0]);
    Tensor value = EvaluateInstruction(op, operands).value();
    if (IsLongSum(op) || Rounds(op)) value = Disturbed(value);
    return IsLongSum(op) || IsExtremum(op) ? WithZerosOfOneSign(value) : value;
  }

 private:
  Tensor Disturbed(const Tensor& tensor) {
    const double noise = Epsilon(tensor.dtype()) * (ByteWidth(tensor.dtype()) == 2 ? 1.5 : 8);
    std::vector<double> values = Doubles(tensor);
    for (double& value : values)
      value *= 1 + noise * random_.Uniform(0.5, 1) * random_.Among({-1, 1});
    return Tensor::FromDoubles(tensor.dtype(), tensor.shape(), values);
  }

  Tensor WithZerosOfOneSign(const Tensor& tensor) const {
    std::vector<double> values = Doubles(tensor);
    std::ranges::replace(values, 0.0, zero_);
    return Tensor::FromDoubles(tensor.dtype(), tensor.shape(), values);
  }

  Random random_;
  double zero_;
};

// Every value, by id.
std::optional<Tensors> EvaluateAll(const Function& function, std::span<const Tensor> arguments) {
  Tensors values(function.size());
  for (size_t i = 0; i < arguments.size(); ++i) values[function.parameters()[i]->id] = arguments[i];
  for (const Instruction* op : function.instructions()) {
    if (op->opcode == Opcode::kParameter || op->opcode == Opcode::kCheck) continue;
    const Tensors operands = Select(values, op->operands);
    const bool computes = IsLongSum(*op) || (Rounds(*op) && op->opcode != Opcode::kConvert);
    if (computes && !IsStepwise(*op) && LeavesMoreThanRoundingOpen(*op, operands))
      return std::nullopt;
    values[op->id] = EvaluateInstruction(*op, operands).value();
  }
  return values;
}

}  // namespace

std::optional<std::vector<std::vector<Tensor>>> EvaluateWithNoise(
    const Function& function, std::span<const Tensor> arguments) {
  constexpr int kSamples = 6;
  const std::optional<Tensors> clean = EvaluateAll(function, arguments);
  if (!clean) return std::nullopt;
  std::vector<Tensors> samples;
  for (int sample = 0; sample < kSamples; ++sample) {
    Noise noise(sample);
    Tensors values = *clean;
    for (const Instruction* op : function.instructions()) {
      if (op->operands.empty() || IsStepwise(*op)) continue;
      values[op->id] = noise.Evaluate(*op, Select(values, op->operands));
    }
    samples.push_back(Select(values, function.results()));
  }
  return samples;
}

}  // namespace frit::ir
