#include "jit/api/host_ops.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "jit/api/boundary.h"
#include "runtime/device/device.h"
#include "runtime/exec/run_context.h"
#include "runtime/ops/op_kernel.h"

struct FritOpContext {
  const frit::Node& node;
  frit::KernelContext& kernel;
  std::vector<FritTensor> inputs;
};

namespace frit::api {
namespace {

class UserKernel final : public OpKernel {
 public:
  UserKernel(const Node& node, const FritHostOp& op)
      : node_(node), compute_(op.compute), user_data_(op.user_data) {}

  absl::Status Compute(KernelContext& kernel) override {
    FritOpContext context{node_, kernel, {}};
    for (Tensor& input : kernel.inputs) context.inputs.push_back({std::move(input)});
    std::ranges::fill(kernel.outputs, Tensor());
    FRIT_RETURN_IF_ERROR(ConsumeError(compute_(user_data_, &context)));
    const auto unset = std::ranges::find(kernel.outputs, false, &Tensor::valid);
    if (unset == kernel.outputs.end()) return absl::OkStatus();
    return FailedPrecondition("the op did not set its output ", unset - kernel.outputs.begin());
  }

 private:
  const Node& node_;
  decltype(FritHostOp::compute) compute_;
  void* user_data_;
};

bool IsIdentifier(absl::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

// Declares an attribute of the type T, unless it is declared already, and returns its name.
template <typename T>
absl::StatusOr<std::string> DeclareAttr(absl::string_view text, OpDef& op) {
  std::string name(absl::StripAsciiWhitespace(text));
  if (!IsIdentifier(name)) return InvalidArgument("'", name, "' is not a type or an attribute");
  const size_t kind = AttrValue(T{}).index();
  const auto found = std::ranges::find(op.attrs, name, &AttrDef::name);
  if (found == op.attrs.end()) {
    op.attrs.push_back({.name = name, .kind = kind});
  } else if (found->kind != kind) {
    return InvalidArgument("the attribute '", name, "' is used in two different ways");
  }
  return name;
}

absl::StatusOr<ArgDef> ParseArgument(absl::string_view text, OpDef& op) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
  ArgDef arg{.name = std::string(absl::StripAsciiWhitespace(parts[0]))};
  if (parts.size() != 2 || !IsIdentifier(arg.name)) return InvalidArgument("expected 'name: type'");

  absl::string_view type = absl::StripAsciiWhitespace(parts[1]);
  if (type.size() > 1 && type.back() == ')' && absl::ConsumePrefix(&type, "list(")) {
    type.remove_suffix(1);
    FRIT_ASSIGN_OR_RETURN(arg.type_list_attr, DeclareAttr<std::vector<DType>>(type, op));
    return arg;
  }
  if (const size_t star = type.find('*'); star != absl::string_view::npos) {
    FRIT_ASSIGN_OR_RETURN(arg.number_attr, DeclareAttr<int64_t>(type.substr(0, star), op));
    type = absl::StripAsciiWhitespace(type.substr(star + 1));
  }
  arg.type = ParseDType(type).value_or(DType::kInvalid);
  if (arg.type == DType::kInvalid) {
    FRIT_ASSIGN_OR_RETURN(arg.type_attr, DeclareAttr<DType>(type, op));
  }
  return arg;
}

absl::StatusOr<std::vector<ArgDef>> ParseArguments(const char* what, const char* const* texts,
                                                   size_t count, OpDef& op) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<std::string> arguments, ReadStrings(what, texts, count));
  std::vector<ArgDef> parsed;
  for (const std::string& text : arguments) {
    absl::StatusOr<ArgDef> arg = ParseArgument(text, op);
    FRIT_RETURN_IF_ERROR(Annotate(arg.status(), "'", text, "'"));
    parsed.push_back(*std::move(arg));
  }
  return parsed;
}

absl::StatusOr<OpDef> Define(const FritHostOp& user) {
  if (user.compute == nullptr) return InvalidArgument("compute is NULL");
  OpDef op{.name = user.name, .is_stateful = user.stateful != 0, .is_users = true};
  FRIT_ASSIGN_OR_RETURN(op.inputs, ParseArguments("inputs", user.inputs, user.input_count, op));
  FRIT_ASSIGN_OR_RETURN(op.outputs, ParseArguments("outputs", user.outputs, user.output_count, op));
  op.make_kernel = [user](const Node& node, const KernelEnvironment& /*environment*/) {
    return std::make_unique<UserKernel>(node, user);
  };
  return op;
}

template <typename T>
Tensor ScalarOrVector(const AttrValue& value) {
  if (const auto* scalar = std::get_if<T>(&value)) return Tensor::Scalar(*scalar);
  const auto* list = std::get_if<std::vector<T>>(&value);
  return list != nullptr ? Tensor::Of({std::ssize(*list)}, *list) : Tensor();
}

absl::StatusOr<Tensor> AttrAsTensor(const Node& node, const char* name) {
  const auto found = node.attrs.find(name);
  if (found == node.attrs.end()) return NotFound("there is no attribute '", name, "'");
  if (const auto* tensor = std::get_if<Tensor>(&found->second)) return *tensor;
  for (const auto convert : {ScalarOrVector<bool>, ScalarOrVector<int64_t>, ScalarOrVector<float>,
                             ScalarOrVector<std::string>}) {
    if (Tensor tensor = convert(found->second); tensor.valid()) return tensor;
  }
  return InvalidArgument("the attribute '", name, "' is not made of numbers or strings");
}

}  // namespace

absl::Status AddHostOp(const FritHostOp* description, OpRegistry& registry) {
  FRIT_ASSIGN_OR_RETURN(const FritHostOp user, ReadStruct(description));
  const std::string name = user.name != nullptr ? user.name : "";
  if (!IsIdentifier(name) || absl::ascii_islower(name[0])) {
    return InvalidArgument("a host op needs a name like MyOp, but has '", name, "'");
  }
  if (registry.Find(name) != nullptr) {
    return absl::AlreadyExistsError(absl::StrCat("there is an op called '", name, "' already"));
  }
  absl::StatusOr<OpDef> op = Define(user);
  FRIT_RETURN_IF_ERROR(Annotate(op.status(), "the host op '", name, "'"));
  registry.Add(name + "() -> ()") = *std::move(op);
  return absl::OkStatus();
}

}  // namespace frit::api

using namespace frit;
using namespace frit::api;

const char* frit_op_context_node_name(const FritOpContext* context) {
  return context ? context->node.name.c_str() : nullptr;
}

size_t frit_op_context_input_count(const FritOpContext* context) {
  return context ? context->inputs.size() : 0;
}

size_t frit_op_context_output_count(const FritOpContext* context) {
  return context ? context->kernel.outputs.size() : 0;
}

const FritTensor* frit_op_context_input(const FritOpContext* context, size_t index) {
  return index < frit_op_context_input_count(context) ? &context->inputs[index] : nullptr;
}

FritError* frit_op_context_set_output(FritOpContext* context, size_t index,
                                      const FritTensor* tensor) {
  return Guard(__func__, {context, tensor}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("output", index, context->kernel.outputs.size()));
    const Tensor& value = tensor->value;
    if (const DType expected = context->node.output_types[index]; value.dtype() != expected) {
      return InvalidArgument("output ", index, " must be ", DTypeName(expected), ", but is ",
                             value.TypeToString());
    }
    // The callback may reuse memory that is its own before the run is over.
    const bool copy = value.buffer()->IsBorrowed() && !IsLent(value);
    FRIT_ASSIGN_OR_RETURN(context->kernel.outputs[index], copy ? CloneOnItsDevice(value) : value);
    return absl::OkStatus();
  });
}

FritError* frit_op_context_attr(const FritOpContext* context, const char* name,
                                FritTensor** value) {
  return Guard(__func__, {context, name, value},
               [&] { return GiveTensor(AttrAsTensor(context->node, name), value); });
}

FritError* frit_op_context_check_cancelled(const FritOpContext* context) {
  return Guard(__func__, {context},
               [&] { return CheckNotCancelled(CancellationOf(context->kernel.run)); });
}
