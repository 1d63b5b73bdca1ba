// LSTM and GRU cells that come as one op.

#include <array>

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

// A product with the last axis of `x`, whose other axes are a batch.
Value TimesMatrix(Value x, Value matrix) {
  const int last = x.rank() - 1;
  const Dims labels = JoinDims({AxisRange(0, last), {last + 1}});
  return Convert(Dot(x, matrix, labels, {last + 1, last}, last + 1), x.dtype());
}

// A layer on an input and a state side by side. The input's share is apart, so that it can be
// computed for all steps at once.
class JointLayer {
 public:
  JointLayer(Value weights, Value bias, Value input, Value state, Extent gates)
      : weights_(Widen(weights)), bias_(Widen(bias)), inputs_(input.dim(-1)) {
    const Extent cells = state.dim(1);
    const Shape expected = {inputs_ + cells, gates * cells};
    Require(weights.shape() == expected && bias.shape() == Shape{expected[1]} &&
                input.dim(-2) == state.dim(0),
            "the input ", input.shape(), ", state ", state.shape(), ", weights ", weights.shape(),
            " and bias ", bias.shape(), " do not fit together");
  }

  Value OfInput(Value input) const {
    return TimesMatrix(Widen(input), SliceAxis(weights_, 0, 0, inputs_)) + bias_;
  }
  Value OfState(Value state) const {
    return TimesMatrix(state, SliceAxis(weights_, 0, inputs_, state.dim(1)));
  }

 private:
  Value weights_;
  Value bias_;
  Extent inputs_;
};

// The outputs of an LSTM op, in order.
enum LstmOutput : uint8_t {
  kInputGate,
  kCell,
  kForgetGate,
  kOutputGate,
  kCandidate,
  kSquashedCell,
  kHidden
};

// The inputs from `first` on are x, the cell and hidden states, weights, three peepholes and a
// bias.
class Lstm {
 public:
  Lstm(const OpContext& op, int first)
      : op_(op),
        first_peephole_(first + 4),
        cell_(Widen(op.input(first + 1, 2))),
        hidden_(Widen(op.input(first + 2, 2))),
        layer_(op.input(first + 3), op.input(first + 7), op.input(first), hidden_, 4) {
    RequireSameShape(cell_, hidden_);
  }

  const JointLayer& layer() const { return layer_; }

  Values Step(Value input_share) {
    const Value sums = input_share + layer_.OfState(hidden_);
    const auto sum = [&](int gate) {
      return SliceAxis(sums, 1, gate * cell_.dim(1), cell_.dim(1));
    };
    // The second version has no bias for the forget gate, and puts it before the candidate.
    const bool is_first_version = op_.HasAttr("forget_bias");
    const Value forget_sum = is_first_version ? sum(2) + op_.FloatAttr("forget_bias") : sum(1);

    Values out(kHidden + 1);
    out[kInputGate] = Gate(sum(0), 0);
    out[kForgetGate] = Gate(forget_sum, 1);
    out[kCandidate] = Tanh(sum(is_first_version ? 1 : 2));
    cell_ = out[kCandidate] * out[kInputGate] + cell_ * out[kForgetGate];
    if (const float clip = op_.FloatAttr("cell_clip"); clip > 0) cell_ = Clamp(cell_, -clip, clip);
    out[kCell] = cell_;
    out[kOutputGate] = Gate(sum(3), 2);
    out[kSquashedCell] = Tanh(cell_);
    out[kHidden] = hidden_ = out[kSquashedCell] * out[kOutputGate];
    for (Value& value : out) value = Convert(value, op_.output_type());
    return out;
  }

 private:
  Value Gate(Value sum, int peephole) const {
    if (!op_.BoolAttr("use_peephole")) return Logistic(sum);
    return Logistic(
        sum + cell_ * AlongAxis(Widen(op_.input(first_peephole_ + peephole, 1)), cell_.shape(), 1));
  }

  const OpContext& op_;
  int first_peephole_;
  Value cell_;
  Value hidden_;
  JointLayer layer_;
};

Values LowerLstmCell(OpContext& op) {
  const Value x = op.input(0, 2);
  Lstm lstm(op, 0);
  return lstm.Step(lstm.layer().OfInput(x));
}

// Unrolled. Outputs past `seq_len_max` are zero.
Values LowerBlockLstm(OpContext& op) {
  const Value x = op.input(1, 3);
  const Extent steps = op.IntInput(0);
  Require(steps >= 0 && steps <= x.dim(0), "seq_len_max must be in [0, ", x.dim(0), "], got ",
          steps);
  Lstm lstm(op, 1);
  const Value shares = lstm.layer().OfInput(SliceAxis(x, 0, 0, steps));
  std::array<Values, kHidden + 1> histories;
  for (int64_t step = 0; step < steps; ++step) {
    const Values out = lstm.Step(TakeAt(shares, 0, step));
    for (size_t i = 0; i < out.size(); ++i) histories[i].push_back(InsertAxis(out[i], 0));
  }
  const Value rest =
      Full(op.function(), x.dtype(), JoinDims({{x.dim(0) - steps}, op.input(2).shape()}), 0);
  Values outputs;
  for (Values& history : histories) {
    history.push_back(rest);
    outputs.push_back(Concat(history, 0));
  }
  return outputs;
}

Values LowerGruCell(OpContext& op) {
  const Value x = op.input(0, 2);
  const Value state = op.input(1, 2);
  const JointLayer gate_layer(op.input(2), op.input(4), x, state, 2);
  const JointLayer candidate_layer(op.input(3), op.input(5), x, state, 1);
  const Value gates = Logistic(gate_layer.OfInput(x) + gate_layer.OfState(state));
  const Value reset = SliceAxis(gates, 1, 0, state.dim(1));
  const Value update = SliceAxis(gates, 1, state.dim(1), state.dim(1));
  const Value candidate = Tanh(candidate_layer.OfInput(x) + candidate_layer.OfState(state * reset));
  return {reset, update, candidate, update * (state - candidate) + candidate};
}

}  // namespace

void AddRecurrentOps(OpTable& table) {
  const char* const lstm =
      "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T) -> "
      "(i: T, cs: T, f: T, o: T, ci: T, co: T, h: T) {T: f16|f32, use_peephole: bool = false, ";
  const char* const first_version = "forget_bias: float = 1.0, cell_clip: float = 3.0}";
  table.Add(absl::StrCat("LSTMBlockCell(", lstm, first_version), LowerLstmCell);
  table.Add(absl::StrCat("BlockLSTM(const seq_len_max: i64, ", lstm, first_version),
            LowerBlockLstm);
  table.Add(absl::StrCat("BlockLSTMV2(const seq_len_max: i64, ", lstm, "cell_clip: float = 0.0}"),
            LowerBlockLstm);
  table.Add(
      "GRUBlockCell(x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T) -> (r: T, u: T, c: T, h: T) "
      "{T: f32}",
      LowerGruCell);
}

}  // namespace frit::ops
