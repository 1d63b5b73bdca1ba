#include "jit/embed/embedded_node.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "cluster/analysis/input_uses.h"
#include "codegen/from_tensorflow/lowering/tensorflow_limits.h"
#include "jit/session/builtin_ops.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using Kind = EmbeddedInput::Kind;
using Types = std::vector<DType>;

// jit/tensorflow/launch_op.cc declares the same to TensorFlow. The lists from `kinds` to `guarded`
// have an entry for each input but the guards.
const OpDef& EmbeddedLaunchOp() {
  static const OpDef* const kOp = new OpDef(ParseOpSignature(
      "stateful _FritLaunch(constants: Tconstants, arguments: Targuments, variables: Tvariables, "
      "guards: Nguards * bool) -> (results: Tresults) {Tconstants: list(plain|quantized), "
      "Targuments: list(plain|quantized), Tvariables: list(type), Nguards: int, "
      "Tresults: list(plain|quantized), kinds: list(int), "
      "value_types: list(plain|quantized), users: list(string), user_ops: list(string), "
      "containers: list(string), names: list(string), guarded: list(bool), "
      "deferred: bool, Tdeferred: list(plain|quantized)}"));
  return *kOp;
}

absl::StatusOr<std::vector<EmbeddedInput>> DecodeInputs(const Node& node) {
  const Types passed = EmbeddedLaunchOp().InputTypes(node);
  const size_t count = passed.size() - node.attr<int64_t>("Nguards");
  const auto& kinds = node.attr<std::vector<int64_t>>("kinds");
  const auto& types = node.attr<Types>("value_types");
  const auto& users = node.attr<std::vector<std::string>>("users");
  const auto& user_ops = node.attr<std::vector<std::string>>("user_ops");
  const auto& containers = node.attr<std::vector<std::string>>("containers");
  const auto& names = node.attr<std::vector<std::string>>("names");
  const auto& guarded = node.attr<std::vector<bool>>("guarded");
  if (containers.size() != count || names.size() != count || guarded.size() != count ||
      kinds.size() != count || types.size() != count || users.size() != count ||
      user_ops.size() != count) {
    return InvalidArgument("its attributes do not describe each of its ", count, " inputs");
  }
  std::vector<EmbeddedInput> inputs(count);
  for (size_t i = 0; i < count; ++i) {
    const bool is_kind = kinds[i] >= 0 && kinds[i] <= static_cast<int64_t>(Kind::kGathered);
    if (is_kind) {
      inputs[i] = {static_cast<Kind>(kinds[i]),
                   types[i],
                   users[i],
                   user_ops[i],
                   containers[i],
                   names[i],
                   guarded[i]};
    }
    if (!is_kind || passed[i] != (inputs[i].IsLocked() ? DType::kResource : types[i])) {
      return InvalidArgument("input ", i, " is not what its attributes say");
    }
  }
  if (std::ranges::count_if(inputs, &EmbeddedInput::is_guarded) != node.attr<int64_t>("Nguards")) {
    return InvalidArgument("it does not have a guard for each variable that needs one");
  }
  return inputs;
}

template <typename T, typename Field>
std::vector<T> Column(const std::vector<EmbeddedInput>& inputs, Field EmbeddedInput::* field) {
  std::vector<T> column;
  column.reserve(inputs.size());
  for (const EmbeddedInput& input : inputs) column.push_back(static_cast<T>(input.*field));
  return column;
}

// Gives each random op its counter as a further argument, by making it the op of a generator. The
// two draw the same numbers, and TensorFlow has both.
absl::Status ExposeCounters(EmbeddedCluster& embedded, const OpRegistry& registry) {
  static const absl::flat_hash_map<std::string, const char*> kOfGenerator = {
      {"RandomUniform", "StatefulUniform"},
      {"RandomUniformInt", "StatefulUniformInt"},
      {"RandomStandardNormal", "StatefulStandardNormalV2"},
      {"TruncatedNormal", "StatefulTruncatedNormal"}};
  constexpr int64_t kPhilox = 1;
  Graph& body = embedded.cluster.body;
  const int size = body.size();
  for (int id = 0; id < size; ++id) {
    Node& node = *body.nodes()[id];
    if (!HasKeptCounter(node)) continue;
    Node* state = body.AddNode(node.name + "/state", kArgOp, {},
                               {{"T", DType::kResource}, {"index", std::ssize(embedded.inputs)}});
    Node* algorithm = body.AddNode(node.name + "/algorithm", "Const", {},
                                   {{"dtype", DType::kInt64}, {"value", Tensor::Scalar(kPhilox)}});
    embedded.inputs.push_back(
        {.kind = Kind::kVariable,
         .dtype = DType::kInt64,
         .user = node.name,
         .user_op = node.op,
         .seeds = std::array{node.attr<int64_t>("seed"), node.attr<int64_t>("seed2")}});
    embedded.cluster.writes_resource.push_back(true);
    node.Become(kOfGenerator.at(node.op), {{"dtype", node.output_types[0]},
                                           {"shape_dtype", node.attr<DType>("T")},
                                           {ops::kMayDeclineAttr, true}});
    node.inputs.insert(node.inputs.begin(), {{state, 0}, {algorithm, 0}});
  }
  return body.size() == size ? absl::OkStatus() : ResolveOps(body, registry);
}

}  // namespace

const OpRegistry& EmbeddedOps() {
  static const OpRegistry* const kOps = [] {
    auto* ops = new OpRegistry(BuiltinOps());
    AddLaunchOp(*ops);
    return ops;
  }();
  return *kOps;
}

AttrMap EncodeEmbeddedLaunch(AttrMap launch, const std::vector<EmbeddedInput>& inputs,
                             bool is_deferred) {
  const int64_t variables = std::get<int64_t>(launch.extract("Nresources").mapped());
  Types passed;
  passed.reserve(variables);
  for (const EmbeddedInput& input : std::span(inputs).last(variables)) {
    passed.push_back(input.IsLocked() ? DType::kResource : input.dtype);
  }
  launch["Tvariables"] = std::move(passed);
  launch["Nguards"] = int64_t{std::ranges::count_if(inputs, &EmbeddedInput::is_guarded)};

  launch["kinds"] = Column<int64_t>(inputs, &EmbeddedInput::kind);
  launch["value_types"] = Column<DType>(inputs, &EmbeddedInput::dtype);
  launch["users"] = Column<std::string>(inputs, &EmbeddedInput::user);
  launch["user_ops"] = Column<std::string>(inputs, &EmbeddedInput::user_op);
  launch["containers"] = Column<std::string>(inputs, &EmbeddedInput::container);
  launch["names"] = Column<std::string>(inputs, &EmbeddedInput::name);
  launch["guarded"] = Column<bool>(inputs, &EmbeddedInput::is_guarded);

  launch["deferred"] = is_deferred;
  AttrValue later = Types();
  if (is_deferred) later = std::exchange(launch["Tresults"], Types{kTicketType});
  launch["Tdeferred"] = std::move(later);
  return launch;
}

absl::StatusOr<EmbeddedCluster> DecodeEmbeddedLaunch(Node node, const OpRegistry& registry) {
  if (node.op != kLaunchOp) return InvalidArgument("it is not a ", kLaunchOp);
  FRIT_RETURN_IF_ERROR(EmbeddedLaunchOp().Complete(node).status());
  EmbeddedCluster embedded;
  FRIT_ASSIGN_OR_RETURN(embedded.inputs, DecodeInputs(node));

  node.attrs["Nresources"] = int64_t{std::ssize(node.attr<Types>("Tvariables"))};
  if (node.attr<bool>("deferred")) node.attrs["Tresults"] = node.attr<Types>("Tdeferred");
  node.inputs.resize(embedded.inputs.size());
  node.def = registry.Find(kLaunchOp);
  FRIT_ASSIGN_OR_RETURN(node.output_types, node.def->Complete(node));
  FRIT_ASSIGN_OR_RETURN(embedded.cluster, DecodeLaunch(node, registry));
  for (int i = 0; i < std::ssize(embedded.inputs); ++i) {
    if (embedded.Writes(i) && embedded.inputs[i].kind != Kind::kVariable) {
      return InvalidArgument("it writes input ", i, ", which is not passed as a variable");
    }
  }
  FRIT_RETURN_IF_ERROR(ExposeCounters(embedded, registry));
  return embedded;
}

}  // namespace frit
