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

Value Attention(Value q, Value k, Value v, int64_t heads) {
  const auto by_head = [&](Value x) {
    return Transpose(Reshape(x, {x.dim(0), heads, x.dim(1) / heads}), {1, 0, 2});
  };
  const Value scores = Dot(by_head(q), by_head(k), {0, 1, 3}, {0, 2, 3}, 3);
  const Value context = Dot(Softmax(scores * 0.25), by_head(v), {0, 1, 3}, {0, 3, 2}, 3);
  return Reshape(Transpose(context, {1, 0, 2}), q.shape());
}

}  // namespace frit::ir
