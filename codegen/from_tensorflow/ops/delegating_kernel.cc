#include "codegen/from_tensorflow/ops/delegating_kernel.h"

#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"

namespace frit::ops {

absl::Status DelegatingKernel::DelegateTo(const std::string& op, int extra_inputs, const Node& node,
                                          const KernelEnvironment& environment) {
  node_ = node;
  node_.op = op;
  node_.inputs.resize(node.inputs.size() + extra_inputs);
  node_.def = environment.registry->Find(op);
  FRIT_CHECK(node_.def != nullptr);
  FRIT_ASSIGN_OR_RETURN(node_.output_types, node_.def->Complete(node_));
  FRIT_ASSIGN_OR_RETURN(delegate_, node_.def->make_kernel(node_, environment));
  return absl::OkStatus();
}

}  // namespace frit::ops
