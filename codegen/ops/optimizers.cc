// The optimisers' update rules, each for a whole variable and for some of its rows.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "codegen/lowering/evaluator_kernel.h"
#include "codegen/ops/families.h"
#include "codegen/ops/helpers.h"
#include "runtime/base/status.h"

namespace frit::ops {
namespace {

// A position among the inputs of an op with no lists, or -1.
int FindInput(const OpDef& def, absl::string_view name) {
  const auto found = std::ranges::find(def.inputs, name, &ArgDef::name);
  return found == def.inputs.end() ? -1 : static_cast<int>(found - def.inputs.begin());
}

// What an update rule works on. It replaces the values of the variables.
struct Step {
  const OpContext& op;
  Values variables;  // The weights, and then the optimiser's slots for them.
  Value gradient;

  bool Has(absl::string_view name) const { return FindInput(*op.node().def, name) >= 0; }
  // A hyperparameter.
  Value operator[](absl::string_view name) const {
    return Widen(op.scalar(FindInput(*op.node().def, name)));
  }
  void Descend(Value amount) { variables[0] = variables[0] - amount; }
  // Moves a running average towards `sample`, and returns it.
  Value Average(int slot, Value sample, absl::string_view decay) {
    return variables[slot] = variables[slot] + (sample - variables[slot]) * (1 - (*this)[decay]);
  }
};

using Rule = void (*)(Step&);

void Expect(Value condition, const char* message) {
  Check(condition, absl::StatusCode::kInvalidArgument, message);
}

void GradientDescent(Step& step) { step.Descend(step.gradient * step["alpha"]); }

void Momentum(Step& step) {
  const Value velocity = step.variables[1] = step.variables[1] * step["momentum"] + step.gradient;
  step.Descend(step.op.BoolAttr("use_nesterov")
                   ? step.gradient * step["lr"] + velocity * step["momentum"] * step["lr"]
                   : velocity * step["lr"]);
}

void KerasMomentum(Step& step) {
  const auto accelerate = [&](Value velocity) {
    return velocity * step["momentum"] - step.gradient * step["lr"];
  };
  const Value velocity = step.variables[1] = accelerate(step.variables[1]);
  step.Descend(-(step.op.BoolAttr("use_nesterov") ? accelerate(velocity) : velocity));
}

void Adagrad(Step& step) {
  Value& squares = step.variables[1];
  if (step.op.BoolAttr("update_slots")) squares = squares + Square(step.gradient);
  const Value scaled = step.gradient * step["lr"];
  step.Descend(step.Has("epsilon") ? scaled / (Sqrt(squares) + step["epsilon"])
                                   : scaled * Rsqrt(squares));
}

void Adadelta(Step& step) {
  const Value squares = step.Average(1, Square(step.gradient), "rho");
  const Value update =
      Sqrt(step.variables[2] + step["epsilon"]) * Rsqrt(squares + step["epsilon"]) * step.gradient;
  step.Descend(update * step["lr"]);
  step.Average(2, Square(update), "rho");
}

// With a third slot, it is AMSGrad.
void Adam(Step& step) {
  const Value rate = step["lr"] * Sqrt(1 - step["beta2_power"]) / (1 - step["beta1_power"]);
  Value mean = step.Average(1, step.gradient, "beta1");
  Value squares = step.Average(2, Square(step.gradient), "beta2");
  if (step.variables.size() > 3) squares = step.variables[3] = Max(step.variables[3], squares);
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
void RmsProp(Step& step) {
  const int last = static_cast<int>(step.variables.size()) - 1;
  Value variance = step.Average(last - 1, Square(step.gradient), "rho");
  if (last == 3) variance = variance - Square(step.Average(1, step.gradient, "rho"));
  Value& velocity = step.variables[last];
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

// A repeated row needs the result of its earlier update, which one pass cannot give. So the
// lowering aborts, the launch falls back, and SparseKernel makes several passes.
void AbortOnRepeats(Value indices) {
  const int64_t pairs = indices.size() - 1;
  if (pairs < 1) return;
  const Value sorted = Gather(indices, ArgSort(indices, 0), 0);
  Check(Ne(SliceAxis(sorted, 0, 0, pairs), SliceAxis(sorted, 0, 1, pairs)),
        absl::StatusCode::kAborted, "an index is repeated");
}

void Apply(const OpContext& op, Rule rule) {
  const OpDef& def = *op.node().def;
  const DType dtype = op.node().attr<DType>("T");
  Values whole;
  for (int i = 0; def.inputs[i].use == InputUse::kModifiesVariable; ++i) {
    // TensorFlow's optimisers report this as an internal error.
    if (!op.variable(i).current.value) {
      Reject(absl::StatusCode::kInternal,
             {"the variable '", op.variable(i).name, "' is uninitialized"});
    }
    whole.push_back(op.ReadVariable(i, dtype));
  }
  Value indices;
  if (const int input = FindInput(def, "indices"); input >= 0) {
    indices = op.input(input, 1);
    Require(whole[0].rank() > 0, "a scalar has no rows to update");
    CheckInRange(indices, whole[0].dim(0), "indices");
    AbortOnRepeats(indices);
  }
  Step step = {op, {}, Widen(op.input(FindInput(def, "grad")))};
  for (const Value value : whole) {
    RequireSameShape(whole[0], value);
    step.variables.push_back(Widen(indices ? Gather(value, indices, 0) : value));
  }
  RequireSameShape(step.variables[0], step.gradient);
  rule(step);
  for (int i = 0; i < std::ssize(whole); ++i) {
    const Value updated = Convert(step.variables[i], dtype);
    op.AssignVariable(i, dtype,
                      indices ? Scatter(whole[i], indices, updated, Opcode::kCopy) : updated);
  }
}

absl::StatusOr<Tensor> TakeRows(const Tensor& tensor, const Dims& rows) {
  Shape shape = tensor.shape();
  shape[0] = std::ssize(rows);
  FRIT_ASSIGN_OR_RETURN(Tensor taken, Tensor::Allocate(tensor.dtype(), shape));
  const int64_t row_bytes = tensor.byte_size() / tensor.dim(0);
  auto* out = static_cast<char*>(taken.mutable_data());
  for (const int64_t row : rows) {
    out = std::copy_n(static_cast<const char*>(tensor.data()) + row * row_bytes, row_bytes, out);
  }
  return taken;
}

// Where indices repeat, applies every row's first update, then every second one, and so on.
class SparseKernel final : public OpKernel {
 public:
  static absl::StatusOr<std::unique_ptr<OpKernel>> Make(const Node& node,
                                                        const KernelEnvironment& environment) {
    auto kernel = std::make_unique<SparseKernel>();
    FRIT_ASSIGN_OR_RETURN(kernel->one_pass_, MakeEvaluatorKernel(node, environment));
    kernel->gradient_input_ = FindInput(*node.def, "grad");
    kernel->indices_input_ = FindInput(*node.def, "indices");
    return kernel;
  }

  absl::Status Compute(KernelContext& context) override {
    if (absl::Status status = one_pass_->Compute(context); !absl::IsAborted(status)) return status;
    const Tensor gradient = context.inputs[gradient_input_];
    const Tensor indices = context.inputs[indices_input_];
    absl::flat_hash_map<int64_t, size_t> occurrences;
    std::vector<Dims> passes;
    for (int64_t i = 0; i < indices.size(); ++i) {
      const size_t pass = occurrences[indices.IntegerAt(i)]++;
      if (pass == passes.size()) passes.emplace_back();
      passes[pass].push_back(i);
    }
    for (const Dims& rows : passes) {
      FRIT_ASSIGN_OR_RETURN(context.inputs[gradient_input_], TakeRows(gradient, rows));
      FRIT_ASSIGN_OR_RETURN(context.inputs[indices_input_], TakeRows(indices, rows));
      FRIT_RETURN_IF_ERROR(one_pass_->Compute(context));
    }
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<OpKernel> one_pass_;
  int gradient_input_ = 0;
  int indices_input_ = 0;
};

struct Optimizer {
  const char* name;
  Rule rule;
  int slots;
  // In order. An optimiser has a sparse version if `indices` is among them; the dense one omits it.
  const char* operands;
  const char* flag = nullptr;
};

constexpr const char* kNesterov = "use_nesterov: bool = false";
constexpr const char* kUpdateSlots = "update_slots: bool = true";
constexpr const char* kPremultiply = "multiply_linear_by_lr: bool = false";
constexpr const char* kAdamOperands = "beta1_power beta2_power lr beta1 beta2 epsilon grad";

constexpr Optimizer kOptimizers[] = {
    {"GradientDescent", GradientDescent, 0, "alpha grad"},
    {"Momentum", Momentum, 1, "lr grad indices momentum", kNesterov},
    {"KerasMomentum", KerasMomentum, 1, "lr grad indices momentum", kNesterov},
    {"Adagrad", Adagrad, 1, "lr grad indices", kUpdateSlots},
    {"AdagradV2", Adagrad, 1, "lr epsilon grad indices", kUpdateSlots},
    {"Adadelta", Adadelta, 2, "lr rho epsilon grad indices"},
    {"Adam", Adam, 2, kAdamOperands, kNesterov},
    {"AdamWithAmsgrad", Adam, 3, kAdamOperands},
    {"AdaMax", AdaMax, 2, "beta1_power lr beta1 beta2 epsilon grad"},
    {"RMSProp", RmsProp, 2, "lr rho momentum epsilon grad indices"},
    {"CenteredRMSProp", RmsProp, 3, "lr rho momentum epsilon grad indices"},
    {"Ftrl", Ftrl, 2, "grad indices lr l1 l2 lr_power", kPremultiply},
    {"FtrlV2", Ftrl, 2, "grad indices lr l1 l2 l2_shrinkage lr_power", kPremultiply},
    {"ProximalGradientDescent", ProximalGradientDescent, 0, "alpha l1 l2 grad indices"},
    {"ProximalAdagrad", ProximalAdagrad, 1, "lr l1 l2 grad indices"},
    {"AddSign", AddSign, 1, "lr alpha sign_decay beta grad"},
    {"PowerSign", PowerSign, 1, "lr logbase sign_decay beta grad"},
};

OpEntry AddOptimizer(OpTable& table, const Optimizer& optimizer, bool sparse) {
  std::string signature = absl::StrCat("stateful Resource", sparse ? "Sparse" : "", "Apply",
                                       optimizer.name, "(modify var: resource");
  for (int i = 0; i < optimizer.slots; ++i)
    absl::StrAppend(&signature, ", modify slot", i, ": resource");
  for (const absl::string_view operand : absl::StrSplit(optimizer.operands, ' ')) {
    if (operand != "indices") {
      absl::StrAppend(&signature, ", ", operand, ": T");
    } else if (sparse) {
      absl::StrAppend(&signature, ", indices: Tindices");
    }
  }
  absl::StrAppend(&signature, ") -> () {T: floating, use_locking: bool = false",
                  sparse ? ", Tindices: index" : "");
  if (optimizer.flag != nullptr) absl::StrAppend(&signature, ", ", optimizer.flag);
  return table.AddClosure(signature + "}", [rule = optimizer.rule](OpContext& op) {
    Apply(op, rule);
    return Values();
  });
}

}  // namespace

void AddOptimizerOps(OpTable& table) {
  for (const Optimizer& optimizer : kOptimizers) {
    AddOptimizer(table, optimizer, false);
    if (absl::StrContains(optimizer.operands, "indices")) {
      AddOptimizer(table, optimizer, true).def().make_kernel = SparseKernel::Make;
    }
  }
}

}  // namespace frit::ops
