#include "codegen/from_tensorflow/ops/normalization.h"

#include <algorithm>

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

Value LowerBiasAdd(OpContext& op) {
  const Value x = op.InputOfMinRank(0, 2);
  return AddBias(x, op.input(1), ChannelAxis(op, x));
}

Value LowerBiasAddGrad(OpContext& op) {
  const Value x = op.InputOfMinRank(0, 2);
  return Convert(SumPerChannel(Widen(x), ChannelAxis(op, x)), x.dtype());
}

Value BatchNormImage(const OpContext& op, int input) {
  const Value x = op.input(input);
  Require(x.rank() == 4 || x.rank() == 5, op.InputName(input), " must have rank 4 or 5, got shape ",
          x.shape());
  return Widen(x);
}

Values LowerBatchNormGrad(OpContext& op) {
  const Value dy = BatchNormImage(op, 0);
  const Value x = BatchNormImage(op, 1);
  RequireSameShape(dy, x);
  RequireSameShape(op.input(2), op.input(4));
  const NormalizeGradients gradients =
      NormalizeGrad(dy, x, op.input(2), {op.input(3), op.input(4)}, op.FloatAttr("epsilon"),
                    ChannelAxis(op, x), /*are_own_moments=*/op.BoolAttr("is_training"));
  const Value unused = Full(op.function(), DType::kFloat32, {0}, 0);
  return {Convert(gradients.x, op.output_type()), gradients.scale, gradients.offset, unused,
          unused};
}

Value LowerGlobalNormalization(OpContext& op) {
  const Value gamma = op.input(4, 1);
  const Value scale = op.BoolAttr("scale_after_normalization") ? gamma : FullLike(gamma, 1);
  return Normalize(op.input(0, 4), scale, op.input(3), op.input(1), op.input(2),
                   op.FloatAttr("variance_epsilon"), 3);
}

LocalResponse LocalResponseOf(const OpContext& op) {
  const Extent radius = op.IntAttr("depth_radius");
  Require(radius >= 0, "depth_radius must not be negative, got ", radius);
  return {radius, op.FloatAttr("bias"), op.FloatAttr("alpha"), op.FloatAttr("beta")};
}

Value LowerLrn(OpContext& op) {
  return Convert(LocalResponseOf(op).Normalize(Widen(op.input(0, 4))), op.output_type());
}

Value LowerLrnGrad(OpContext& op) {
  const Value dy = Widen(op.input(0, 4));
  const Value x = Widen(op.input(1));
  const Value y = Widen(op.input(2));
  RequireSameShape(dy, x);
  RequireSameShape(dy, y);
  return Convert(LocalResponseOf(op).Gradient(dy, x, y), op.output_type());
}

void AddBatchNormOps(OpTable& table) {
  const std::string attrs =
      "epsilon: float = 0.0001, data_format: 'NHWC'|'NCHW'|'NDHWC'|'NCDHW' = 'NHWC', "
      "is_training: bool = true";
  const std::string forward_attrs = attrs + ", exponential_avg_factor: float = 1.0}";
  const std::string mixed = ") {T: f16|bf16|f32, U: f32, ";
  table.Add(
      "FusedBatchNorm(x: T, scale: T, offset: T, mean: T, variance: T) -> (y: T, batch_mean: T, "
      "batch_variance: T, reserve_space_1: T, reserve_space_2: T) {T: f32, " +
          forward_attrs,
      LowerBatchNorm);
  const std::string forward =
      "(x: T, scale: U, offset: U, mean: U, variance: U) -> (y: T, batch_mean: U, "
      "batch_variance: U, reserve_space_1: U, reserve_space_2: U";
  table.Add("FusedBatchNormV2" + forward + mixed + forward_attrs, LowerBatchNorm);
  table.Add("FusedBatchNormV3" + forward + ", reserve_space_3: U" + mixed + forward_attrs,
            LowerBatchNorm);

  table.Add(
      "FusedBatchNormGrad(y_backprop: T, x: T, scale: T, reserve_space_1: T, "
      "reserve_space_2: T) -> (x_backprop: T, scale_backprop: T, offset_backprop: T, "
      "reserve_space_3: T, reserve_space_4: T) {T: f32, " +
          attrs + "}",
      LowerBatchNormGrad);
  const std::string saved =
      "(y_backprop: T, x: T, scale: f32, reserve_space_1: U, reserve_space_2: U";
  const std::string gradients = ") -> (x_backprop: T, scale_backprop: U, offset_backprop: U, ";
  table.Add("FusedBatchNormGradV2" + saved + gradients + "reserve_space_3: U, reserve_space_4: U" +
                mixed + attrs + "}",
            LowerBatchNormGrad);
  table.Add("FusedBatchNormGradV3" + saved + ", reserve_space_3: U" + gradients +
                "reserve_space_4: U, reserve_space_5: U" + mixed + attrs + "}",
            LowerBatchNormGrad);
}

}  // namespace

int ChannelAxis(const OpContext& op, Value x) {
  return op.HasAttr("data_format") && op.StringAttr("data_format")[1] == 'C' ? 1 : x.rank() - 1;
}

Values LowerBatchNorm(OpContext& op) {
  const Value x = BatchNormImage(op, 0);
  const int axis = ChannelAxis(op, x);
  Value mean = op.input(3, 1);
  Value variance = op.input(4, 1);
  Value running_mean = mean;
  Value running_variance = variance;
  if (op.BoolAttr("is_training")) {
    const Extent count = ElementsPerChannel(x, axis);
    const double weight = op.FloatAttr("exponential_avg_factor");
    const auto blend = [&](Value old, Value fresh) {
      if (weight == 1) return fresh;
      RequireSameShape(old, fresh);
      return (1 - weight) * old + weight * fresh;
    };
    const Moments moments = MomentsPerChannel(x, axis);
    mean = moments.mean;
    variance = moments.variance;
    running_mean = blend(running_mean, mean);
    const Value correction =
        IntegerScalar(op.function(), DType::kFloat64, count) / Greatest(count - 1, 1);
    running_variance = blend(running_variance, variance * Convert(correction, variance.dtype()));
  }
  const Value y =
      Normalize(x, op.input(1), op.input(2), mean, variance, op.FloatAttr("epsilon"), axis);
  Values outputs = {Convert(y, op.output_type()), running_mean, running_variance, mean, variance};
  // The later versions have one more output, which only cuDNN fills.
  outputs.resize(op.node().output_types.size(), Scalar(op.function(), DType::kFloat32, 0));
  return outputs;
}

void AddNormalizationOps(OpTable& table) {
  const std::string bias_attrs = "{T: numeric, data_format: 'NHWC'|'NCHW' = 'NHWC'}";
  table.Add("BiasAdd(value: T, bias: T) -> (output: T) " + bias_attrs, LowerBiasAdd).Linear();
  table.Add("BiasAddV1(value: T, bias: T) -> (output: T) {T: numeric}", LowerBiasAdd).Linear();
  table.Add("BiasAddGrad(out_backprop: T) -> (output: T) " + bias_attrs, LowerBiasAddGrad).Linear();
  AddBatchNormOps(table);
  table.Add(
      "BatchNormWithGlobalNormalization(t: T, m: T, v: T, beta: T, gamma: T) -> (result: T) {T: "
      "floating, variance_epsilon: float, scale_after_normalization: bool}",
      LowerGlobalNormalization);
  const std::string lrn_attrs =
      "{depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5, "
      "T: f16|bf16|f32 = f32}";
  table.Add("LRN(input: T) -> (output: T) " + lrn_attrs, LowerLrn);
  table.Add("LRNGrad(input_grads: T, input_image: T, output_image: T) -> (output: T) " + lrn_attrs,
            LowerLrnGrad);
}

}  // namespace frit::ops
