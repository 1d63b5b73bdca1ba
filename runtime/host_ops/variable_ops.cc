// Handles of resource variables, and the ref variables of TensorFlow 1. At run time a reference
// is a handle too (see References), so most ref ops borrow the kernel of their resource twin.

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/resources/variable.h"

namespace frit {
namespace {

absl::StatusOr<RefPtr<Resource>> NewVariable(const Node& node, const std::string& name) {
  return RefPtr<Resource>(MakeRef<Variable>(name, node.attr<DType>("dtype")));
}

absl::Status NewTemporaryVariable(const Node& node, KernelContext& context) {
  const auto& shape = node.attr<PartialShape>("shape");
  if (!shape.IsFullyKnown()) return InvalidArgument("the shape ", shape.ToString(), " is partial");
  const auto variable = MakeRef<Variable>(node.name, node.attr<DType>("dtype"));
  FRIT_ASSIGN_OR_RETURN(Tensor zeros, Tensor::Zeros(variable->dtype(), *shape.dims));
  context.outputs[0] = AnonymousHandle(node.name, variable);
  return variable->Assign(std::move(zeros));
}

absl::Status IsInitialized(const Node&, KernelContext& context) {
  context.outputs[0] = Tensor::Scalar(IsInitializedVariable(context.inputs[0]));
  return absl::OkStatus();
}

// Executors keep the handles of variables, so a destroyed one stays in its slot, without a value.
absl::Status DestroyResource(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(ResourceSlot * slot, SlotFromHandle(context.inputs[0]));
  const RefPtr<Resource> resource = slot->GetAny();
  auto* variable = dynamic_cast<Variable*>(resource.get());
  const bool exists = variable != nullptr ? variable->IsInitialized() : resource.get() != nullptr;
  if (!exists && !node.attr<bool>("ignore_lookup_error")) {
    return NotFound("the resource '", slot->name(), "' does not exist");
  }
  if (variable != nullptr) {
    variable->Reset();
  } else {
    slot->Clear();
  }
  return absl::OkStatus();
}

absl::Status Assign(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(context.inputs[0]));
  context.outputs[0] = context.inputs[0];
  const VariableTransaction::Access access{variable.get(), true};
  VariableTransaction transaction({&access, 1});
  const Tensor& old_value = transaction.value(0);
  Tensor& value = context.inputs[1];
  if (node.attr<bool>("validate_shape") && old_value.valid() &&
      old_value.shape() != value.shape()) {
    return InvalidArgument("cannot assign ", value.TypeToString(), " to the variable '",
                           variable->name(), "', which is ", old_value.TypeToString());
  }
  return transaction.Assign(0, std::move(value));
}

absl::Status Forward(const Node&, KernelContext& context) {
  context.outputs[0] = std::move(context.inputs[0]);
  return absl::OkStatus();
}

// Runs the resource op that takes the same inputs, and outputs the first reference.
class TwinKernel final : public OpKernel {
 public:
  static absl::StatusOr<std::unique_ptr<OpKernel>> Make(const Node& node, const std::string& op,
                                                        const KernelEnvironment& environment) {
    auto kernel = std::make_unique<TwinKernel>();
    Node& twin = kernel->twin_ = node;
    kernel->num_variables_ =
        static_cast<int>(std::ranges::count(node.def->inputs, true, &ArgDef::is_ref));
    twin.op = op;
    twin.def = environment.registry->Find(op);
    if (twin.def == nullptr) return Unimplemented("it needs the op ", op, ", which Frit lacks");
    twin.attrs["dtype"] = node.attr<DType>("T");
    FRIT_ASSIGN_OR_RETURN(twin.output_types, twin.def->Complete(twin));
    FRIT_ASSIGN_OR_RETURN(kernel->kernel_, twin.def->make_kernel(twin, environment));
    return kernel;
  }

  absl::Status Compute(KernelContext& context) override {
    // The resource ops report this with other codes.
    for (int i = 0; i < num_variables_; ++i) {
      FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(context.inputs[i]));
      if (!variable->IsInitialized()) return UninitializedVariableError(variable->name());
    }
    context.outputs[0] = context.inputs[0];
    KernelContext twin_context{context.inputs, {}, context.run};
    return kernel_->Compute(twin_context);
  }

 private:
  Node twin_;
  int num_variables_ = 0;
  std::unique_ptr<OpKernel> kernel_;
};

void AddTwin(OpRegistry& registry, absl::string_view name, std::string resource_op,
             absl::string_view more_inputs, absl::string_view more_attrs = "") {
  registry.Add(
      absl::StrCat("stateful ", name, "(ref variable: T, ", more_inputs, ") -> (ref ",
                   absl::StartsWith(name, "Apply") ? "out" : "output_ref", ": T) {T: type",
                   more_attrs, "}"),
      [op = std::move(resource_op)](const Node& node, const KernelEnvironment& environment) {
        return TwinKernel::Make(node, op, environment);
      });
}

void AddScatterTwins(OpRegistry& registry) {
  for (const char* kind : {"Update", "Add", "Sub", "Mul", "Div", "Min", "Max", "NdUpdate", "NdAdd",
                           "NdSub", "NdMin", "NdMax"}) {
    const std::string name = absl::StrCat("Scatter", kind);
    AddTwin(registry, name, "Resource" + name, "indices: Tindices, updates: T",
            ", Tindices: index");
  }
}

// An optimiser's further variables, and then its other operands.
void AddOptimizerTwin(OpRegistry& registry, absl::string_view optimizer, int slots, int operands) {
  std::string inputs;
  for (int i = 0; i < slots; ++i) absl::StrAppend(&inputs, "ref slot", i, ": T, ");
  for (int i = 0; i < operands; ++i) absl::StrAppend(&inputs, "operand", i, ": T, ");
  const std::string name = absl::StrCat("Apply", optimizer);
  AddTwin(registry, name, "Resource" + name, inputs);
}

void AddRefUpdates(OpRegistry& registry) {
  registry.Add(
      "stateful Assign(ref variable: T, value: T) -> (ref output_ref: T) "
      "{T: type, validate_shape: bool = true}",
      CheapHostKernel(Assign));
  AddTwin(registry, "AssignAdd", "AssignAddVariableOp", "value: T");
  AddTwin(registry, "AssignSub", "AssignSubVariableOp", "value: T");
  AddScatterTwins(registry);
  AddOptimizerTwin(registry, "GradientDescent", 0, 2);
  AddOptimizerTwin(registry, "Momentum", 1, 3);
  AddOptimizerTwin(registry, "Adagrad", 1, 2);
  AddOptimizerTwin(registry, "Adadelta", 2, 4);
  AddOptimizerTwin(registry, "Adam", 2, 7);
  AddOptimizerTwin(registry, "AdaMax", 2, 6);
  AddOptimizerTwin(registry, "Ftrl", 2, 5);
  AddOptimizerTwin(registry, "RMSProp", 2, 5);
  AddOptimizerTwin(registry, "CenteredRMSProp", 3, 5);
}

}  // namespace

void RegisterVariableOps(OpRegistry& registry) {
  const char* const attrs =
      " {container: string = '', shared_name: string = '', dtype: type, shape: shape = unknown}";
  registry
      .Add(absl::StrCat("stateful VarHandleOp() -> (resource: resource)", attrs),
           HandleKernel(NewVariable))
      .infer_shapes = ScalarShapes;
  registry.Add(
      "stateful DestroyResourceOp(resource: resource) -> () {ignore_lookup_error: bool = true}",
      CheapHostKernel(DestroyResource));
  // TensorFlow's savers ask for this, which is how Frit always reads.
  registry.Add("stateful DisableCopyOnRead(resource: resource) -> ()",
               CheapHostKernel([](const Node&, KernelContext&) { return absl::OkStatus(); }));

  // An Assign may change a ref variable's shape, so the declared one says nothing for certain.
  for (const char* name : {"Variable", "VariableV2"}) {
    registry.Add(absl::StrCat("stateful ", name, "() -> (ref ref: dtype)", attrs),
                 HandleKernel(NewVariable));
  }
  registry.Add("stateful TemporaryVariable() -> (ref ref: dtype) {dtype: type, shape: shape}",
               HostKernel(NewTemporaryVariable));
  registry.Add("stateful DestroyTemporaryVariable(variable: T) -> (value: T) {T: type}",
               CheapHostKernel(Forward));
  registry.Add("RefIdentity(ref input: T) -> (ref output: T) {T: type}", CheapHostKernel(Forward));
  registry
      .Add(
          "stateful IsVariableInitialized(ref variable: dtype) -> (is_initialized: bool) "
          "{dtype: type}",
          CheapHostKernel(IsInitialized))
      .infer_shapes = ScalarShapes;
  AddRefUpdates(registry);
}

}  // namespace frit
