#include "jit/embed/embedded_node.h"

#include <algorithm>
#include <span>
#include <utility>

#include "runtime/base/status.h"

namespace frit {
namespace {

using Kind = EmbeddedInput::Kind;
using Types = std::vector<DType>;

// jit/tensorflow/launch_op.cc declares the same to TensorFlow. `kinds`, `value_types`, `users` and
// `user_ops` have an entry for each input but the guards.
const OpDef& EmbeddedLaunchOp() {
  static const OpDef* const kOp = new OpDef(ParseOpSignature(
      "stateful _FritLaunch(constants: Tconstants, arguments: Targuments, variables: Tvariables, "
      "guards: Nguards * bool) -> (results: Tresults) {Tconstants: list(plain), "
      "Targuments: list(plain), Tvariables: list(type), Nguards: int, Tresults: list(plain), "
      "kinds: list(int), value_types: list(plain), users: list(string), user_ops: list(string)}"));
  return *kOp;
}

absl::StatusOr<std::vector<EmbeddedInput>> DecodeInputs(const Node& node) {
  const Types passed = EmbeddedLaunchOp().InputTypes(node);
  const size_t count = passed.size() - node.attr<int64_t>("Nguards");
  const auto& kinds = node.attr<std::vector<int64_t>>("kinds");
  const auto& types = node.attr<Types>("value_types");
  const auto& users = node.attr<std::vector<std::string>>("users");
  const auto& user_ops = node.attr<std::vector<std::string>>("user_ops");
  if (kinds.size() != count || types.size() != count || users.size() != count ||
      user_ops.size() != count) {
    return InvalidArgument("its attributes do not describe each of its ", count, " inputs");
  }
  std::vector<EmbeddedInput> inputs(count);
  for (size_t i = 0; i < count; ++i) {
    const bool is_kind = kinds[i] >= 0 && kinds[i] <= static_cast<int64_t>(Kind::kGathered);
    if (is_kind) inputs[i] = {static_cast<Kind>(kinds[i]), types[i], users[i], user_ops[i]};
    if (!is_kind || passed[i] != (inputs[i].IsLocked() ? DType::kResource : types[i])) {
      return InvalidArgument("input ", i, " is not what its attributes say");
    }
  }
  if (std::ranges::count_if(inputs, &EmbeddedInput::IsLocked) != node.attr<int64_t>("Nguards")) {
    return InvalidArgument("it does not have a guard for each locked variable");
  }
  return inputs;
}

}  // namespace

AttrMap EncodeEmbeddedLaunch(AttrMap launch, const std::vector<EmbeddedInput>& inputs) {
  const int64_t variables = std::get<int64_t>(launch.extract("Nresources").mapped());
  Types passed;
  passed.reserve(variables);
  for (const EmbeddedInput& input : std::span(inputs).last(variables)) {
    passed.push_back(input.IsLocked() ? DType::kResource : input.dtype);
  }
  const size_t count = inputs.size();
  std::vector<int64_t> kinds(count);
  Types types(count);
  std::vector<std::string> users(count);
  std::vector<std::string> user_ops(count);
  for (size_t i = 0; i < count; ++i) {
    kinds[i] = static_cast<int64_t>(inputs[i].kind);
    types[i] = inputs[i].dtype;
    users[i] = inputs[i].user;
    user_ops[i] = inputs[i].user_op;
  }
  launch["Nguards"] = int64_t{std::ranges::count(passed, DType::kResource)};
  launch["Tvariables"] = std::move(passed);
  launch["kinds"] = std::move(kinds);
  launch["value_types"] = std::move(types);
  launch["users"] = std::move(users);
  launch["user_ops"] = std::move(user_ops);
  return launch;
}

absl::StatusOr<EmbeddedCluster> DecodeEmbeddedLaunch(Node node, const OpRegistry& registry) {
  if (node.op != kLaunchOp) return InvalidArgument("it is not a ", kLaunchOp);
  FRIT_RETURN_IF_ERROR(EmbeddedLaunchOp().Complete(node).status());
  EmbeddedCluster embedded;
  FRIT_ASSIGN_OR_RETURN(embedded.inputs, DecodeInputs(node));

  node.attrs["Nresources"] = int64_t{std::ssize(node.attr<Types>("Tvariables"))};
  node.inputs.resize(embedded.inputs.size());
  node.def = registry.Find(kLaunchOp);
  FRIT_ASSIGN_OR_RETURN(node.output_types, node.def->Complete(node));
  FRIT_ASSIGN_OR_RETURN(embedded.cluster, DecodeLaunch(node, registry));
  for (int i = 0; i < std::ssize(embedded.inputs); ++i) {
    if (embedded.Writes(i) && embedded.inputs[i].kind != Kind::kVariable) {
      return InvalidArgument("it writes input ", i, ", which is not passed as a variable");
    }
  }
  return embedded;
}

}  // namespace frit
