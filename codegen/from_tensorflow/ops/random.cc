// Random numbers. A generator's state is an i64 vector: the counter's halves, low first, and the
// key.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/lowering/tensorflow_limits.h"
#include "codegen/from_tensorflow/ops/delegating_kernel.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "codegen/from_tensorflow/ops/philox.h"
#include "codegen/from_tensorflow/ops/prepare.h"
#include "codegen/from_tensorflow/ops/searching.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"
#include "runtime/resources/variable.h"

namespace frit::ops {
namespace {

constexpr int64_t kPhiloxAlgorithm = 1;
constexpr int64_t kAnyAlgorithm = 3;
constexpr int64_t kStateSize = 3;

constexpr const char* kStateOp = "_FritRandomState";

using Sampler = Value (*)(const OpContext& op, const Philox& stream, const Shape& shape);

template <Value (*kSample)(const Philox&, DType, const Shape&)>
Value Sample(const OpContext& op, const Philox& stream, const Shape& shape) {
  return kSample(stream, op.output_type(), shape);
}

Value SampleTruncated(const OpContext& op, const Philox& stream, const Shape& shape) {
  Value all_fit;
  const Value samples = SampleTruncatedNormal(stream, op.output_type(), shape, all_fit);
  if (op.node().attrs.contains(kMayDeclineAttr)) {
    Check(all_fit, absl::StatusCode::kUnimplemented, "a block of samples needs more draws");
  }
  return samples;
}

Value SampleIntegers(const OpContext& op, const Philox& stream, const Shape& shape) {
  int bounds = 0;
  while (op.InputName(bounds) != "minval") ++bounds;
  const Value low = op.scalar(bounds);
  const Value high = op.scalar(bounds + 1);
  if (NumElements(shape) > 0) {
    Check(Lt(low, high), absl::StatusCode::kInvalidArgument, "Need minval < maxval, got {1} >= {2}",
          std::array{low, high});
  }
  const DType bits = ByteWidth(low.dtype()) == 8 ? DType::kUInt64 : DType::kUInt32;
  return low + Convert(SampleBits(stream, bits, shape) % Convert(high - low, bits), low.dtype());
}

// Inverts each row's cumulative distribution. A class whose logit is not finite is never drawn.
Value SampleClasses(const OpContext& op, const Philox& stream) {
  Value logits = Convert(op.input(0, 2), DType::kFloat64);
  const Shape shape = {logits.dim(0), op.IntInput(1)};
  Require(logits.dim(1) > 0 && shape[1] >= 0, "cannot draw ", shape[1],
          " samples from logits of the shape ", logits.shape());
  logits = Select(IsFinite(logits), logits, -INFINITY);
  const Value cumulative =
      Scan(Opcode::kAdd, Exp(logits - AtLeastLowest(ReduceMax(logits, {1}, kKeepDims))), 1);
  const Value total = SliceAxis(cumulative, 1, logits.dim(1) - 1, 1);
  return Convert(
      CountBefore(cumulative, SampleUniform(stream, DType::kFloat64, shape) * total, true),
      op.output_type());
}

void RequirePhilox(const OpContext& op, int input) {
  const Extent algorithm = op.IntInput(input);
  Require(algorithm == kPhiloxAlgorithm || algorithm == kAnyAlgorithm, "the algorithm ", algorithm,
          " is not Philox");
}

Philox SeededStream(const OpContext& op, int input) {
  const Value seeds = op.input(input);
  Require(seeds.shape() == Shape{2}, "seed must have the shape [2], got ", seeds.shape());
  return Philox::FromSeeds(Convert(seeds, DType::kUInt64));
}

Philox KeyedStream(const OpContext& op) {
  const Value key = op.input(1, 1);
  const Value counter = op.input(2, 1);
  Require(key.size() == 1 && counter.size() >= 2, "key must have 1 element and counter 2, got ",
          key.size(), " and ", counter.size());
  RequirePhilox(op, 3);
  return {TakeAt(counter, 0, 0), TakeAt(counter, 0, 1), TakeAt(key, 0, 0)};
}

// The stream in a variable, which is moved past `samples`.
Philox ReserveSamples(const OpContext& op, int input, Value samples) {
  const Value state = op.ReadVariable(input, DType::kInt64);
  Require(state.rank() == 1 && state.size() >= kStateSize,
          "a generator's state must be a vector of ", kStateSize, " or more elements, got shape ",
          state.shape());
  const auto word = [&](int i) { return Bitcast(TakeAt(state, 0, i), DType::kUInt64); };
  const Philox stream = {word(0), word(1), word(2)};
  const Philox next = stream.Skip(Convert(samples, DType::kUInt64));
  const Value counter =
      Bitcast(Stack(std::array{next.counter_low, next.counter_high}, 0), DType::kInt64);
  op.AssignVariable(input, DType::kInt64,
                    Concat(std::array{counter, SliceAxis(state, 0, 2, state.size() - 2)}, 0));
  return stream;
}

Values SampleFromVariable(const OpContext& op, Sampler sample, int state_input, int shape_input) {
  const Shape shape = op.ShapeInput(shape_input);
  const Value count = IntegerScalar(op.function(), DType::kUInt64, NumElements(shape));
  return {sample(op, ReserveSamples(op, state_input, count), shape)};
}

Value LowerReadAndSkip(OpContext& op) {
  RequirePhilox(op, 1);
  const Value state = op.ReadVariable(0, DType::kInt64);
  ReserveSamples(op, 0, op.scalar(2));
  return SliceAxis(state, 0, 0, kStateSize);
}

Values LowerGetKeyCounter(OpContext& op) {
  const Philox stream = SeededStream(op, 0);
  Values outputs = {Reshape(stream.key, {1}),
                    Stack(std::array{stream.counter_low, stream.counter_high}, 0),
                    IntegerScalar(op.function(), DType::kInt32, kPhiloxAlgorithm)};
  outputs.resize(op.node().output_types.size());
  return outputs;
}

// The handle of the variable that holds a node's hidden counter, which all the session's kernels
// for that node share. Without seeds, the stream is chosen at random.
absl::StatusOr<Tensor> HiddenState(const Node& node, const std::string& owner,
                                   ResourceManager& resources) {
  int64_t seed = node.attr<int64_t>("seed");
  int64_t seed2 = node.attr<int64_t>("seed2");
  const ResourceHandle slot =
      resources.Slot(kRandomStateContainer, absl::StrCat(owner, ":", seed, ":", seed2));
  const auto created = slot->GetOrCreate<Variable>([&] {
    if (seed == 0 && seed2 == 0) {
      std::random_device entropy;
      seed = std::uniform_int_distribution<int64_t>()(entropy);
      seed2 = std::uniform_int_distribution<int64_t>()(entropy);
    }
    const auto variable = MakeRef<Variable>(slot->name(), DType::kInt64);
    FRIT_CHECK(variable->Assign(Tensor::Of<int64_t>({kStateSize}, {0, seed2, seed})).ok());
    return RefPtr<Resource>(variable);
  });
  FRIT_RETURN_IF_ERROR(created.status());
  return Tensor::Scalar(slot);
}

class StateKernel final : public OpKernel {
 public:
  static absl::StatusOr<std::unique_ptr<OpKernel>> Make(const Node& node,
                                                        const KernelEnvironment& environment) {
    auto kernel = std::make_unique<StateKernel>();
    FRIT_ASSIGN_OR_RETURN(kernel->handle_, HiddenState(node, node.attr<std::string>("shared_name"),
                                                       *environment.resources));
    return kernel;
  }
  absl::Status Compute(KernelContext& context) override {
    context.outputs[0] = handle_;
    return absl::OkStatus();
  }
  bool IsCheap() const override { return true; }
  bool IsConstant() const override { return true; }

 private:
  Tensor handle_;
};

class HiddenCounterKernel final : public DelegatingKernel {
 public:
  static absl::StatusOr<std::unique_ptr<OpKernel>> Make(const Node& node,
                                                        const KernelEnvironment& environment) {
    auto kernel = std::make_unique<HiddenCounterKernel>();
    FRIT_RETURN_IF_ERROR(kernel->DelegateTo(kPreparedPrefix + node.op, 1, node, environment));
    FRIT_ASSIGN_OR_RETURN(kernel->state_, HiddenState(node, node.name, *environment.resources));
    return kernel;
  }
  absl::Status Compute(KernelContext& context) override {
    std::vector<Tensor> inputs(context.inputs.begin(), context.inputs.end());
    inputs.push_back(state_);
    KernelContext with_state = {inputs, context.outputs, context.run};
    return delegate().Compute(with_state);
  }

 private:
  Tensor state_;
};

// A distribution, and the names of the ops that draw from it.
struct Distribution {
  Sampler sample;
  const char* types;
  const char* hidden;  // May be null.
  const char* stateful;
  const char* stateless;
  bool has_bounds = false;
};

constexpr Distribution kDistributions[] = {
    {Sample<SampleUniform>, "floating = f32", "RandomUniform", "StatefulUniform",
     "StatelessRandomUniform"},
    {Sample<SampleNormal>, "floating = f32", "RandomStandardNormal", "StatefulStandardNormalV2",
     "StatelessRandomNormal"},
    {SampleTruncated, "floating = f32", "TruncatedNormal", "StatefulTruncatedNormal",
     "StatelessTruncatedNormal"},
    {Sample<SampleBits>, "index|u32|u64 = u64", nullptr, "StatefulUniformFullInt",
     "StatelessRandomUniformFullInt"},
    {SampleIntegers, "index = i64", "RandomUniformInt", "StatefulUniformInt",
     "StatelessRandomUniformInt", true},
};

std::string BoundsOf(const Distribution& distribution, const char* type) {
  return distribution.has_bounds ? absl::StrCat(", minval: ", type, ", maxval: ", type) : "";
}

// The signature is `head` and `tail`, split after the inputs. `lower` finds the state in one more.
void AddHiddenCounterOp(OpTable& table, const std::string& head, const std::string& tail,
                        const std::function<Values(OpContext&)>& lower) {
  table.AddClosure(
      absl::StrCat("stateful ", kPreparedPrefix, head, ", modify state: resource", tail), lower);
  OpDef& hidden = table.AddClosure(absl::StrCat("stateful ", head, tail), lower).def();
  hidden.make_kernel = HiddenCounterKernel::Make;
  hidden.infer_shapes = nullptr;
  hidden.refuse_compilation = [](const Node&) { return "it keeps a hidden counter"; };
}

void AddDistribution(OpTable& table, const Distribution& distribution) {
  const Sampler sample = distribution.sample;
  if (distribution.hidden != nullptr) {
    const char* type = distribution.has_bounds ? "Tout" : "dtype";
    AddHiddenCounterOp(
        table, absl::StrCat(distribution.hidden, "(const shape: T", BoundsOf(distribution, type)),
        absl::StrCat(") -> (output: ", type, ") {seed: int = 0, seed2: int = 0, ", type, ": ",
                     distribution.types, ", T: index}"),
        [sample](OpContext& op) { return SampleFromVariable(op, sample, op.num_inputs() - 1, 0); });
  }
  const std::string rest = absl::StrCat(BoundsOf(distribution, "dtype"),
                                        ") -> (output: dtype) {dtype: ", distribution.types);
  table.AddClosure(
      absl::StrCat("stateful ", distribution.stateful,
                   "(modify resource: resource, const algorithm: i64, const shape: shape_dtype",
                   rest, ", shape_dtype: index = i64}"),
      [sample](OpContext& op) {
        RequirePhilox(op, 1);
        return SampleFromVariable(op, sample, 0, 2);
      });
  table.AddClosure(absl::StrCat(distribution.stateless, "(const shape: T, seed: Tseed", rest,
                                ", T: index = i32, Tseed: index|u32|u64 = i64}"),
                   [sample](OpContext& op) {
                     return Values{sample(op, SeededStream(op, 1), op.ShapeInput(0))};
                   });
  table.AddClosure(
      absl::StrCat(distribution.stateless,
                   "V2(const shape: Tshape, key: u64, counter: u64, const alg: i32", rest,
                   ", Tshape: index = i32}"),
      [sample](OpContext& op) { return Values{sample(op, KeyedStream(op), op.ShapeInput(0))}; });
}

void AddMultinomialOps(OpTable& table) {
  const std::string inputs = "Multinomial(logits: T, const num_samples: i32";
  const std::string rest = ") -> (output: output_dtype) {T: floating, output_dtype: index = i64, ";
  AddHiddenCounterOp(table, inputs, rest + "seed: int = 0, seed2: int = 0}", [](OpContext& op) {
    // TensorFlow reserves two words for each sample, in whole blocks for each row.
    const Extent reserved = MultiplyExtents(op.input(0, 2).dim(0), 2 * RoundUp(op.IntInput(1), 4));
    const Value count = IntegerScalar(op.function(), DType::kUInt64, reserved);
    return Values{SampleClasses(op, ReserveSamples(op, 2, count))};
  });
  table.Add("Stateless" + inputs + ", seed: Tseed" + rest + "Tseed: index = i64}",
            [](OpContext& op) { return SampleClasses(op, SeededStream(op, 2)); });
}

}  // namespace

Node* ExposeRandomCounter(Graph& graph, Node& node) {
  if (std::ranges::count(node.def->attrs, "seed2", &AttrDef::name) == 0) return nullptr;
  Node* state = graph.AddNode(node.name + "/state", kStateOp, {},
                              {{"seed", node.attr<int64_t>("seed")},
                               {"seed2", node.attr<int64_t>("seed2")},
                               {"shared_name", node.name}});
  state->device = node.device;
  node.inputs.push_back({state, 0});
  UsePreparedOp(node);
  return state;
}

void AddRandomOps(OpTable& table) {
  for (const Distribution& distribution : kDistributions) AddDistribution(table, distribution);
  AddMultinomialOps(table);
  table.registry().Add(absl::StrCat("stateful ", kStateOp,
                                    "() -> (state: resource) "
                                    "{seed: int, seed2: int, shared_name: string}"),
                       StateKernel::Make);
  table.Add(
      "stateful RngReadAndSkip(modify resource: resource, const alg: i32, delta: u64) -> (value: "
      "i64)",
      LowerReadAndSkip);
  table.Add("stateful RngSkip(modify resource: resource, const algorithm: i64, delta: i64) -> ()",
            [](OpContext& op) { LowerReadAndSkip(op); });
  table.Add("StatelessRandomGetAlg() -> (alg: i32)", [](OpContext& op) {
    return IntegerScalar(op.function(), DType::kInt32, kPhiloxAlgorithm);
  });
  table.Add(
      "StatelessRandomGetKeyCounter(seed: Tseed) -> (key: u64, counter: u64) {Tseed: index = i64}",
      LowerGetKeyCounter);
  table.Add(
      "StatelessRandomGetKeyCounterAlg(seed: Tseed) -> (key: u64, counter: u64, alg: i32) "
      "{Tseed: index = i64}",
      LowerGetKeyCounter);
}

}  // namespace frit::ops
