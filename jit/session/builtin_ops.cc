#include "jit/session/builtin_ops.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/lowering/lower_graph.h"
#include "runtime/host_ops/host_ops.h"

namespace frit {
namespace {

bool IsTypeOfAnArgument(const OpDef& op, const AttrDef& attr) {
  const auto uses = [&](const ArgDef& arg) {
    return arg.type_attr == attr.name || arg.type_list_attr == attr.name;
  };
  return std::ranges::any_of(op.inputs, uses) || std::ranges::any_of(op.outputs, uses);
}

}  // namespace

const OpRegistry& BuiltinOps() {
  static const OpRegistry* const kOps = [] {
    auto* ops = new OpRegistry;
    RegisterHostOps(*ops);
    RegisterLoweredOps(*ops);
    return ops;
  }();
  return *kOps;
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

}  // namespace frit
