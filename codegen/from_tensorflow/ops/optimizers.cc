// Applies the optimisers' update rules to whole variables, and to some of their rows.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "codegen/from_tensorflow/lowering/evaluator_kernel.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/update_rules.h"
#include "runtime/base/status.h"

namespace frit::ops {
namespace {

// Below, a list of values holds two for each complex tensor: its real and its imaginary part.
void AppendParts(Values& parts, const Operand& operand) {
  parts.push_back(operand.value);
  if (operand.imaginary) parts.push_back(operand.imaginary);
}

// The variables' new values.
Values Follow(const OpContext& op, const Optimizer& optimizer, const Values& variables,
              const Values& gradient) {
  for (const Value variable : variables) RequireSameShape(variable, gradient[0]);
  Values updated;
  if (gradient.size() == 1) {
    Update<Value> update{op, {}, Widen(gradient[0])};
    for (const Value variable : variables) update.variables.push_back(Widen(variable));
    optimizer.rule(update);
    for (const Value value : update.variables)
      updated.push_back(Convert(value, gradient[0].dtype()));
    return updated;
  }
  Update<Complex> update{op, {}, {gradient[0], gradient[1]}};
  for (size_t i = 0; i < variables.size(); i += 2) {
    update.variables.push_back({variables[i], variables[i + 1]});
  }
  optimizer.complex_rule(update);
  for (const Complex value : update.variables) AppendParts(updated, ToOperand(value));
  return updated;
}

Values GatherEach(Values values, Value rows) {
  for (Value& value : values) value = Gather(value, rows, 0);
  return values;
}

// A repeated row needs the result of its earlier update, which one pass cannot give. So the
// lowering aborts, the launch falls back, and SparseKernel makes several passes.
void AbortOnRepeats(Value indices) {
  const Extent pairs = indices.size() - 1;
  if (pairs < 1) return;
  const Value sorted = Gather(indices, ArgSort(indices, 0), 0);
  Check(Ne(SliceAxis(sorted, 0, 0, pairs), SliceAxis(sorted, 0, 1, pairs)),
        absl::StatusCode::kAborted, "an index is repeated");
}

Values FollowForRows(const OpContext& op, const Optimizer& optimizer, Values variables,
                     const Values& gradient, Value indices) {
  Require(variables[0].rank() > 0, "a scalar has no rows to update");
  for (const Value variable : variables) RequireSameShape(variables[0], variable);
  CheckInRange(indices, variables[0].dim(0), "indices");
  AbortOnRepeats(indices);
  const Values rows = Follow(op, optimizer, GatherEach(variables, indices), gradient);
  for (size_t i = 0; i < variables.size(); ++i) {
    variables[i] = Scatter(variables[i], indices, rows[i], Opcode::kCopy);
  }
  return variables;
}

void Apply(const OpContext& op, const Optimizer& optimizer) {
  const OpDef& def = *op.node().def;
  const DType dtype = op.node().attr<DType>("T");
  Values variables;
  for (int i = 0; i <= optimizer.slots; ++i) {
    // TensorFlow's optimisers report this as an internal error.
    if (!op.variable(i).current.value) {
      Reject(absl::StatusCode::kInternal,
             {"the variable '", op.variable(i).name, "' is uninitialized"});
    }
    AppendParts(variables, ReadParts(op, i, dtype));
  }
  Values gradient;
  AppendParts(gradient, op.operand(FindInput(def, "grad")));
  const int indices = FindInput(def, "indices");
  variables = indices < 0 ? Follow(op, optimizer, variables, gradient)
                          : FollowForRows(op, optimizer, variables, gradient, op.input(indices, 1));
  for (int i = 0; i <= optimizer.slots; ++i) {
    const Value* parts = &variables[i * gradient.size()];
    AssignParts(op, i, dtype, {parts[0], IsComplex(dtype) ? parts[1] : Value()});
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
  absl::StrAppend(&signature, ") -> () {T: floating",
                  optimizer.complex_rule != nullptr ? "|complex" : "",
                  ", use_locking: bool = false", sparse ? ", Tindices: index" : "");
  if (optimizer.flag != nullptr) absl::StrAppend(&signature, ", ", optimizer.flag);
  return table.AddOnOperands(signature + "}", [&optimizer](OpContext& op) {
    Apply(op, optimizer);
    return std::vector<Operand>();
  });
}

}  // namespace

void AddOptimizerOps(OpTable& table) {
  for (const Optimizer& optimizer : Optimizers()) {
    AddOptimizer(table, optimizer, false);
    if (absl::StrContains(optimizer.operands, "indices")) {
      AddOptimizer(table, optimizer, true).def().make_kernel = SparseKernel::Make;
    }
  }
}

}  // namespace frit::ops
