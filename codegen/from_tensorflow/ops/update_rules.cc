#include "codegen/from_tensorflow/ops/update_rules.h"

#include <algorithm>
#include <type_traits>

#include "codegen/composites/arrays.h"
#include "runtime/ops/op_def.h"

namespace frit::ops {

int FindInput(const OpDef& def, absl::string_view name) {
  const auto found = std::ranges::find(def.inputs, name, &ArgDef::name);
  return found == def.inputs.end() ? -1 : static_cast<int>(found - def.inputs.begin());
}

template <typename Number>
Number Update<Number>::operator[](absl::string_view name) const {
  const int input = FindInput(*op.node().def, name);
  const Value real = Widen(op.scalar(input));
  if constexpr (std::is_same_v<Number, Complex>) {
    return {real, op.operand(input).imaginary};
  } else {
    return real;
  }
}

namespace {

using Step = Update<Value>;

void Expect(Value condition, const char* message) {
  Check(condition, absl::StatusCode::kInvalidArgument, message);
}

template <typename Number>
void GradientDescent(Update<Number>& step) {
  step.Descend(step.gradient * step["alpha"]);
}

template <typename Number>
void Momentum(Update<Number>& step) {
  const Number velocity = step.variables[1] = step.variables[1] * step["momentum"] + step.gradient;
  step.Descend(step.op.BoolAttr("use_nesterov")
                   ? step.gradient * step["lr"] + velocity * step["momentum"] * step["lr"]
                   : velocity * step["lr"]);
}

template <typename Number>
void KerasMomentum(Update<Number>& step) {
  const auto accelerate = [&](Number velocity) {
    return velocity * step["momentum"] - step.gradient * step["lr"];
  };
  const Number velocity = step.variables[1] = accelerate(step.variables[1]);
  step.Descend(-(step.op.BoolAttr("use_nesterov") ? accelerate(velocity) : velocity));
}

template <typename Number>
void Adagrad(Update<Number>& step) {
  Number& squares = step.variables[1];
  if (step.op.BoolAttr("update_slots")) squares = squares + Square(step.gradient);
  const Number scaled = step.gradient * step["lr"];
  step.Descend(step.Has("epsilon") ? scaled / (Sqrt(squares) + step["epsilon"])
                                   : scaled * Rsqrt(squares));
}

template <typename Number>
void Adadelta(Update<Number>& step) {
  const Number squares = step.Average(1, Square(step.gradient), "rho");
  const Number update =
      Sqrt(step.variables[2] + step["epsilon"]) * Rsqrt(squares + step["epsilon"]) * step.gradient;
  step.Descend(update * step["lr"]);
  step.Average(2, Square(update), "rho");
}

// With a third slot, it is AMSGrad.
template <typename Number>
void Adam(Update<Number>& step) {
  const Number rate = step["lr"] * Sqrt(1 - step["beta2_power"]) / (1 - step["beta1_power"]);
  Number mean = step.Average(1, step.gradient, "beta1");
  Number squares = step.Average(2, Square(step.gradient), "beta2");
  if constexpr (std::is_same_v<Number, Value>) {
    if (step.variables.size() > 3) squares = step.variables[3] = Max(step.variables[3], squares);
  }
  if (step.op.Flag("use_nesterov"))
    mean = step.gradient * (1 - step["beta1"]) + step["beta1"] * mean;
  step.Descend(mean * rate / (Sqrt(squares) + step["epsilon"]));
}

void AdaMax(Step& step) {
  const Value mean = step.Average(1, step.gradient, "beta1");
  const Value norm = step.variables[2] = Max(step["beta2"] * step.variables[2], Abs(step.gradient));
  step.Descend(step["lr"] / (1 - step["beta1_power"]) * (mean / (norm + step["epsilon"])));
}

// With a third slot, the first is the gradient's mean, by which it is centred.
template <typename Number>
void RmsProp(Update<Number>& step) {
  const int last = static_cast<int>(step.variables.size()) - 1;
  Number variance = step.Average(last - 1, Square(step.gradient), "rho");
  if (last == 3) variance = variance - Square(step.Average(1, step.gradient, "rho"));
  Number& velocity = step.variables[last];
  velocity =
      velocity * step["momentum"] + step.gradient * step["lr"] / Sqrt(variance + step["epsilon"]);
  step.Descend(velocity);
}

void ExpectPenalties(const Step& step) {
  Expect(Ge(step["l1"], 0) & Ge(step["l2"], 0), "l1 and l2 must not be negative");
}

// TensorFlow validates these only for the sparse version.
void ExpectFtrlParameters(const Step& step, bool premultiplied) {
  Expect(premultiplied ? Ge(step["lr"], 0) : Gt(step["lr"], 0), "lr must be positive");
  ExpectPenalties(step);
  Expect(Le(step["lr_power"], 0), "lr_power must not be positive");
  if (step.Has("l2_shrinkage"))
    Expect(Ge(step["l2_shrinkage"], 0), "l2_shrinkage must not be negative");
}

void Ftrl(Step& step) {
  const bool premultiplied = step.op.BoolAttr("multiply_linear_by_lr");
  const Value rate = step["lr"];
  if (step.Has("indices")) ExpectFtrlParameters(step, premultiplied);
  Value pull = step.gradient;
  if (step.Has("l2_shrinkage")) pull = pull + 2 * step["l2_shrinkage"] * step.variables[0];
  // The two forms differ by a factor of the rate in `linear` and everything compared with it.
  const auto times_rate = [&](Value x) { return premultiplied ? x * rate : x; };
  const auto stiffness = [&](Value squares) {
    const Value power = Pow(squares, -step["lr_power"]);
    return premultiplied ? power : power / rate;
  };
  const Value before = stiffness(step.variables[1]);
  const Value after = stiffness(step.variables[1] = step.variables[1] + Square(step.gradient));
  const Value linear = step.variables[2] =
      step.variables[2] + (times_rate(pull) - (after - before) * step.variables[0]);
  const Value threshold = times_rate(step["l1"]);
  step.variables[0] =
      Select(Gt(Abs(linear), threshold),
             (threshold * Sign(linear) - linear) / (after + 2 * times_rate(step["l2"])), 0);
}

void DescendProximally(Step& step, Value rate) {
  const Value moved = step.variables[0] - step.gradient * rate;
  const Value shrunk = Sign(moved) * Max(Abs(moved) - rate * step["l1"], 0);
  step.variables[0] = Select(Gt(step["l1"], 0), shrunk, moved) / (1 + step["l2"] * rate);
}

void ProximalGradientDescent(Step& step) { DescendProximally(step, step["alpha"]); }

void ProximalAdagrad(Step& step) {
  Expect(Gt(step["lr"], 0), "lr must be positive");
  ExpectPenalties(step);
  step.variables[1] = step.variables[1] + Square(step.gradient);
  DescendProximally(step, step["lr"] * Rsqrt(step.variables[1]));
}

// Whether the gradient agrees in sign with its running average, times the decay.
Value Agreement(Step& step) {
  return step["sign_decay"] * Sign(step.gradient) * Sign(step.Average(1, step.gradient, "beta"));
}

void AddSign(Step& step) {
  step.Descend(step["lr"] * (step["alpha"] + Agreement(step)) * step.gradient);
}
void PowerSign(Step& step) {
  step.Descend(step["lr"] * Exp(step["logbase"] * Agreement(step)) * step.gradient);
}

constexpr const char* kNesterov = "use_nesterov: bool = false";
constexpr const char* kUpdateSlots = "update_slots: bool = true";
constexpr const char* kPremultiply = "multiply_linear_by_lr: bool = false";
constexpr const char* kAdamOperands = "beta1_power beta2_power lr beta1 beta2 epsilon grad";

constexpr Optimizer kOptimizers[] = {
    {"GradientDescent", GradientDescent, GradientDescent, 0, "alpha grad"},
    {"Momentum", Momentum, Momentum, 1, "lr grad indices momentum", kNesterov},
    {"KerasMomentum", KerasMomentum, KerasMomentum, 1, "lr grad indices momentum", kNesterov},
    {"Adagrad", Adagrad, Adagrad, 1, "lr grad indices", kUpdateSlots},
    {"AdagradV2", Adagrad, Adagrad, 1, "lr epsilon grad indices", kUpdateSlots},
    {"Adadelta", Adadelta, Adadelta, 2, "lr rho epsilon grad indices"},
    {"Adam", Adam, Adam, 2, kAdamOperands, kNesterov},
    {"AdamWithAmsgrad", Adam, nullptr, 3, kAdamOperands},
    {"AdaMax", AdaMax, nullptr, 2, "beta1_power lr beta1 beta2 epsilon grad"},
    {"RMSProp", RmsProp, RmsProp, 2, "lr rho momentum epsilon grad indices"},
    {"CenteredRMSProp", RmsProp, RmsProp, 3, "lr rho momentum epsilon grad indices"},
    {"Ftrl", Ftrl, nullptr, 2, "grad indices lr l1 l2 lr_power", kPremultiply},
    {"FtrlV2", Ftrl, nullptr, 2, "grad indices lr l1 l2 l2_shrinkage lr_power", kPremultiply},
    {"ProximalGradientDescent", ProximalGradientDescent, nullptr, 0, "alpha l1 l2 grad indices"},
    {"ProximalAdagrad", ProximalAdagrad, nullptr, 1, "lr l1 l2 grad indices"},
    {"AddSign", AddSign, nullptr, 1, "lr alpha sign_decay beta grad"},
    {"PowerSign", PowerSign, nullptr, 1, "lr logbase sign_decay beta grad"},
};

}  // namespace

std::span<const Optimizer> Optimizers() { return kOptimizers; }

}  // namespace frit::ops
