// If, Case and While, each of whose functions runs on an executor of its own.

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "runtime/base/status.h"
#include "runtime/exec/executor.h"
#include "runtime/host_ops/families.h"
#include "runtime/transforms/inline_calls.h"

namespace frit {
namespace {

Output SkipIdentities(Output output) {
  while (output.node->op == "Identity" || output.node->op == "IdentityN") {
    output = output.node->inputs[output.index];
  }
  return output;
}

// The values of the inputs from `first` on that are constants; the others are not valid().
std::vector<Tensor> ConstantInputs(const Node& node, size_t first) {
  std::vector<Tensor> constants;
  for (const Output& input : std::span(node.inputs).subspan(first)) {
    const Node& source = *SkipIdentities(input).node;
    constants.push_back(source.op == "Const" ? source.attr<Tensor>("value") : Tensor());
  }
  return constants;
}

std::vector<DType> TypesOf(const std::vector<Node*>& boundary) {
  std::vector<DType> types;
  types.reserve(boundary.size());
  for (const Node* node : boundary) types.push_back(node->attr<DType>("T"));
  return types;
}

// A function that a node calls.
class Callee {
 public:
  Callee(const Node& caller, FunctionRef function, const KernelEnvironment& environment)
      : caller_(caller), function_(std::move(function)), environment_(environment) {}

  // Weights that the body sees as constants can be prepared once, and shapes folded.
  void BindConstants(std::vector<Tensor> constants) { constants_ = std::move(constants); }

  absl::StatusOr<FunctionBody> Instantiate() const {
    FRIT_ASSIGN_OR_RETURN(FunctionBody body,
                          PrepareFunction(function_, environment_.library, *environment_.registry));
    FRIT_RETURN_IF_ERROR(RequireAllResolved(body.graph));
    return body;
  }

  // Takes null for any one result.
  void ExpectTypes(std::vector<DType> arguments, const std::vector<DType>* results) {
    argument_types_ = std::move(arguments);
    result_types_ = results;
  }

  // Prepares it now, unless it is part of itself, or of a nest that could be too large to go
  // through. It then waits for its first call.
  absl::Status PrepareEarly() {
    if (std::ranges::count(preparing_, function_.name) > 0) return absl::OkStatus();
    if (!preparing_.empty() && ++nested_count_ > kMaxNestedEarly) return absl::OkStatus();
    return Prepare();
  }

  absl::Status Call(std::span<Tensor> arguments, std::span<Tensor> results, const RunContext* run) {
    FRIT_RETURN_IF_ERROR(Prepare());
    return (*executor_)->Run(arguments, results, run);
  }

 private:
  absl::Status Prepare() {
    std::call_once(prepared_, [this] {
      if (preparing_.empty()) nested_count_ = 0;
      preparing_.push_back(function_.name);
      const absl::Cleanup done = [] { preparing_.pop_back(); };
      executor_ = Build();
    });
    if (executor_.ok()) return absl::OkStatus();
    return Annotate(executor_.status(), "the function '", function_.name, "' of '", caller_.name,
                    "'");
  }

  absl::StatusOr<std::unique_ptr<Executor>> Build() const {
    FRIT_ASSIGN_OR_RETURN(FunctionBody body, Instantiate());
    if (TypesOf(body.arguments) != argument_types_ ||
        (result_types_ == nullptr ? body.results.size() != 1
                                  : TypesOf(body.results) != *result_types_)) {
      return InvalidArgument("its arguments and results do not match the node's");
    }
    for (size_t i = 0; i < constants_.size(); ++i) {
      if (!constants_[i].valid()) continue;
      Node& argument = *body.arguments[i];
      argument.op = "Const";
      argument.def = nullptr;
      argument.attrs = {{"dtype", constants_[i].dtype()}, {"value", constants_[i]}};
    }
    FRIT_RETURN_IF_ERROR(ResolveOps(body.graph, *environment_.registry));
    for (const char* name : {"_XlaMustCompile", "_xla_outside_compilation"}) {
      const auto inherited = caller_.attrs.find(name);
      if (inherited == caller_.attrs.end()) continue;
      for (Node* node : body.graph.nodes()) node->attrs.insert(*inherited);
    }
    if (environment_.optimize_body) FRIT_RETURN_IF_ERROR(environment_.optimize_body(body.graph));
    return Executor::Create(std::move(body.graph), environment_);
  }

  static constexpr int kMaxNestedEarly = 16;
  static inline thread_local std::vector<std::string> preparing_;
  static inline thread_local int nested_count_ = 0;  // Within the first of those.

  const Node& caller_;
  const FunctionRef function_;
  const KernelEnvironment environment_;
  std::vector<Tensor> constants_;
  std::vector<DType> argument_types_;
  const std::vector<DType>* result_types_ = nullptr;
  std::once_flag prepared_;
  absl::StatusOr<std::unique_ptr<Executor>> executor_;
};

// A scalar is true unless it is zero or the empty string, and any other tensor unless it is empty.
bool IsTrue(const Tensor& value) {
  if (value.rank() > 0) return value.size() > 0;
  if (value.dtype() == DType::kString) return !value.elements<std::string>()[0].empty();
  return !IsPlain(value.dtype()) || value.DoubleAt(0) != 0;
}

class BranchKernel final : public OpKernel {
 public:
  BranchKernel(const Node& node, const KernelEnvironment& environment)
      : node_(node), is_case_(node.op.ends_with("Case")) {
    const std::vector<FunctionRef> functions =
        is_case_ ? node.attr<std::vector<FunctionRef>>("branches")
                 : std::vector{node.attr<FunctionRef>("else_branch"),
                               node.attr<FunctionRef>("then_branch")};
    for (const FunctionRef& function : functions) {
      Callee& branch =
          *branches_.emplace_back(std::make_unique<Callee>(node, function, environment));
      branch.ExpectTypes(node.attr<std::vector<DType>>("Tin"), &node.output_types);
      branch.BindConstants(ConstantInputs(node, 1));
      // A branch that Frit cannot run is an error only once it is taken.
      branch.PrepareEarly().IgnoreError();
    }
  }

  absl::Status Compute(KernelContext& context) override {
    const Tensor& selector = context.inputs[0];
    if (is_case_ && (selector.rank() != 0 || branches_.empty())) {
      return InvalidArgument(node_.Describe(), ": expected a scalar index and some branches, got ",
                             selector.TypeToString(), " and ", branches_.size());
    }
    const int64_t index = is_case_ ? selector.IntegerAt(0) : IsTrue(selector);
    Callee& branch =
        index >= 0 && index < std::ssize(branches_) ? *branches_[index] : *branches_.back();
    return branch.Call(context.inputs.subspan(1), context.outputs, context.run);
  }
  bool NamesItsErrors() const override { return true; }

 private:
  const Node& node_;
  const bool is_case_;
  std::vector<std::unique_ptr<Callee>> branches_;
};

class WhileKernel final : public OpKernel {
 public:
  static absl::StatusOr<std::unique_ptr<OpKernel>> Make(const Node& node,
                                                        const KernelEnvironment& environment) {
    auto kernel = std::make_unique<WhileKernel>(node, environment);
    FRIT_ASSIGN_OR_RETURN(const std::vector<Tensor> constants, kernel->InvariantConstants(node));
    kernel->condition_.ExpectTypes(node.output_types, nullptr);
    kernel->body_.ExpectTypes(node.output_types, &node.output_types);
    for (Callee* callee : {&kernel->condition_, &kernel->body_}) {
      callee->BindConstants(constants);
      FRIT_RETURN_IF_ERROR(callee->PrepareEarly());
    }
    return kernel;
  }

  WhileKernel(const Node& node, const KernelEnvironment& environment)
      : condition_(node, node.attr<FunctionRef>("cond"), environment),
        body_(node, node.attr<FunctionRef>("body"), environment) {}

  absl::Status Compute(KernelContext& context) override {
    std::ranges::move(context.inputs, context.outputs.begin());
    const std::span<Tensor> state = context.outputs;
    // The inputs' own storage holds each call's arguments.
    const std::span<Tensor> arguments = context.inputs;
    while (true) {
      Tensor proceed;
      std::ranges::copy(state, arguments.begin());
      FRIT_RETURN_IF_ERROR(condition_.Call(arguments, {&proceed, 1}, context.run));
      if (!IsTrue(proceed)) return absl::OkStatus();
      // Moved, so that the body can update lists and buffers in place.
      std::ranges::move(state, arguments.begin());
      FRIT_RETURN_IF_ERROR(body_.Call(arguments, state, context.run));
    }
  }
  bool NamesItsErrors() const override { return true; }

 private:
  absl::StatusOr<std::vector<Tensor>> InvariantConstants(const Node& node) const {
    FRIT_ASSIGN_OR_RETURN(const FunctionBody body, body_.Instantiate());
    std::vector<Tensor> constants = ConstantInputs(node, 0);
    for (size_t i = 0; i < constants.size(); ++i) {
      const bool is_invariant =
          i < std::min(body.results.size(), body.arguments.size()) &&
          SkipIdentities(body.results[i]->inputs[0]).node == body.arguments[i];
      if (!is_invariant) constants[i] = Tensor();
    }
    return constants;
  }

  Callee condition_;
  Callee body_;
};

}  // namespace

void RegisterFunctionalOps(OpRegistry& registry) {
  const auto make_branch = [](const Node& node, const KernelEnvironment& environment) {
    return std::make_unique<BranchKernel>(node, environment);
  };
  for (const char* prefix : {"stateful ", "Stateless"}) {
    registry.Add(absl::StrCat(prefix,
                              "If(cond: Tcond, input: Tin) -> (output: Tout) {Tcond: type, "
                              "Tin: list(type), Tout: list(type), then_branch: func, "
                              "else_branch: func}"),
                 make_branch);
    registry.Add(absl::StrCat(prefix,
                              "Case(branch_index: i32, input: Tin) -> (output: Tout) "
                              "{Tin: list(type), Tout: list(type), branches: list(func)}"),
                 make_branch);
    registry.Add(
        absl::StrCat(prefix,
                     "While(input: T) -> (output: T) {T: list(type), cond: func, body: func}"),
        WhileKernel::Make);
  }
}

}  // namespace frit
