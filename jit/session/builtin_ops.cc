#include "jit/session/builtin_ops.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/control_flow/control_flow.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "codegen/from_tensorflow/ops/solvers.h"
#include "codegen/from_tensorflow/ops/stablehlo_calls.h"
#include "runtime/base/status.h"
#include "runtime/base/suggest.h"
#include "runtime/host_ops/host_ops.h"

namespace frit {
namespace {

bool IsTypeOfAnArgument(const OpDef& op, const AttrDef& attr) {
  const auto uses = [&](const ArgDef& arg) {
    return arg.type_attr == attr.name || arg.type_list_attr == attr.name;
  };
  return std::ranges::any_of(op.inputs, uses) || std::ranges::any_of(op.outputs, uses);
}

std::string DescribeAllowedTypes(const OpDef& op) {
  std::string text;
  for (const AttrDef& attr : op.attrs) {
    if (!IsTypeOfAnArgument(op, attr)) continue;
    absl::StrAppend(&text, text.empty() ? "" : "; ", attr.name, ":");
    for (const DType dtype : attr.allowed_types) absl::StrAppend(&text, " ", ShortDTypeName(dtype));
    if (attr.allowed_types.empty()) absl::StrAppend(&text, " any");
  }
  return text;
}

absl::Status CheckListedOps(const char* flag, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (BuiltinOps().Find(name) != nullptr) continue;
    NameSuggester suggester(name);
    for (const auto& [known, def] : BuiltinOps().ops()) suggester.Consider(known);
    return InvalidArgument(flag, ": there is no op '", name, "'", suggester.Hint());
  }
  return absl::OkStatus();
}

}  // namespace

const OpRegistry& BuiltinOps() {
  static const OpRegistry* const kOps = [] {
    auto* ops = new OpRegistry;
    RegisterHostOps(*ops);
    RegisterLoweredOps(*ops);
    AddControlFlowLowerings(*ops);
    frit::ops::AddSolverLowerings(*ops);
    frit::ops::AddStablehloCalls(*ops);
    return ops;
  }();
  return *kOps;
}

absl::Status CheckOpNames(const ClusterFlags& options) {
  FRIT_RETURN_IF_ERROR(CheckListedOps("--ops_to_cluster", options.ops_to_cluster));
  return CheckListedOps("--cluster_exclude_ops", options.excluded_ops);
}

const std::vector<ListedOp>& ListedOps() {
  static const auto* const kOps = [] {
    // Calls are inlined before clustering, so they need no definition, and end no cluster.
    const char* const any = "Tin: any; Tout: any";
    auto* ops = new std::vector<ListedOp>{{"PartitionedCall", true, false, any},
                                          {"StatefulPartitionedCall", true, true, any}};
    for (const auto& [name, def] : BuiltinOps().ops()) {
      ops->push_back({name, def.lowering != nullptr, def.is_stateful, DescribeAllowedTypes(def)});
    }
    std::ranges::sort(*ops, {}, &ListedOp::name);
    return ops;
  }();
  return *kOps;
}

}  // namespace frit
