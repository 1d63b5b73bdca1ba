#include "runtime/ops/op_def.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runtime/base/status.h"
#include "runtime/ops/attr_kind.h"

namespace frit {
namespace {

// Keeps a damaged length attribute from exhausting memory.
constexpr int64_t kMostListedTensors = 1 << 20;

std::string KindName(size_t kind) {
  if (kind < kScalarAttrKinds) return std::string(kScalarAttrKindNames[kind]);
  return absl::StrCat("list(", kScalarAttrKindNames[kind - kScalarAttrKinds], ")");
}

std::string Spelling(DType type) { return DTypeName(type); }
std::string Spelling(const std::string& text) { return absl::StrCat("'", text, "'"); }

// Checks an attribute that holds a T or a list of them.
template <typename T>
absl::Status CheckAllowed(const std::string& name, const AttrValue& value,
                          const std::vector<T>& allowed) {
  if (allowed.empty()) return absl::OkStatus();
  const T* single = std::get_if<T>(&value);
  for (const T& element : single != nullptr ? std::span<const T>(single, 1)
                                            : std::span<const T>(std::get<std::vector<T>>(value))) {
    if (std::ranges::find(allowed, element) != allowed.end()) continue;
    const auto spell = [](std::string* out, const T& option) { *out += Spelling(option); };
    return InvalidArgument("attribute '", name, "' is ", Spelling(element), ", but must be one of ",
                           absl::StrJoin(allowed, ", ", spell));
  }
  return absl::OkStatus();
}

absl::Status CompleteAttr(const AttrDef& def, AttrMap& attrs) {
  const auto found = attrs.find(def.name);
  if (found == attrs.end()) {
    if (!def.default_value) return InvalidArgument("attribute '", def.name, "' is missing");
    attrs.emplace(def.name, *def.default_value);
    return absl::OkStatus();
  }
  AttrValue& value = found->second;
  if (const auto* opaque = std::get_if<OpaqueAttr>(&value)) {
    return Unimplemented("attribute '", def.name, "' holds ", opaque->description,
                         ", which Frit does not support");
  }
  if (const auto* placeholder = std::get_if<AttrPlaceholder>(&value)) {
    return InvalidArgument("attribute '", def.name, "' refers to '", placeholder->name,
                           "', which no caller has set");
  }
  const auto* integers = std::get_if<std::vector<int64_t>>(&value);
  if (integers != nullptr && integers->empty() && def.kind >= kScalarAttrKinds) {
    value = EmptyAttrOfKind(def.kind);
  }
  if (value.index() != def.kind) {
    return InvalidArgument("attribute '", def.name, "' must be of kind ", KindName(def.kind),
                           ", but is of kind ", KindName(value.index()));
  }
  FRIT_RETURN_IF_ERROR(CheckAllowed(def.name, value, def.allowed_types));
  return CheckAllowed(def.name, value, def.allowed_strings);
}

absl::Status CheckLengths(const Node& node, const std::vector<ArgDef>& args) {
  for (const ArgDef& arg : args) {
    if (arg.number_attr.empty()) continue;
    const int64_t length = node.attr<int64_t>(arg.number_attr);
    if (length < 0 || length > kMostListedTensors) {
      return InvalidArgument("attribute '", arg.number_attr, "' is ", length,
                             ", but must be between 0 and ", kMostListedTensors);
    }
  }
  return absl::OkStatus();
}

std::vector<DType> FlatTypes(const Node& node, const std::vector<ArgDef>& args) {
  std::vector<DType> types;
  for (const ArgDef& arg : args) {
    if (arg.type_list_attr.empty()) {
      types.insert(types.end(), OpDef::Length(node, arg),
                   arg.type_attr.empty() ? arg.type : node.attr<DType>(arg.type_attr));
    } else {
      const auto& list = node.attr<std::vector<DType>>(arg.type_list_attr);
      types.insert(types.end(), list.begin(), list.end());
    }
  }
  return types;
}

const ArgDef& ArgAt(const Node& node, const std::vector<ArgDef>& args, int index) {
  for (const ArgDef& arg : args) {
    index -= OpDef::Length(node, arg);
    if (index < 0) return arg;
  }
  FRIT_UNREACHABLE();
}

}  // namespace

int OpDef::Length(const Node& node, const ArgDef& arg) {
  if (!arg.number_attr.empty()) return static_cast<int>(node.attr<int64_t>(arg.number_attr));
  if (arg.type_list_attr.empty()) return 1;
  return static_cast<int>(node.attr<std::vector<DType>>(arg.type_list_attr).size());
}

absl::StatusOr<std::vector<DType>> OpDef::Complete(Node& node) const {
  for (const AttrDef& attr : attrs) FRIT_RETURN_IF_ERROR(CompleteAttr(attr, node.attrs));
  FRIT_RETURN_IF_ERROR(CheckLengths(node, inputs));
  FRIT_RETURN_IF_ERROR(CheckLengths(node, outputs));
  int expected = 0;
  for (const ArgDef& arg : inputs) expected += Length(node, arg);
  if (std::ssize(node.inputs) != expected) {
    return InvalidArgument("expected ", expected, " inputs, got ", node.inputs.size());
  }
  return FlatTypes(node, outputs);
}

std::vector<DType> OpDef::InputTypes(const Node& node) const { return FlatTypes(node, inputs); }

const ArgDef& OpDef::InputArg(const Node& node, int input) const {
  return ArgAt(node, inputs, input);
}

const ArgDef& OpDef::OutputArg(const Node& node, int output) const {
  return ArgAt(node, outputs, output);
}

}  // namespace frit
