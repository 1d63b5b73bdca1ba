#include "tests/gpu_bundle/workloads.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_cat.h"

namespace frit {
namespace {

using ir::kKeepDims;
using ir::Value;

constexpr DType kSingle = DType::kFloat32;
constexpr double kRootHalf = std::numbers::sqrt2 / 2;

Value Gelu(Value x) { return 0.5 * x * Erfc(x * -kRootHalf); }

Value Softmax(Value logits) {
  const Value x = Convert(logits, kSingle);
  const Value weights = Exp(x - ReduceMax(x, {x.rank() - 1}, kKeepDims));
  return Convert(weights / ReduceSum(weights, {x.rank() - 1}, kKeepDims), logits.dtype());
}

Value LayerNorm(WorkloadBuilder& w, Value input) {
  const int64_t width = input.dim(-1);
  const auto mean = [&](Value v) {
    return ReduceSum(v, {v.rank() - 1}, kKeepDims) / static_cast<double>(width);
  };
  const Value x = Convert(input, kSingle);
  const Value centred = x - mean(x);
  const Value scaled =
      centred * Rsqrt(mean(centred * centred) + 1e-5) * w.Weight({width}, {0.7, 1.3});
  return Convert(scaled + w.Weight({width}, {-0.1, 0.1}), input.dtype());
}

void BiasGeluLayerNorm(WorkloadBuilder& w, int64_t scale) {
  const Shape shape = {w.Repeats(4096 * scale), 768};
  const Value x = w.Input(shape, {-2, 2});
  const Value residual = w.Input(shape, {});
  w.Output(LayerNorm(w, Gelu(x + w.Weight({768}, {-0.1, 0.1})) + residual));
}

void MaskedSoftmax(WorkloadBuilder& w, int64_t scale) {
  const int64_t batch = w.Repeats(8 * scale);
  const Value scores = w.Input({batch, w.Repeats(12), 256, 256}, {-16, 16});
  const Value is_token = w.Input({batch, 1, 1, 256}, {0, 8}, DType::kBool);
  const ir::Type square = {DType::kInt32, {256, 256}};
  const Value is_past = Le(Iota(w.function, square, 1), Iota(w.function, square, 0));
  w.Output(Softmax(Select(is_past & is_token, scores / 8, -1e9)));
}

void AdamUpdate(WorkloadBuilder& w, int64_t scale) {
  std::vector<Value> gradients;
  Value energy;
  for (int layer = 0; layer < 4; ++layer) {
    for (Shape shape :
         std::vector<Shape>{{512, 1536}, {512, 512}, {512, 1024}, {1024}, {1024, 512}, {512}}) {
      shape[0] = w.Repeats(w.Repeats(shape[0] * scale));
      const Value gradient = gradients.emplace_back(w.Input(shape, {-1e-3, 1e-3}));
      const Value sum = ReduceSum(gradient * gradient, shape.size() == 2 ? Dims{0, 1} : Dims{0});
      energy = energy ? energy + sum : sum;
    }
  }
  const Value clip = Min(Rsqrt(energy), 1);
  const Value steps = w.Input({}, {100, 100});
  w.Update(steps, steps + 1);
  const Value rate = 1e-3 * Sqrt(1 - Pow(0.999, steps + 1)) / (1 - Pow(0.9, steps + 1));
  for (const Value gradient : gradients) {
    const Value weight = w.Input(gradient.shape(), {-0.02, 0.02});
    const Value mean = w.Input(gradient.shape(), {-1e-4, 1e-4});
    const Value square = w.Input(gradient.shape(), {1e-8, 1e-7});
    const Value clipped = gradient * clip;
    const Value new_mean = mean + (clipped - mean) * 0.1;
    const Value new_square = square + (clipped * clipped - square) * 0.001;
    w.Update(mean, new_mean);
    w.Update(square, new_square);
    w.Update(weight, weight - rate * new_mean / (Sqrt(new_square) + 1e-8));
  }
  w.Output(Sqrt(energy));
}

// The price of a call, and four of its derivatives in closed form.
void BlackScholes(WorkloadBuilder& w, int64_t scale) {
  const Shape shape = {w.Repeats(w.Repeats(2'000'000 * scale))};
  const Value spot = w.Input(shape, {80, 120});
  const Value strike = w.Input(shape, {80, 120});
  const Value years = w.Input(shape, {0.25, 3});
  const Value rate = w.Input(shape, {0.01, 0.06});
  const Value volatility = w.Input(shape, {0.15, 0.6});
  const auto cdf = [](Value x) { return 0.5 + 0.5 * Erf(x * kRootHalf); };
  const Value deviation = volatility * Sqrt(years);
  const Value d1 = (Log(spot / strike) + rate * years) / deviation + 0.5 * deviation;
  const Value payment = strike * Exp(-rate * years) * cdf(d1 - deviation);
  const Value vega =
      spot * Exp(-0.5 * d1 * d1) * Sqrt(years) * (std::numbers::inv_sqrtpi * kRootHalf);
  for (const Value result : {spot * cdf(d1) - payment, cdf(d1), vega,
                             -0.5 * vega * volatility / years - rate * payment, years * payment}) {
    w.Output(result);
  }
}

void NBody(WorkloadBuilder& w) {
  const int64_t bodies = w.Repeats(1024);
  const Value position = w.Input({bodies, 3}, {-2, 2});
  const Value mass = w.Input({bodies}, {0.5, 2});
  const Value offset = Reshape(position, {1, bodies, 3}) - Reshape(position, {bodies, 1, 3});
  const Value closeness = Rsqrt(ReduceSum(offset * offset, {2}) + 0.01);
  const Value pull = Reshape(mass * closeness * closeness * closeness, {bodies, bodies, 1});
  w.Output(Reshape(mass, {bodies, 1}) * ReduceSum(pull * offset, {1}));
  w.Output(-ReduceSum(mass * closeness, {1}));
  w.flops = 20.0 * static_cast<double>(bodies * bodies);
}

// One layer of BERT-base, on 8 sequences of 256 tokens.
void TransformerLayer(WorkloadBuilder& w, DType dtype) {
  const int64_t batch = w.Repeats(8);
  const int64_t length = w.is_small ? 16 : 256;
  const int64_t head_count = w.Repeats(12);
  const int64_t hidden = 64 * head_count;
  const auto dense = [&](Value x, int64_t width) {
    const double limit = 1 / std::sqrt(x.dim(1).value());
    w.flops += 2.0 * static_cast<double>(x.size() * width);
    const Value product =
        Dot(x, w.Weight({x.dim(1), width}, {-limit, limit}, dtype), {0, 2}, {2, 1}, 2);
    return product + w.Weight({width}, {-0.1, 0.1}, dtype);
  };
  Value x = w.Input({batch * length, hidden}, {}, dtype);
  const auto heads = [&] { return Reshape(dense(x, hidden), {batch, length, head_count, 64}); };
  const Value query = heads();
  const Value key = heads();
  const Value scores = Dot(query, key, {0, 2, 1, 4}, {0, 3, 1, 4}, 4);
  const Value context = Dot(Softmax(scores * 0.125), heads(), {0, 2, 1, 4}, {0, 4, 2, 3}, 4);
  w.flops += 4.0 * 64 * static_cast<double>(scores.size());
  x = LayerNorm(w, x + dense(Reshape(context, x.shape()), hidden));
  w.Output(LayerNorm(w, x + dense(Gelu(dense(x, 4 * hidden)), hidden)));
}

void Gemm(WorkloadBuilder& w, DType dtype, int64_t size) {
  const Value a = w.Input({size, size}, {}, dtype);
  w.Output(Dot(a, w.Input({size, size}, {}, dtype), {0, 2}, {2, 1}, 2));
  w.flops = 2 * std::pow(size, 3);
}

}  // namespace

Value WorkloadBuilder::Input(const Shape& shape, Range range, DType dtype, bool stable) {
  ranges.push_back(range);
  return Parameter(function, {dtype, shape}, stable);
}

void WorkloadBuilder::Update(Value variable, Value value) {
  const auto& parameters = function.parameters();
  updates.push_back(
      {static_cast<int>(function.results().size()),
       static_cast<int>(std::ranges::find(parameters, variable.get()) - parameters.begin())});
  Output(value);
}

std::vector<Workload> GpuWorkloads() {
  std::vector<Workload> workloads;
  // At their usual sizes these fit in the L2 cache, so each is also run larger.
  for (const int64_t scale : {1, 16}) {
    const auto add = [&](const char* name, void (*build)(WorkloadBuilder&, int64_t)) {
      workloads.push_back(
          {absl::StrCat(name, "/", scale), [=](WorkloadBuilder& w) { build(w, scale); }});
    };
    add("bias_gelu_layernorm", BiasGeluLayerNorm);
    add("masked_softmax", MaskedSoftmax);
    add("adam_update", AdamUpdate);
    add("black_scholes", BlackScholes);
  }
  workloads.push_back({"nbody", NBody});
  for (const DType dtype : {kSingle, DType::kFloat16, DType::kBFloat16}) {
    const std::string suffix = absl::StrCat("/", DTypeName(dtype));
    workloads.push_back(
        {"transformer_layer" + suffix, [=](WorkloadBuilder& w) { TransformerLayer(w, dtype); }});
    for (const int64_t size : {1024, 4096}) {
      workloads.push_back({absl::StrCat("gemm", suffix, "/", size),
                           [=](WorkloadBuilder& w) { Gemm(w, dtype, w.Repeats(size)); }});
    }
  }
  return workloads;
}

}  // namespace frit
