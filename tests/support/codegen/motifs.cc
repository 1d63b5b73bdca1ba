#include "tests/support/codegen/motifs.h"

namespace frit::ir {

Function BuildFunction(const std::vector<Shape>& shapes,
                       const std::function<std::vector<Value>(const std::vector<Value>&)>& body,
                       size_t first_stable) {
  Function function;
  std::vector<Value> parameters;
  parameters.reserve(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    parameters.push_back(Parameter(function, {DType::kFloat32, shapes[i]}, i >= first_stable));
  }
  for (const Value result : body(parameters)) function.AddResult(result.get());
  return function;
}

Value MatMul(Value a, Value b) { return Convert(Dot(a, b, {0, 2}, {2, 1}, 2), a.dtype()); }

Value Softmax(Value x) {
  const Value weights = Exp(x - ReduceMax(x, {x.rank() - 1}, kKeepDims));
  return weights / ReduceSum(weights, {x.rank() - 1}, kKeepDims);
}

Value Normalize(Value x) {
  const auto mean = [&](Value y) {
    return ReduceSum(y, {x.rank() - 1}, kKeepDims) / static_cast<double>(x.dim(-1));
  };
  const Value centred = x - mean(x);
  return centred * Rsqrt(mean(centred * centred) + 1e-3);
}

Value SameConv(Value image, Value filter, int64_t stride, int64_t groups) {
  const Dims margin = {filter.dim(0) / 2, filter.dim(1) / 2};
  const Value sum =
      Conv(image, filter, {{.strides = {stride, stride}, .low = margin, .high = margin}, groups});
  return Convert(sum, image.dtype());
}

std::vector<Value> TrainedAttention::Gradients(const std::vector<Value>& x) const {
  const DType dtype = x[0].dtype();
  const auto pair_up = [&](Value of_queries, Value of_keys) {
    return Convert(Dot(of_queries, of_keys, {0, 2, 1, 4}, {0, 3, 1, 4}, 4), dtype);
  };
  const auto sum_over = [&](Dims labels, Value weights, Value values) {
    return Convert(Dot(weights, values, std::move(labels), {0, 4, 2, 3}, 4), dtype);
  };
  const Dims keys = {0, 2, 1, 4};
  const Dims queries = {0, 2, 4, 1};
  const auto mask = [&](Value scores, double fill) {
    const auto position = [&](int axis) {
      return Iota(scores.function(), {DType::kInt32, scores.shape()}, axis);
    };
    return is_causal ? Select(Le(position(3), position(2)), scores, fill) : scores;
  };
  const auto drop = [&](Value weights) {
    return has_dropout ? Select(Gt(x[4], -1), weights * 1.25, 0) : weights;
  };
  const Value logits = mask(pair_up(x[0], x[1]) * 0.25, -3e4);
  const Value weights = Convert(Softmax(Convert(logits, DType::kFloat32)), dtype);
  const Value by_weights = drop(pair_up(x[3], x[2]));
  const Value by_logits = (by_weights - ReduceSum(by_weights * weights, {3}, kKeepDims)) * weights;
  const Value by_scores = mask(by_logits, 0) * 0.25;
  return {sum_over(keys, drop(weights), x[2]), sum_over(keys, by_scores, x[1]),
          sum_over(queries, by_scores, x[0]), sum_over(queries, drop(weights), x[3])};
}

Value Attention(Value q, Value k, Value v, int64_t heads) {
  const auto by_head = [&](Value x) {
    return Transpose(Reshape(x, {x.dim(0), heads, x.dim(1) / heads}), {1, 0, 2});
  };
  const Value scores = Dot(by_head(q), by_head(k), {0, 1, 3}, {0, 2, 3}, 3);
  const Value context = Dot(Softmax(scores * 0.25), by_head(v), {0, 1, 3}, {0, 3, 2}, 3);
  return Reshape(Transpose(context, {1, 0, 2}), q.shape());
}

}  // namespace frit::ir
